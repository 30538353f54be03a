"""Keeping a chat's journal up to date: the steps that need a store or a model."""

import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from wi_core.adapter.options import Options
from wi_core.adapter.pages import Pages
from wi_core.adapter.steps import Steps, arun, calling, run
from wi_core.chat.calls import EXCHANGE
from wi_core.chat.history import History
from wi_core.errors import expect
from wi_core.journal import learning
from wi_core.journal.facts import MOST_FACTS, Fact, Facts
from wi_core.journal.journal import Journal
from wi_core.journal.learning import Batch, Transcript
from wi_core.journal.timeline import Shown
from wi_core.lorebook import Lorebook
from wi_core.model.metadata import messages_in_words
from wi_core.model.progress import Progress
from wi_core.prompt.messages import MessageFormat
from wi_core.scan.request import Request
from wi_core.scene import Scene
from wi_core.text.strings import shortened
from wi_core.turns import scan_and_place

T = TypeVar("T")
BOOK_NAME = "learned-facts"  # The application may pass a journal of its own beside this one.
_MOST_KNOWN, _MOST_ENTRIES = 30, 40  # that a model is shown beside a batch
# Without the run's callbacks, no stream of the application's shows the model's answer.
_UNSEEN = {"callbacks": [], "tags": ["nostream"], "run_name": "worldinfo.learn"}


@dataclass
class Keeper:
    """One chat and the `Pages` of its journal. `books` are the chat's own."""

    options: Options
    pages: Pages
    form: MessageFormat[Any]
    messages: Sequence[Any]
    scene: Scene
    books: Sequence[Lorebook] = ()
    remarks: list[str] = field(default_factory=list, init=False)

    def _for_turn(self, origin: str) -> Steps[Journal]:
        """The newest message is not read yet, since it is the likeliest to be edited."""
        journal = yield from self.pages.load()
        if origin == "cleared" and journal._marks[1:]:
            own = (replace(fact, _written_at=0) for fact in journal._facts.all if not fact.messages)
            journal = Journal(Facts(tuple(own)))
        journal, transcript = yield from self._follow(journal, is_partial=origin == "withheld")
        if learning.is_due(journal, last := len(journal._marks) - 1):
            return (yield from self._read(journal, transcript, last, excused=Exception))
        if left := (yield from self.pages._switched_from()):
            # Nothing tells us that a chat has ended, so its last messages are read in the next.
            keeper = Keeper(self.options, left, self.form, (), self.scene)
            yield from keeper._read_the_rest(excused=Exception, most=1)
            return (yield from self.pages.load())
        return journal

    def _as_it_stands(self) -> Steps[Journal]:
        """For a call that changes nothing. A side call's messages may be no part of the chat."""
        shown = Shown.of(self.form, self.messages)
        journal = yield from self.pages.load()
        return journal._followed(shown, is_partial=len(shown.marks) <= EXCHANGE)[0]

    def _learn(self, progress: Progress | None) -> Steps[Journal]:
        with suppress(Pages.Busy):  # The turn that is under way will see to the rest.
            yield from self._read_the_rest(excused=(), progress=progress)
        return (yield from self.pages.load())

    def _read_the_rest(
        self, excused: Any, most: int = sys.maxsize, progress: Progress | None = None
    ) -> Steps[None]:
        journal = yield from self.pages.load()
        if not (self.messages or journal._marks):
            return
        journal, transcript = yield from self._follow(journal, is_partial=not self.messages)
        marks = journal._marks
        total = unread = learning.count_unread(journal, len(marks))
        # If a turn has edited the chat meanwhile, our messages are out of date.
        while unread and most and journal._marks[: len(marks)] == marks:
            before = journal
            journal = yield from self._read(journal, transcript, len(marks), excused)
            if journal == before:
                return
            most -= 1
            unread = learning.count_unread(journal, len(marks))
            if progress:
                progress(total - unread, total)

    def _put(self, journal: Journal) -> Steps[None]:
        """A journal that was made afresh has not seen the chat, which must not be read again."""
        expect(isinstance(journal, Journal), "a Journal", journal)
        stored = yield from self.pages.load()
        if not journal._marks or journal._reading.chat != self.pages.chat:
            now: dict[str, Any] = {"_chat": self.pages.chat, "_written_at": len(stored._marks)}
            facts = (f if f.messages or f._chat else replace(f, **now) for f in journal._facts.all)
            journal = Journal(Facts(tuple(facts)), stored._reading)
        yield from self.pages.save(journal)

    def _follow(self, journal: Journal, *, is_partial: bool) -> Steps[tuple[Journal, Transcript]]:
        shown, own_reply = Shown.of(self.form, self.messages), len(journal._marks) + 1
        journal = journal._with_reading(chat=self.pages.chat)
        journal, numbers = journal._followed(shown, is_partial=is_partial)
        transcript = Transcript(journal, shown, numbers, self.scene, own_reply)
        yield from self.pages.save(journal := learning.with_newest_kept(journal, transcript))
        return journal, transcript

    def _read(
        self, journal: Journal, transcript: Transcript, last: int, excused: Any
    ) -> Steps[Journal]:
        """One batch, in at most one call. A failure of the model that is `excused` is a warning."""
        if len(journal._facts.all) > MOST_FACTS - learning.MOST_NEW_FACTS:
            self._warn(f"the journal is full, at {MOST_FACTS:,} facts, so nothing more is learnt")
            return journal
        batch = learning.next_batch(journal, transcript, last)
        marks = journal._marks
        facts, failure = list[Fact](), None
        if batch.lines:
            known, entries = self._bearing_on(batch, journal)
            try:
                answer = yield from _asked(
                    self.options.learner, learning.question(batch, known, entries)
                )
            except excused as error:
                failure = repr(error)
            else:
                facts, failure = self._facts_in(answer, entries)
            journal = yield from self.pages.load()  # The chat may have moved on meanwhile.
            if journal._marks[: batch.last] != marks[: batch.last]:
                return journal
        tries = journal._reading.failures + 1
        if failure:
            fate = "tried again" if tries < learning.MOST_TRIES else "passed over"
            where = messages_in_words(batch.span)
            self._warn(f"nothing was learnt from {where}, which will be {fate}: {failure}")
        if failure and tries < learning.MOST_TRIES:
            journal = journal._with_reading(failures=tries)
        else:
            journal = learning.after_reading(journal, batch, facts)
        yield from self.pages.save(journal)
        return journal

    def _facts_in(self, answer: str, entries: dict[str, str]) -> tuple[list[Fact], str | None]:
        try:
            facts, faults = learning.facts_in(answer, entries)
        except ValueError as error:
            return [], str(error)
        if faults:
            self._warn(f"some of the model's facts were left out: {faults[0]}")
        return facts, None

    def _bearing_on(self, batch: Batch, journal: Journal) -> tuple[list[Fact], dict[str, str]]:
        """The facts and the entries that its messages call up, and then the newest facts.

        An amendment that the application wrote may be a secret, so the model is never shown one.
        """
        catalog = self.options.current_engine()._catalog_with(
            [*self.books, journal.book(name=BOOK_NAME)]
        )
        lines, titles, entries = list(batch.lines.values()), [], {}
        for end, number in enumerate(batch.lines, 1):
            request = Request(History(lines[:end]), self.scene, message_count=number, seed=1)
            outcome = scan_and_place(catalog, request, {})[0]._outcome
            for rank, each in enumerate(outcome.admitted.values() if outcome else ()):
                if each._compiled.fact:
                    titles.append((-(each.score or 0), rank, each.entry.comment))
                else:
                    name = each.entry.comment or ", ".join(each.entry.keys[:1])
                    entries[each.id] = shortened(name, 100)
        shown = {f.title: f for f in journal.facts[::-1] if f.is_learned or not f.amends}
        best = dict.fromkeys([*(title for *_, title in sorted(titles) if title in shown), *shown])
        known = [shown[title] for title in list(best)[:_MOST_KNOWN]]
        return known, dict(list(entries.items())[:_MOST_ENTRIES])

    def _warn(self, remark: str) -> None:
        self.remarks.append(remark)
        warnings.warn(remark, RuntimeWarning, stacklevel=2)


