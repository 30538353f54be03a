"""A lorebook (World Info) engine: only the lore that a chat calls for goes into its prompt."""

import importlib
from typing import TYPE_CHECKING

from wi_core.engine import Engine
from wi_core.errors import LorebookError
from wi_core.lorebook import Lorebook
from wi_core.model.entry import CharacterFilter, Entry
from wi_core.model.enums import Position, Reason, Role, SelectiveLogic
from wi_core.model.message import Message
from wi_core.model.note import Note
from wi_core.prompt.placement import DepthLore
from wi_core.result import Activation, ScanResult
from wi_core.scene import AuthorsNote, Scene
from wi_core.settings import Settings

if TYPE_CHECKING:
    from wi_core.tools.diff import Diff
    from wi_core.tools.explain import Explanation
    from wi_core.tools.findings import Finding, Report
    from wi_core.tools.graph import Edge, Graph
    from wi_core.tools.lookup import SearchHit
    from wi_core.tools.replay import Replay

# What the tools give is loaded with them, on first use.
_TOOLS = {
    "Diff": "diff",
    "Edge": "graph",
    "Explanation": "explain",
    "Finding": "findings",
    "Graph": "graph",
    "Replay": "replay",
    "Report": "findings",
    "SearchHit": "lookup",
}

__all__ = [
    "Activation",
    "AuthorsNote",
    "CharacterFilter",
    "DepthLore",
    "Diff",
    "Edge",
    "Engine",
    "Entry",
    "Explanation",
    "Finding",
    "Graph",
    "Lorebook",
    "LorebookError",
    "Message",
    "Note",
    "Position",
    "Reason",
    "Replay",
    "Report",
    "Role",
    "ScanResult",
    "Scene",
    "SearchHit",
    "SelectiveLogic",
    "Settings",
]


if not TYPE_CHECKING:  # or else a type checker would take any name

    def __getattr__(name: str) -> object:
        if name not in _TOOLS:
            raise AttributeError(f"module 'wi_core' has no attribute {name!r}")
        return getattr(importlib.import_module(f"wi_core.tools.{_TOOLS[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
