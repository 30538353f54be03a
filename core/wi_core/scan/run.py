"""One scan, from the first pass to the new state."""

from collections.abc import Mapping
from typing import Any

from wi_core.macros.syntax import MacroLimitError, has_macros
from wi_core.model.enums import Reason
from wi_core.model.message import Message, Messages
from wi_core.model.text import encodable
from wi_core.scan import filters
from wi_core.scan.admission import Admission, Feed, Refusal
from wi_core.scan.buffer import Buffer
from wi_core.scan.catalog import Catalog
from wi_core.scan.chat import Chat
from wi_core.scan.clock import REMEMBERED
from wi_core.scan.filters import Candidate
from wi_core.scan.groups import Contest, Defeat
from wi_core.scan.lore import Lore
from wi_core.scan.passes import Passes, Stage
from wi_core.scan.state import VERSION, State
from wi_core.scan.turn import Turn, begin_turn
from wi_core.scene import note_of

# An entry that is held back is looked at again in every pass. Thousands of such entries and
# thousands of passes, which only a contrived book has, would take minutes.
MAX_SECOND_LOOKS = 200_000


def run_scan(catalog: Catalog, messages: Messages, **options: Any) -> "Scan":
    """Takes the options of `begin_turn`."""
    chat = Chat(messages)
    scan = Scan(begin_turn(catalog, chat, **options))
    scan.run(chat)
    return scan


