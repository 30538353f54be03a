"""A lorebook (World Info) engine: only the lore that a chat calls for goes into its prompt."""

from wi_core.engine import Engine
from wi_core.errors import LorebookError
from wi_core.lorebook import Lorebook
from wi_core.model.entry import CharacterFilter, Entry
from wi_core.model.enums import Position, Reason, Role, SelectiveLogic
from wi_core.model.message import Message
from wi_core.result import ScanResult
from wi_core.scene import AuthorsNote, Scene
from wi_core.settings import Settings

__all__ = [
    "AuthorsNote",
    "CharacterFilter",
    "Engine",
    "Entry",
    "Lorebook",
    "LorebookError",
    "Message",
    "Position",
    "Reason",
    "Role",
    "ScanResult",
    "Scene",
    "SelectiveLogic",
    "Settings",
]
