"""A whole prompt: fitted to the context, with what was cut recalled, and marked for caching.

What gives way, until the prompt fits:

1. the oldest history, and lore that only lingers if it would crowd the history out;
2. the results of this turn's tools, the oldest first, down to a quarter of the context;
3. active lore, unless the caller set its budget, with the constants last;
4. the rest of those results.

If that is not enough, `max_context` refuses the turn. A model's own size is only an estimate, so
there the prompt is sent all the same.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Generic, NamedTuple

from wi_core.errors import PromptTooLongError
from wi_core.index.compiled import sets_variables
from wi_core.model.message import CHAT_ROLES, Message, spoken
from wi_core.prompt.answers import without_others_answers
from wi_core.prompt.assemble import assemble, count_summaries, place_of_question
from wi_core.prompt.cutting import Cut, next_cut, turn_from, with_shorter_results
from wi_core.prompt.messages import M, MessageFormat, Parts, message_of, role_of, surrounded
from wi_core.prompt.placement import Placement, after_last_reply, without_lingering
from wi_core.prompt.providers import mark_on
from wi_core.prompt.requests import provider_to_mark, with_cache_marks, without_stale_thinking
from wi_core.prompt.sizes import FRAME, Sizes
from wi_core.scan.facts import is_outdated
from wi_core.scan.outcome import Activation, Shortfall, without
from wi_core.scene import Scene
from wi_core.settings import USUAL_CONTEXT, Settings, has_budget
from wi_core.text.tokens import count_o200k

if TYPE_CHECKING:  # It is loaded when a history is first cut.
    from wi_core.prompt.recall import Recalled

MOST_RECALLED = 1024  # tokens
GOES_ON = "[The chat goes on.]"  # It opens a history that was cut between two replies.
MOST_WEIGHED = 100  # of the older messages, when lore gives way to make room for some of them
_LORE_TAGS = 12  # tokens, around the lore of one message

Render = Callable[[Placement], Parts[M]]  # A template may have places of its own for some lore.
# Given a way to get the texts of the old messages, how close each is in meaning to the question
Meaning = Callable[[Callable[[], Sequence[str]]], Sequence[float]]
# The messages that are brought back, their text in the prompt, and the reason for each place
_Recollection = tuple[Sequence["Recalled"], str, Callable[[], dict[int, str]]]
_NOTHING_RECALLED: _Recollection = (), "", dict


class Fit(NamedTuple, Generic[M]):
    """How a prompt was fitted, for its view. Places are those in the chat of the `parts`."""

    form: MessageFormat[M]
    parts: Parts[M]
    placement: Placement  # as it was sent
    limit: int  # or 0
    size_of: "Callable[[Prompt[M]], int]"
    start: int  # of what may be cut
    oldest: int  # that was kept
    kept_for_recall: int
    cut: Cut | None


@dataclass(frozen=True)
class Prompt(Generic[M]):
    """What a model is sent.

    `left_out` counts the history's messages that did not fit. `recalled` has those of them that
    were brought back, each with its `place`, `speaker`, `text` and the `words` that called for it.
    `gave_way` has the ids of the active entries that there was no room for.
    """

    messages: list[M]
    left_out: int
    recalled: "Sequence[Recalled]"
    gave_way: Sequence[str]
    _tokens: Callable[[], dict[str, int]] = field(repr=False, compare=False)
    _fleeting: int = field(repr=False)  # how many of the last messages the next turn will change
    _placement: Placement = field(repr=False, compare=False)
    _fit: Fit[M] = field(repr=False, compare=False)
    _why: Callable[[], dict[int, str]] = field(repr=False, compare=False)

    @cached_property
    def tokens(self) -> dict[str, int]:
        """By part: "system", "examples", "tools", "lore", "documents", "recalled" and "history"."""
        return self._tokens()

    @cached_property
    def why_recalled(self) -> dict[int, str]:
        """By its `place`, why each message was recalled. In these texts, the first is message 1."""
        return self._why()

    def _repr_html_(self) -> str:
        from wi_core.workbench.prompt.view import prompt_html

        return prompt_html(self)


def with_chat(form: MessageFormat[M], own: Sequence[M], chat: Sequence[M]) -> Render[M]:
    """For a prompt with no template: its own messages, with their outlets filled, and the chat."""
    return lambda lore: Parts(form.fill_outlets(lore, own), chat)


def whole_prompt(
    form: MessageFormat[M], placement: Placement, render: Render[M], meaning: Meaning | None = None
) -> Prompt[M]:
    prompt = _with_room(form, placement, render, meaning).prompt()
    outcome = prompt._placement._outcome
    scans = filter(None, [outcome, outcome.facts]) if outcome and outcome.overflowed else ()
    gave_way = [name for scan in scans for name, why in scan.refusals.items() if why.gave_way]
    prompt = replace(prompt, messages=marked(form, prompt, prompt.messages), gave_way=gave_way)
    if form.on_prompt:
        form.on_prompt(prompt)
    return prompt


def lore_that_fits(form: MessageFormat[M], placement: Placement, render: Render[M]) -> Placement:
    """The placement as `whole_prompt` would leave it, for a tool that makes no prompt."""
    return _with_room(form, placement, render, None)._placement


def _with_room(
    form: MessageFormat[M], placement: Placement, render: Render[M], meaning: Meaning | None
) -> "_Fitting[M]":
    fitting = _Fitting(form, placement, render(placement), meaning)
    while (shortfalls := fitting.lore_without_room()) and placement._outcome and placement._again:
        placement = placement._again(without(placement._outcome, shortfalls))
        fitting = _Fitting(form, placement, render(placement), meaning)
    return fitting


def marked(form: MessageFormat[M], prompt: Prompt[M], messages: list[M]) -> list[M]:
    provider = provider_to_mark(form, is_worth_it=prompt._placement._by_message)
    return with_cache_marks(form, messages, provider, prompt._fleeting) if provider else messages


class _Fitting(Generic[M]):
    def __init__(
        self, form: MessageFormat[M], placement: Placement, parts: Parts[M], meaning: Meaning | None
    ) -> None:
        outcome = placement._outcome
        self._settings = settings = outcome.catalog.settings if outcome else Settings()
        self._scene = outcome.situation.scene if outcome else Scene()
        self._form, self._placement, self._meaning = form, placement, meaning
        self._parts = parts._replace(
            chat=without_others_answers(form, parts.chat, self._scene.char),
            earlier=without_others_answers(form, parts.earlier, self._scene.char),
        )
        is_chained = form.model.keeps_the_chat
        self._limit = 0 if is_chained else settings.max_context or form.model.context or 0
        context = self._limit or USUAL_CONTEXT
        self._sizes = Sizes(outcome.catalog.count_tokens if outcome else count_o200k, context)
        self._measured: dict[int, tuple[M, int]] = {}
        recall = settings.recall_budget
        self._recall_budget = min(MOST_RECALLED, context // 8) if recall is None else recall
        self._start = count_summaries(form, chat := parts.chat)
        # Such an item is OpenAI's summary of all that came before it.
        while self._start < len(chat) and form.read(chat[self._start]).get("type") == "compaction":
            self._start += 1
        self._question = max(self._start, place_of_question(form, chat))

    def lore_without_room(self) -> dict[str, Shortfall]:
        """The entries that have to give way. When any does, room is made for a little history."""
        outcome, limit = self._placement._outcome, self._limit
        if not (limit and outcome) or has_budget(self._settings) or self._least_size <= limit:
            return {}
        spare = limit - self._least_size + max(0, self._results - limit // 4)
        top = (each for each in self._placement._lingering if each._compiled.always_on)
        lore = sorted([*outcome.admitted.values(), *top], key=_last_to_go, reverse=True)
        room = spare + sum(each.tokens for each in lore)
        if spare >= 0 or (room < 0 and self._settings.max_context and not self._results):
            return {}  # Either it fits, or the error should show all that was asked of it.
        older = self._parts.chat[self._start : self._question][-MOST_WEIGHED:]
        history = min(limit // 4, sum(map(self._size_of_message, older)))
        constants = sum(each.tokens for each in lore if _last_to_go(each)[0])
        room = max(room - history, constants * (constants <= room))
        if not self._settings.max_context:  # The estimate has a margin, which a little may use.
            room = max(room, limit // 16)
        shortfalls = {}
        for each in lore:
            if each.tokens <= room:
                room -= each.tokens
            else:
                shortfalls[each.id] = Shortfall(each.tokens, max(0, room), is_of_prompt=True)
        return shortfalls

    def prompt(self) -> Prompt[M]:
        if not self._limit:
            placement = self._placement
            if self._form.model.keeps_the_chat and self._question > self._start:
                placement = after_last_reply(placement)
            return self._from(self._start, placement, self._recall_budget)
        if (room := self._limit - self._least_size) >= 0:
            return self._fitted(room)
        self._shorten_results(by=-room)
        least = self._from(self._question, without_lingering(self._placement), 0)
        if self._settings.max_context and self._size_of(least) > self._limit:
            raise PromptTooLongError(self._limit, least.tokens)
        return least

    @cached_property
    def _least(self) -> Prompt[M]:
        return self._from(self._question, without_lingering(self._placement), 0)

    @cached_property
    def _least_size(self) -> int:
        return self._size_of(self._least)

    @cached_property
    def _results(self) -> int:
        """The tokens that shortening the results of this turn's tools could save."""
        steps = [*self._parts.chat[self._question + 1 :], *self._parts.closing]
        return with_shorter_results(self._form, self._sizes, steps, self._least_size)[1]

    def _shorten_results(self, by: int) -> None:
        chat, closing, start = self._parts.chat, self._parts.closing, self._question + 1
        steps, _ = with_shorter_results(self._form, self._sizes, [*chat[start:], *closing], by)
        end = len(chat[start:])
        self._parts = self._parts._replace(chat=[*chat[:start], *steps[:end]], closing=steps[end:])

    def _fitted(self, room: int) -> Prompt[M]:
        recall, bare = min(self._recall_budget, room // 2), without_lingering(self._placement)
        for placement in dict.fromkeys([self._placement, bare]):
            prompt = self._with_most_history(placement, room, recall)
            # A message that is cut takes its lore along, which may leave much of the room unused.
            is_crowded = (
                placement is not bare
                and prompt.left_out > len(self._parts.earlier)
                and prompt.tokens["history"]
                < max(prompt.tokens["lore"] - self._least.tokens["lore"], room // 4)
            )
            if self._size_of(prompt) <= self._limit and not is_crowded:
                return prompt
        return self._least

    def _with_most_history(self, placement: Placement, room: int, recall: int) -> Prompt[M]:
        form, chat, question = self._form, self._parts.chat, self._question
        oldest = self._oldest_that_fits(placement, room - recall * bool(self._parts.earlier))
        cut = None
        if oldest > self._start:
            # Lore that will be gone next turn must not move the cut, so the most is kept free.
            varies = max(0, placement._room_to_vary - self._sizes.of_text(placement._fleeting))
            varies = min(varies, (room - recall) // 2)
            room -= recall + varies
            fits = self._oldest_that_fits(placement, room)
            steady = next_cut(self._texts[:question], fits, self._limit, room)
            oldest = turn_from(form, chat, steady, question)
            cut = Cut(room, fits, steady, oldest, varies)
        prompt = self._from(oldest, placement, recall, cut)
        # Texts that are joined can take a token or two more than they did apart.
        while oldest < question and self._size_of(prompt) > self._limit:
            cut = cut or Cut(room, oldest, oldest, oldest, 0)
            oldest = turn_from(form, chat, oldest + 1, question)
            prompt = self._from(oldest, placement, recall, cut)
        return prompt

    def _oldest_that_fits(self, placement: Placement, room: int) -> int:
        size = self._sizes.of_text
        lore = {
            self._question - each.back: size(each.text) - size(each.active) + _LORE_TAGS
            for each in placement._attachments
            if each.back
        }
        for place in reversed(range(self._start, self._question)):
            room -= self._size_of_message(self._parts.chat[place]) + lore.get(place, 0)
            if room < 0:
                return place + 1
        return self._start

    @cached_property
    def _texts(self) -> list[str]:
        return self._form.texts(self._parts.chat)

    @cached_property
    def _tools(self) -> int:
        return self._sizes.of_tools(self._form)

    def _size_of(self, prompt: Prompt[M]) -> int:
        return self._tools + sum(map(self._size_of_message, prompt.messages))

    def _size_of_message(self, message: M) -> int:
        """Each is asked for several times. It is held, so that no other can take its id."""
        if (known := self._measured.get(id(message))) is None:
            size = self._sizes.of_message(self._form, message)
            known = self._measured[id(message)] = message, size
        return known[1]

    def _from(
        self, oldest: int, placement: Placement, recall: int, cut: Cut | None = None
    ) -> Prompt[M]:
        """The prompt whose history starts at this place."""
        form, parts, chat = self._form, self._parts, self._parts.chat
        if oldest > self._start:
            is_reply = role_of(form, chat[oldest]) == "assistant"
            opening = [form.make("user", GOES_ON)] if is_reply else []
            chat = [*chat[: self._start], *opening, *chat[oldest:]]
        left_out = len(parts.earlier) + oldest - self._start
        unchanged_for = 0 if left_out else placement._unchanged_for
        chat = kept = without_stale_thinking(form, chat, unchanged_for)
        recall = recall if left_out else 0
        recalled, block, why = self._recall(oldest, recall) if recall else _NOTHING_RECALLED
        if block:
            chat, question = list(chat), place_of_question(form, chat)
            chat[question] = surrounded(form, chat[question], block + "\n", "", mark_on)
        messages, fleeting, lore = assemble(form, placement, parts._replace(chat=chat))
        if block:
            fleeting = max(fleeting, len(messages) - place_of_question(form, messages))
        return Prompt(
            [*messages, *parts.closing] if parts.closing else messages,
            left_out,
            recalled,
            (),
            lambda: self._tokens(lore, [*kept, *parts.closing], block),
            fleeting + len(parts.closing),
            self._placement,
            Fit(
                form, parts, placement, self._limit, self._size_of, self._start, oldest, recall, cut
            ),
            why,
        )

    def _recall(self, oldest: int, budget: int) -> _Recollection:
        from wi_core.prompt.recall import Recall, block_of

        form, chat, earlier = self._form, self._parts.chat, self._parts.earlier
        question = place_of_question(form, chat)
        if question < oldest or role_of(form, chat[question]) != "user":
            return _NOTHING_RECALLED
        cut = [*earlier, *chat[self._start : oldest]]
        texts = [*form.texts(earlier), *self._texts[self._start : oldest]]
        in_prompt, outcome = set(self._texts[oldest:]), self._placement._outcome
        names = {"user": self._scene.user or "User", "assistant": self._scene.char or "Assistant"}

        def said_at(place: int) -> tuple[str, str] | None:
            message = message_of(form, cut[place])
            if message.role not in CHAT_ROLES or message.text in in_prompt:
                return None
            if outcome and outcome.facts and is_outdated(outcome, message.text):
                return None
            return message.name or names[message.role], spoken(message)

        def talk() -> list[str]:
            """Tools' results and thinking are never recalled, so they are not embedded."""
            pairs = zip(texts, form.roles(cut), strict=True)
            return [spoken(Message(text, role)) * (role in CHAT_ROLES) for text, role in pairs]

        newest_first = self._texts[max(0, question - 2) : question + 1][::-1]
        languages = outcome.catalog.languages if outcome else ()
        closeness = self._meaning(talk) if self._meaning else ()
        ranked = partial(Recall, texts, said_at, languages, newest_first, closeness)
        found = ranked().best(budget, self._sizes.of_text)
        shift = 0 if earlier else self._start

        def why() -> dict[int, str]:
            """They are ranked again, since a ranking is too large for every prompt to keep."""
            again = ranked()
            return {each.place + shift: again.why(each.place, shift + 1) for each in found}

        recalled = [each._replace(place=each.place + shift) for each in found]
        return recalled, block_of(recalled), why

    def _tokens(self, lore: Sequence[str], history: Sequence[M], recalled: str) -> dict[str, int]:
        """Lore and documents that a template has put in its own messages count there."""
        form, sizes, preamble = self._form, self._sizes, self._parts.preamble

        def size(messages: Sequence[M]) -> int:
            return sum(sizes.of_message(form, message) - FRAME for message in messages)

        system = [message for message in preamble if role_of(form, message) == "system"]
        documents = "" if "context" in self._parts.placed else self._placement.context
        return {
            "system": size(system),
            "examples": size(preamble) - size(system),
            "tools": self._tools,
            "lore": sum(map(sizes.of_text, lore)),
            "documents": sizes.of_text(documents),
            "recalled": sizes.of_text(recalled),
            "history": size(history),
        }


def _last_to_go(fired: Activation) -> tuple[bool, bool]:
    """What an entry did to the variables stands, so its text had better be sent too."""
    entry = fired._compiled
    return bool(entry.always_on or entry.fields.ignore_budget), sets_variables(entry)