class Scan:
    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.buffer = Buffer(turn)
        self.passes = Passes(turn.catalog, turn.clock.seen["messages"])
        self.admission = Admission(turn)
        self.unread_feed: Feed | None = None  # The last pass's feed is searched only if needed.
        self.recent_messages: list[Message] = []  # newest first, for explanations and views
        self._has_feed = False
        self._looks_left = len(turn.catalog.lore) + MAX_SECOND_LOOKS
        self._forced_similar: set[int] = set()

    def run(self, chat: Chat) -> None:
        turn, buffer = self.turn, self.buffer
        buffer.add_messages(chat.newest(turn.catalog.deepest_scan))
        buffer.add_scene(self._scan_texts())
        if turn.catalog.dialect.similar_are_forced:
            self._force_similar()
        buffer.woken.update(turn.catalog.always_considered, turn.timers.sticky, turn.forced)
        self._run_passes(chat)
        if self._similar_pass_is_due():
            self.passes.enter(Stage.SIMILAR)
            self._run_passes(chat)
        turn.timers.start(candidate.lore for candidate in self.admission.admitted.values())
        turn.warnings += buffer.allowance.warnings.values()
        self.recent_messages = chat.newest(max(REMEMBERED, len(buffer.messages)))

    def state(self) -> State:
        turn = self.turn
        return State(
            version=VERSION,
            n=turn.clock.n,
            seed=turn.seed,
            seen=turn.clock.seen,
            timers=turn.timers.records,
            resting=turn.resting | dict.fromkeys(self.buffer.allowance.timed_out, turn.clock.n),
        )

    def note_text(self, outlets: Mapping[str, str]) -> str:
        note = note_of(self.turn.scene)
        text = note.text if note else ""
        try:
            if has_macros(text):
                text = self.turn.macros.expand(text, "the Author's Note", outlets).text
        except MacroLimitError as error:
            self.turn.warnings.append(f"the Author's Note was left out: {error}")
            return ""
        return encodable(text)

    def _scan_texts(self) -> list[str]:
        note = note_of(self.turn.scene)
        scanned_note = self.note_text({}) if note and note.scan else ""
        return [*filter(None, [scanned_note]), *self.turn.scene.scan_texts]

    def _force_similar(self) -> None:
        turn = self.turn
        self._forced_similar = set(turn.similar[: turn.catalog.settings.max_similar]) - turn.forced
        turn.forced |= self._forced_similar

    def _similar_pass_is_due(self) -> bool:
        is_wanted = self.turn.similar and not self.turn.catalog.dialect.similar_are_forced
        return bool(is_wanted) and not self.admission.budget.overflowed

    def _run_passes(self, chat: Chat) -> None:
        active, dialect = self.admission.activations, self.turn.catalog.dialect
        while True:
            self._fill_buffer(chat)
            before, feed = len(active), Feed()
            if self.passes.stage is Stage.SIMILAR:
                self._admit_similar(feed)
            else:
                for candidate in self._group_winners(self._queue()):
                    self.admission.consider(candidate, feed)
            self._end_pass(feed)
            if self._looks_left < 0:
                self.turn.warnings.append(
                    f"the scan was cut off after {self.passes.count:,} passes"
                )
                return
            has_grown = len(active) > before
            if not self.passes.advance(
                gave_cause=has_grown if dialect.any_activation_recurses else bool(feed.texts),
                has_feed=self._has_feed,
                overflowed=self.admission.budget.overflowed,
                active=len(active),
            ):
                return

    def _fill_buffer(self, chat: Chat) -> None:
        buffer, passes = self.buffer, self.passes
        buffer.depth, buffer.shows_feeds = passes.depth, passes.stage is not Stage.MIN_ACTIVATIONS
        if (missing := passes.depth - len(buffer.messages)) > 0:
            buffer.add_messages(chat.newest(missing, skip=len(buffer.messages)))
        if self.unread_feed:
            buffer.add_feed(self.unread_feed.texts)
            self.unread_feed = None

    def _end_pass(self, feed: Feed) -> None:
        is_empty = feed.is_empty()
        self.admission.budget.end_pass(0 if is_empty else feed.tokens)
        if not is_empty:
            self.unread_feed, self._has_feed = feed, True

    def _queue(self) -> list[Candidate]:
        """The candidates in scan order, sticky ones first (D9)."""
        woken, lore = self.buffer.woken, self.turn.catalog.lore
        settled = self.admission.settled
        ranks = sorted([rank for rank in woken if rank not in settled])
        self.buffer.woken = set(ranks)
        self._looks_left -= len(ranks)
        queue = [candidate for rank in ranks if (candidate := self._candidate(lore[rank]))]
        if self.turn.forced and self.turn.catalog.dialect.forced_go_first:
            queue.sort(
                key=lambda candidate: candidate.reason not in (Reason.FORCED, Reason.SIMILAR)
            )
        if self.turn.timers.sticky:
            queue.sort(key=lambda candidate: not candidate.is_sticky)
        return queue

    def _candidate(self, lore: Lore, *, is_similar: bool = False) -> Candidate | None:
        turn = self.turn
        if filters.barred(lore, turn):
            self.admission.settled.add(lore.rank)
            return None
        is_sticky = lore.rank in turn.timers.sticky
        if not is_sticky and filters.held_back(lore.entry, self.passes):
            return None
        if is_similar:
            candidate = Candidate(lore, Reason.SIMILAR, is_sticky)
        elif reason := filters.needs_no_key(lore, turn):
            was_guessed = reason is Reason.FORCED and lore.rank in self._forced_similar
            return Candidate(lore, Reason.SIMILAR if was_guessed else reason, is_sticky)
        elif match := self.buffer.first_match(lore):
            candidate = Candidate(lore, Reason.KEY, is_sticky, match)
        else:
            return None
        if filters.secondary_keys_agree(lore, self.buffer):
            return candidate
        self.admission.refuse(Refusal(Reason.SECONDARY_KEYS, candidate))
        return None

    def _group_winners(self, queue: list[Candidate]) -> list[Candidate]:
        if not any(candidate.lore.groups for candidate in queue):
            return queue
        losers = Contest(self.turn, self.buffer, self.admission.holders).losers(queue)
        for loser, defeat in losers.items():
            self.admission.refuse(Refusal(Reason.GROUP, loser, defeat))
        return [candidate for candidate in queue if candidate not in losers]

    def _admit_similar(self, feed: Feed) -> None:
        """Best first, into what the keys have left: a guess displaces no match."""
        admission, catalog = self.admission, self.turn.catalog
        enough = len(admission.activations) + catalog.settings.max_similar
        for rank in self.turn.similar:
            if len(admission.activations) >= enough:
                return
            lore, is_open = catalog.lore[rank], rank not in admission.settled
            if not (is_open and (candidate := self._candidate(lore, is_similar=True))):
                continue
            if group := next((g for g in lore.groups if g in admission.holders), None):
                defeat = Defeat(group, admission.holders[group], "was already active")
                admission.refuse(Refusal(Reason.GROUP, candidate, defeat))
            else:
                admission.consider(candidate, feed)
