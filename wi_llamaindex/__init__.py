"""Lorebooks for LlamaIndex: a node postprocessor and a chat engine."""

from importlib.util import find_spec

if find_spec("llama_index") is None or find_spec("llama_index.core") is None:
    raise ImportError(
        "wi_llamaindex needs llama-index-core, which is in the extra worldinfo[llamaindex]. "
        'In a checkout, run: pip install ".[llamaindex]"'
    )

from wi_llamaindex.chat_engine import WorldInfoChatEngine
from wi_llamaindex.nodes import to_nodes
from wi_llamaindex.postprocessor import WorldInfoPostprocessor
from wi_llamaindex.runner import WorldInfoScanEvent

__all__ = ["WorldInfoChatEngine", "WorldInfoPostprocessor", "WorldInfoScanEvent", "to_nodes"]
