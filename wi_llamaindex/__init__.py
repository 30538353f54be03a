"""Lorebooks for LlamaIndex: a node postprocessor and a chat engine."""

from wi_core.adapters.extras import require

require("llama_index.core", extra="llamaindex", needed_by="wi_llamaindex")

from wi_llamaindex.chat_engine import WorldInfoChatEngine
from wi_llamaindex.nodes import to_nodes
from wi_llamaindex.postprocessor import WorldInfoPostprocessor
from wi_llamaindex.turn import WorldInfoScanEvent

__all__ = ["WorldInfoChatEngine", "WorldInfoPostprocessor", "WorldInfoScanEvent", "to_nodes"]
