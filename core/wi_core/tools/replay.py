"""A whole chat, scanned turn by turn."""

import dataclasses
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from wi_core.formats.chat_log import ChatLog, read_chat
from wi_core.formats.files import PathLike
from wi_core.index.catalog import Catalog
from wi_core.model.enums import Reason
from wi_core.model.message import CHAT_ROLES, Message, MessageLike, as_message
from wi_core.model.text import counted
from wi_core.scan.outcome import Outcome
from wi_core.scene import Scene
from wi_core.tools.bills import bills
from wi_core.tools.progress import Progress, tracked
from wi_core.tools.survey import Survey

if TYPE_CHECKING:
    from wi_core.result import ScanResult

MARKS = {"fired": "●", "sticky": "◆", "cooling": "○", "cut": "✕"}


@dataclass(frozen=True, repr=False)
class Replay:
    """`results` has one scan for each turn. `never_fired` maps the ids of enabled entries that no
    turn activated to their titles, and `book_tokens` is the cost of sending every entry once."""

    results: list["ScanResult"]
    never_fired: dict[str, str]
    book_tokens: int
    _chat: Sequence[Message] = field(default=(), kw_only=True)

    @property
    def tokens(self) -> int:
        """What the lore of all the turns cost."""
        return sum(result.tokens for result in self.results)

    @property
    def tokens_saved(self) -> int:
        """Against sending the whole book on every turn."""
        return self.book_tokens * len(self.results) - self.tokens

    def bills(self) -> dict[str, int]:
        """By layout, the input tokens that the chat and its lore are billed as.

        The messages that open the previous prompt too count a tenth, as in a provider's cache.
        """
        return bills([result._outcome for result in self.results], self._chat)

    def records(self) -> list[dict[str, Any]]:
        """Rows for `pandas.DataFrame`: what was fired, sticky, cooling or cut on each turn."""
        return [
            {
                "turn": turn,
                "message": result._outcome.situation.n,
                "lore_id": entry_id,
                "title": result._outcome.catalog[entry_id].label,
                "status": status,
                "reason": reason.value,
                "tokens": tokens,
            }
            for turn, result in enumerate(self.results, 1)
            for entry_id, status, reason, tokens in _statuses(result._outcome)
        ]

    def __repr__(self) -> str:
        turns = counted(len(self.results), "turn")
        return f"<Replay: {turns}, {counted(self.tokens, 'token')}, {self.tokens_saved:,} saved>"

    def _repr_html_(self) -> str:
        from wi_core.views.replay import replay_html

        return replay_html(self)


def replay(
    catalog: Catalog,
    scan: Callable[..., "ScanResult"],
    chat: Sequence[MessageLike] | PathLike,
    scene: Scene,
    progress: Progress | None,
) -> Replay:
    if isinstance(chat, str | os.PathLike):
        log = read_chat(chat)
        chat, scene = log.messages, with_names(scene, log)
    messages = [message for message in map(as_message, chat) if message.role in CHAT_ROLES]
    ends = [number for number, message in enumerate(messages, 1) if message.role == "user"]
    results: list[ScanResult] = []
    if messages and not ends:  # only a greeting
        ends = [len(messages)]
    for end in tracked(ends, progress):
        state = results[-1].state if results else None
        results.append(scan(messages[:end], state=state, scene=scene))
    survey = Survey(catalog, scene)
    fired = {activation.id for result in results for activation in result.activated}
    never_fired = {entry.id: entry.label for entry in survey.entries if entry.id not in fired}
    return Replay(results, never_fired, sum(survey.tokens.values()), _chat=messages)


def timeline(replayed: Replay) -> list[tuple[str, dict[int, str]]]:
    """Each entry's title and its status by turn, in order of first appearance."""
    rows: dict[str, tuple[str, dict[int, str]]] = {}
    for record in replayed.records():
        _, statuses = rows.setdefault(record["lore_id"], (record["title"], {}))
        statuses[record["turn"]] = record["status"]
    return list(rows.values())


def with_names(scene: Scene, log: ChatLog) -> Scene:
    """The scene, with the chat file's names where it has none."""
    return dataclasses.replace(scene, user=scene.user or log.user, char=scene.char or log.char)


def _statuses(outcome: Outcome) -> Iterator[tuple[str, str, Reason, int]]:
    for entry_id, admitted in outcome.admitted.items():
        reason = admitted.candidate.reason
        yield entry_id, "sticky" if reason is Reason.STICKY else "fired", reason, admitted.tokens
    for entry_id in outcome.situation.cooling:
        yield entry_id, "cooling", Reason.COOLDOWN, 0
    for entry_id, refusal in outcome.refusals.items():
        if refusal.reason is Reason.BUDGET:
            yield entry_id, "cut", Reason.BUDGET, 0
