"""A lorebook (World Info) engine: only the lore that a chat calls for goes into its prompt."""

import importlib
from typing import TYPE_CHECKING

# Each name is loaded when it is first used, so that a program pays only for what it needs.
_HOMES = {
    "engine": ["Engine"],
    "errors": ["LorebookError", "PromptTooLongError"],
    "character": ["Character"],
    "workbench.evaluate.measure": ["Comparison", "Evaluation"],
    "journal.facts": ["Fact"],
    "journal.journal": ["Journal"],
    "lorebook": ["Lorebook"],
    "model.entry": ["CharacterFilter", "Entry"],
    "model.enums": ["Position", "Reason", "Role", "SelectiveLogic"],
    "model.message": ["Message"],
    "model.note": ["Note"],
    "prompt.whole": ["Prompt"],
    "prompt.placement": ["DepthLore"],
    "result": ["ScanResult"],
    "scan.outcome": ["Activation"],
    "scene": ["AuthorsNote", "Scene"],
    "settings": ["Settings"],
    "workbench.explain.diff": ["Diff"],
    "workbench.explain.explanation": ["Explanation"],
    "workbench.check.findings": ["Finding", "Report"],
    "workbench.graph.edges": ["Edge", "Graph"],
    "scan.lookup": ["SearchHit"],
    "workbench.replay.turns": ["Replay"],
    "workbench.pages": ["save_page"],
}

if TYPE_CHECKING:
    from wi_core.character import Character
    from wi_core.engine import Engine
    from wi_core.errors import LorebookError, PromptTooLongError
    from wi_core.journal.facts import Fact
    from wi_core.journal.journal import Journal
    from wi_core.lorebook import Lorebook
    from wi_core.model.entry import CharacterFilter, Entry
    from wi_core.model.enums import Position, Reason, Role, SelectiveLogic
    from wi_core.model.message import Message
    from wi_core.model.note import Note
    from wi_core.prompt.placement import DepthLore
    from wi_core.prompt.whole import Prompt
    from wi_core.result import ScanResult
    from wi_core.scan.lookup import SearchHit
    from wi_core.scan.outcome import Activation
    from wi_core.scene import AuthorsNote, Scene
    from wi_core.settings import Settings
    from wi_core.workbench.check.findings import Finding, Report
    from wi_core.workbench.evaluate.measure import Comparison, Evaluation
    from wi_core.workbench.explain.diff import Diff
    from wi_core.workbench.explain.explanation import Explanation
    from wi_core.workbench.graph.edges import Edge, Graph
    from wi_core.workbench.pages import save_page
    from wi_core.workbench.replay.turns import Replay
else:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"wi_core.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module 'wi_core' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "Activation",
    "AuthorsNote",
    "Character",
    "CharacterFilter",
    "Comparison",
    "DepthLore",
    "Diff",
    "Edge",
    "Engine",
    "Entry",
    "Evaluation",
    "Explanation",
    "Fact",
    "Finding",
    "Graph",
    "Journal",
    "Lorebook",
    "LorebookError",
    "Message",
    "Note",
    "Position",
    "Prompt",
    "PromptTooLongError",
    "Reason",
    "Replay",
    "Report",
    "Role",
    "ScanResult",
    "Scene",
    "SearchHit",
    "SelectiveLogic",
    "Settings",
    "save_page",
]
