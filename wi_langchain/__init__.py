"""Lorebooks for LangChain: a retriever, a prompt, an agent middleware and a tool."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

_MISSING = '{0} is in the extra worldinfo[{1}]. In a checkout, run: pip install ".[{1}]"'

if find_spec("langchain_core") is None:
    raise ImportError(_MISSING.format("wi_langchain needs langchain-core, which", "langchain"))

from wi_langchain.documents import to_documents
from wi_langchain.prompt import WorldInfoPrompt
from wi_langchain.retriever import WorldInfoRetriever
from wi_langchain.tool import lore_tool

if TYPE_CHECKING:
    from wi_langchain.middleware import WorldInfoMiddleware

__all__ = [
    "WorldInfoMiddleware",
    "WorldInfoPrompt",
    "WorldInfoRetriever",
    "lore_tool",
    "to_documents",
]
if find_spec("langchain") is None:  # so that `import *` works with langchain-core alone
    __all__.remove("WorldInfoMiddleware")


def __getattr__(name: str) -> Any:
    if name != "WorldInfoMiddleware":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name not in __all__:
        raise ImportError(_MISSING.format(f"{name} needs langchain, which", "agents"))
    from wi_langchain.middleware import WorldInfoMiddleware

    return WorldInfoMiddleware
