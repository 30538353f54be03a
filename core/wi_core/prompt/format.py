"""A description of one framework's messages, which is all that placing lore in them takes."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from wi_core.errors import brief
from wi_core.macros.syntax import OUTLET
from wi_core.prompt.alternation import apart, folded
from wi_core.prompt.claude import with_cache_mark, without_stale_thinking
from wi_core.prompt.content import with_text_changed
from wi_core.prompt.kit import Kit
from wi_core.prompt.placement import Placement
from wi_core.prompt.weave import weave

M = TypeVar("M")
SystemAtDepth = Literal["user", "system"]


@dataclass(frozen=True, kw_only=True)
class MessageFormat(ABC, Generic[M]):
    """Subclass it with `read`, `make` and `replace`, and it places lore in your messages.

    Its keywords are those of `ScanResult.compose`.
    """

    system_at_depth: SystemAtDepth = "user"
    alternate: bool = False
    cache_mark: bool = False

    def __post_init__(self) -> None:
        if (role := self.system_at_depth) not in ("user", "system"):
            raise ValueError(f"system_at_depth is 'user' or 'system', not {brief(role)}")

    @abstractmethod
    def read(self, message: M) -> Mapping[str, Any]:
        """The message as an OpenAI-style dict: its `role`, its `content` and any `name`.

        The role is "tool" for a tool's call or result, "answer" for a result that ends the turn,
        and "summary" for a digest of older messages that is sent as the user's. Any unknown role
        is a user. The content is a text or a list of blocks.
        """

    @abstractmethod
    def make(self, role: str, text: str) -> M:
        """A new message, whose role is "system", "user" or "assistant"."""

    @abstractmethod
    def replace(self, message: M, content: Any) -> M:
        """A copy of the message with other content, in the form that `read` gives."""

    def fill_outlets(self, placement: Placement, messages: Iterable[M]) -> list[M]:
        """Copies with each `{{outlet::name}}` filled, less any that have nothing in them.

        It is for a prompt's own messages, never for the chat's.
        """

        def fill(text: str) -> str:
            return OUTLET.sub(lambda macro: placement.outlets.get(macro[1].strip(), ""), text)

        kit, filled = kit_of(self), []
        for message in messages:
            content = with_text_changed(written := self.read(message).get("content"), fill)
            if content not in ("", []) or kit.role(message) == "tool":
                filled.append(message if content == written else self.replace(message, content))
        return filled

    def weave(
        self,
        placement: Placement,
        preamble: Sequence[M],
        chat: Sequence[M],
        *,
        placed: Collection[str] = (),
    ) -> list[M]:
        """The whole prompt. The preamble is the system text and the examples.

        `placed` names what you have put in yourself: any of the placement's slots, or "context".
        """
        kit, in_chat = kit_of(self), placement._in_chat
        chat = without_stale_thinking(kit, chat, in_chat.unchanged_for)
        woven = weave(kit, placement, preamble, chat, placed)
        is_strict = self.alternate or in_chat.by_message
        prompt, fleeting_at = folded(kit, woven) if is_strict else (apart(kit, woven), None)
        return with_cache_mark(kit, prompt, fleeting_at) if self.cache_mark else prompt


def kit_of(form: MessageFormat[M]) -> Kit[M]:
    return Kit(form.read, form.make, form.replace, form.system_at_depth)
