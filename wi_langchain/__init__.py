"""Lorebooks for LangChain: a retriever, a prompt and an agent middleware."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from wi_core.adapters.extras import require

require("langchain_core", extra="langchain", needed_by="wi_langchain")

from wi_langchain.documents import to_documents
from wi_langchain.prompt import WorldInfoPrompt
from wi_langchain.retriever import WorldInfoRetriever

if TYPE_CHECKING:
    from wi_langchain.middleware import WorldInfoMiddleware

__all__ = ["WorldInfoMiddleware", "WorldInfoPrompt", "WorldInfoRetriever", "to_documents"]
if find_spec("langchain") is None:  # so that `import *` works with langchain-core alone
    __all__.remove("WorldInfoMiddleware")


def __getattr__(name: str) -> Any:
    if name != "WorldInfoMiddleware":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require("langchain", extra="agents", needed_by=name)
    from wi_langchain.middleware import WorldInfoMiddleware

    return WorldInfoMiddleware
