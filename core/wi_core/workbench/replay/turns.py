"""A whole chat, scanned turn by turn."""

import dataclasses
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from wi_core.errors import PromptTooLongError
from wi_core.formats import PathLike
from wi_core.formats.apps.chat_log import ChatLog, read_chat
from wi_core.index.catalog import Catalog
from wi_core.model.enums import Reason
from wi_core.model.message import CHAT_ROLES, Message, MessageLike, taking_turns
from wi_core.model.progress import Progress, tracked
from wi_core.result import ScanResult
from wi_core.scene import Scene
from wi_core.text.strings import counted, joined
from wi_core.workbench.check.survey import Survey
from wi_core.workbench.replay.bills import Billed, bills
from wi_core.workbench.replay.timeline import marks

Scanner = Callable[..., ScanResult]


class Dialogue(NamedTuple):
    """A chat as the tools play it."""

    system: str  # that opened it
    messages: list[Message]  # that are scanned and counted
    others: int  # tools' messages and later system ones, which only the application's prompt has


@dataclass(frozen=True, repr=False)
class Replay:
    """`results` has one scan for each turn. `never_fired` maps the ids of enabled entries that no
    turn activated to their titles, and `book_tokens` is the cost of sending every entry once."""

    results: list[ScanResult]
    never_fired: dict[str, str]
    book_tokens: int
    _chat: Dialogue = field(kw_only=True)
    _chat_name: str = field(default="", kw_only=True)

    @property
    def tokens(self) -> int:
        """What the lore of all the turns cost."""
        return sum(result.tokens for result in self.results)

    @property
    def tokens_saved(self) -> int:
        """Against sending the whole book on every turn."""
        return self.book_tokens * len(self.results) - self.tokens

    @cached_property
    def failures(self) -> dict[int, PromptTooLongError]:
        """By turn, from 1, the error that its prompt would raise under `max_context`."""
        failures = {}
        for turn, result in enumerate(self.results, 1):
            # Older messages can all be cut, so they have no say in it.
            newest = self._chat.messages[result._outcome.situation.n - 1]
            try:
                if result._outcome.catalog.settings.max_context:
                    result.prompt([newest], system=self._chat.system)
            except PromptTooLongError as error:
                failures[turn] = error.with_traceback(None)
        return failures

    def bills(self, provider: Billed = "anthropic") -> dict[str, int]:
        """By layout, the input tokens that the chat and its lore would be billed as.

        It follows that provider's rules for its cache, with any surcharge for storing. "openai" is
        GPT-5.6 and later. "automatic" is any that reuses a common opening for nothing.
        """
        outcomes = [result._outcome for result in self.results]
        return bills(outcomes, self._chat.system, self._chat.messages, provider)

    def records(self, *, blocked: bool = False) -> list[dict[str, Any]]:
        """Rows for `pandas.DataFrame`: what was fired, sticky, lingering, cooling or cut, by turn.

        With `blocked`, also what was called for and stopped by any other rule.
        """
        return [
            {
                "turn": turn,
                "message": result._outcome.situation.n,
                "lore_id": why.id,
                "title": why.title or why.id,
                "status": status,
                "reason": why.reason.value if status != "cooling" else Reason.COOLDOWN.value,
                "tokens": tokens,
            }
            for turn, result in enumerate(self.results, 1)
            for status, why, tokens in marks(result._explainer)
            if blocked or status != "blocked"
        ]

    def __repr__(self) -> str:
        turns = counted(len(self.results), "turn")
        return f"<Replay: {turns}, {counted(self.tokens, 'token')}, {self.tokens_saved:,} saved>"

    def _repr_html_(self) -> str:
        from wi_core.workbench.replay.view import replay_html

        return replay_html(self)


def replay(
    catalog: Catalog,
    scan: Scanner,
    chat: Sequence[MessageLike] | PathLike,
    scene: Scene,
    progress: Progress | None,
) -> Replay:
    name = ""
    if isinstance(chat, str | os.PathLike):
        log, name = read_chat(chat), Path(chat).name
        chat, scene = log.messages, with_names(scene, log)
    said = dialogue(chat)
    messages = said.messages
    ends = turn_ends(messages) or [len(messages)] * bool(messages)  # or only a greeting
    results = list(
        played(partial(scan, system=said.system), messages, scene, tracked(ends, progress))
    )
    survey = Survey(catalog, scene)
    fired = {activation.id for result in results for activation in result.activated}
    never_fired = {entry.id: entry.label for entry in survey.entries if entry.id not in fired}
    tokens = sum(survey.tokens.values())
    return Replay(results, never_fired, tokens, _chat=said, _chat_name=name)


def dialogue(chat: Iterable[MessageLike], system: str = "") -> Dialogue:
    # A message that SillyTavern hides is read as a system message with a name. It is never sent.
    sent = [each for each in taking_turns(list(chat)) if not (each.role == "system" and each.name)]
    opening = [each.text for each in takewhile(lambda each: each.role == "system", sent)]
    messages = [each for each in sent if each.role in CHAT_ROLES]
    return Dialogue(joined(system, *opening), messages, len(sent) - len(opening) - len(messages))


def turn_ends(messages: Sequence[Message]) -> list[int]:
    return [number for number, message in enumerate(messages, 1) if message.role == "user"]


def played(
    scan: Scanner, messages: Sequence[Message], scene: Scene, ends: Iterable[int]
) -> Iterator[ScanResult]:
    state: dict[str, Any] = {}
    for end in ends:
        yield (result := scan(messages[:end], state=state, scene=scene, message_count=end))
        state = result.state


def with_names(scene: Scene, log: ChatLog) -> Scene:
    """The scene, with the chat file's names where it has none."""
    return dataclasses.replace(scene, user=scene.user or log.user, char=scene.char or log.char)
