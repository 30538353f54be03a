"""Copying LlamaIndex's `Memory`, which neither pickles nor deep-copies once it has been used."""

from typing import Any

from llama_index.core.memory import Memory
from llama_index.core.storage.chat_store.sql import SQLAlchemyChatStore
from llama_index.core.utils import get_tokenizer

from wi_llamaindex.memory import is_in_sql


def copyable(memory: object) -> object:
    """Stands in for the memory in an object's state, and is a memory again in the copy."""
    return _Disconnected(memory) if is_in_sql(memory) else memory


class _Disconnected:
    def __init__(self, memory: Any) -> None:
        self._memory = memory

    def __reduce__(self) -> tuple[Any, ...]:
        fields = dict(self._memory)
        if fields["tokenizer_fn"] is get_tokenizer():
            del fields["tokenizer_fn"]  # Unpickling it would download its vocabulary.
        return _reconnect, (type(self._memory), fields.pop("sql_store").model_dump(), fields)


def _reconnect(kind: type[Memory], store: dict[str, Any], fields: dict[str, Any]) -> Memory:
    """The store's dump has its rows if they are in memory, and otherwise its address."""
    return kind(sql_store=SQLAlchemyChatStore(**store), **fields)
