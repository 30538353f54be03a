"""What weaving does with messages, built from the three things that a format knows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from wi_core.model.message import ANSWER, SUMMARY, Message, as_message, role_named
from wi_core.prompt.content import surrounded

M = TypeVar("M")
_SENT_AS = {SUMMARY: "user", ANSWER: "tool"}


class Insert(NamedTuple):
    """Lore between two messages, which may yet become part of one."""

    role: str
    text: str
    is_fleeting: bool = False  # It will be gone from here on the next turn.


@dataclass(frozen=True, slots=True)
class Kit(Generic[M]):
    read: Callable[[M], Mapping[str, Any]]
    make: Callable[[str, str], M]
    replace: Callable[[M, Any], M]
    system_at_depth: str

    def message(self, item: M) -> Message:
        fields = self.read(item)
        role = fields.get("role")
        return as_message({**fields, "role": role_named(role)} if role else fields)

    def role(self, item: M) -> str:
        return self.message(item).role

    def sent_role(self, item: M) -> str:
        """As the provider sees it."""
        return _SENT_AS.get(self.read(item).get("role", "")) or self.role(item)

    def content(self, item: M) -> Any:
        return self.read(item).get("content")

    def surround(self, item: M, before: str, after: str, *, behind_marks: bool = False) -> M:
        content = surrounded(self.content(item), before, after, behind_marks=behind_marks)
        return self.replace(item, content)

    def spoken(self, role: str, text: str) -> list[Insert]:
        """Several providers refuse, move or drop a system message that is not at the top."""
        return [Insert(self.system_at_depth if role == "system" else role, text)] if text else []
