"""What weaving does with messages, built from the three things that a format knows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from wi_core.model.message import SUMMARY, Message, as_message, role_named
from wi_core.prompt.content import surrounded

M = TypeVar("M")


@dataclass(frozen=True, slots=True)
class Kit(Generic[M]):
    read: Callable[[M], Mapping[str, Any]]
    make: Callable[[str, str], M]
    replace: Callable[[M, Any], M]
    system_at_depth: str

    def message(self, item: M) -> Message:
        fields = self.read(item)
        return as_message({**fields, "role": role_named(fields["role"])})

    def role(self, item: M) -> str:
        return self.message(item).role

    def is_instruction(self, item: M) -> bool:
        """A real system message, which a summary is not."""
        return self.role(item) == "system" and self.read(item)["role"] != SUMMARY

    def surround(self, item: M, before: str, after: str) -> M:
        return self.replace(item, surrounded(self.read(item).get("content"), before, after))

    def spoken(self, role: str, text: str) -> list[M]:
        """Several providers refuse, move or drop a system message that is not at the top."""
        return [self.make(self.system_at_depth if role == "system" else role, text)] if text else []