def _asked(model: Any, question: str) -> Steps[str]:
    if hasattr(model, "invoke"):
        reply = yield calling(model, "invoke", question, dict(_UNSEEN))
        return str(getattr(reply, "text", reply))
    # The core imports no framework, but the model's own is loaded already.
    message = sys.modules["llama_index.core.llms"].ChatMessage(role="user", content=question)
    return (yield calling(model, "chat", [message])).message.content or ""


class KeepsJournals:
    """The methods of an adapter that takes `learn=`. Their other arguments say which chat is meant.

    | Adapter | Arguments |
    |---|---|
    | `WorldInfoPrompt` | `chat_id, history=(), *, user_id=None, char=None` |
    | `WorldInfoMiddleware` | `agent, config, *, char=None` |
    | LlamaIndex's agents | `ctx, *, char=None` |
    | LlamaIndex's other adapters | `*, char=None` |
    """

    def _keeper(self, *chat: Any, **whose: Any) -> Steps[Keeper]:
        raise NotImplementedError

    def learn(self, *chat: Any, progress: Progress | None = None, **whose: Any) -> Journal:
        """Has the model read all that is unread, so that no turn has to wait for it.

        `progress` is called with the messages done and their total.
        """
        return run(self._with(lambda keeper: keeper._learn(progress), chat, whose))

    async def alearn(self, *chat: Any, progress: Progress | None = None, **whose: Any) -> Journal:
        """`learn`, without blocking the event loop."""
        return await arun(self._with(lambda keeper: keeper._learn(progress), chat, whose))

    def get_journal(self, *chat: Any, **whose: Any) -> Journal:
        """The chat's stored journal."""
        return run(self._with(lambda keeper: keeper.pages.load(), chat, whose))

    async def aget_journal(self, *chat: Any, **whose: Any) -> Journal:
        """`get_journal`, without blocking the event loop."""
        return await arun(self._with(lambda keeper: keeper.pages.load(), chat, whose))

    def set_journal(self, journal: Journal, *chat: Any, **whose: Any) -> None:
        """Stores a journal in place of the chat's."""
        run(self._with(lambda keeper: keeper._put(journal), chat, whose))

    async def aset_journal(self, journal: Journal, *chat: Any, **whose: Any) -> None:
        """`set_journal`, without blocking the event loop."""
        await arun(self._with(lambda keeper: keeper._put(journal), chat, whose))

    def _with(self, work: Callable[[Keeper], Steps[T]], chat: Any, whose: Any) -> Steps[T]:
        keeper = yield from self._keeper(*chat, **whose)
        if keeper.options.learner is None:
            raise ValueError(
                "this adapter keeps no journal. Give it learn=model, or pass a journal of your own "
                "to each call, as books=journal.book(chat)"
            )
        return (yield from work(keeper))
