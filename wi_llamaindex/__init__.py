"""Lorebooks for LlamaIndex: a chat engine, agents, a retriever, a postprocessor and a tool."""

from importlib.util import find_spec

if find_spec("llama_index") is None or find_spec("llama_index.core") is None:
    raise ImportError(
        "wi_llamaindex needs llama-index-core, which is in the extra worldinfo[llamaindex]. "
        'In a checkout, run: pip install ".[llamaindex]"'
    )

from wi_llamaindex.agents import WorldInfoFunctionAgent, WorldInfoReActAgent
from wi_llamaindex.chat_engine import WorldInfoChatEngine
from wi_llamaindex.nodes import to_nodes
from wi_llamaindex.postprocessor import WorldInfoPostprocessor
from wi_llamaindex.retriever import WorldInfoRetriever
from wi_llamaindex.runner import WorldInfoScanEvent
from wi_llamaindex.tool import lore_tool

__all__ = [
    "WorldInfoChatEngine",
    "WorldInfoFunctionAgent",
    "WorldInfoPostprocessor",
    "WorldInfoReActAgent",
    "WorldInfoRetriever",
    "WorldInfoScanEvent",
    "lore_tool",
    "to_nodes",
]
