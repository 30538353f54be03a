"""A lorebook (World Info) engine: only the lore that a chat calls for goes into its prompt."""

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
from wi_core.tools.explain import Explanation
from wi_core.tools.findings import Finding, Report
from wi_core.tools.graph import Edge, Graph
from wi_core.tools.lookup import SearchHit
from wi_core.tools.replay import Replay

__all__ = [
    "Activation",
    "AuthorsNote",
    "CharacterFilter",
    "DepthLore",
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
