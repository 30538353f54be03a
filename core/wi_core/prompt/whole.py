"""A whole prompt: fitted to the context, with what was cut recalled, and marked for caching.

Where the history is cut depends on the messages alone, so that no state is needed and a retry gives
the same prompt. The possible cuts are far apart, so that most prompts extend the one before.
"""

import dataclasses
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import TYPE_CHECKING, Generic

from wi_core.errors import PromptTooLongError
from wi_core.model.message import CHAT_ROLES, spoken
from wi_core.prompt.answers import without_others_answers
from wi_core.prompt.assemble import Assembled, assemble, count_summaries, place_of_question
from wi_core.prompt.messages import M, MessageFormat, message_of, role_of, surrounded
from wi_core.prompt.placement import Placement
from wi_core.prompt.providers import mark_on
from wi_core.prompt.requests import provider_to_mark, with_cache_marks, without_stale_thinking
from wi_core.prompt.sizes import FRAME, Sizes

if TYPE_CHECKING:  # It is loaded when a history is first cut.
    from wi_core.prompt.recall import Recalled

MOST_RECALLED = 1024  # tokens
GOES_ON = "[The chat goes on.]"  # It opens a history that was cut between two replies.
_LORE_TAGS = 12  # tokens, around the lore of one message
_BYTES_A_TOKEN = 4


@dataclass(frozen=True)
class Prompt(Generic[M]):
    """What a model is sent.

    `left_out` counts the history's messages that did not fit. `recalled` has those of them that
    were brought back, each with its `place`, `speaker`, `text` and the `words` that called for it.
    """

    messages: list[M]
    left_out: int
    recalled: "Sequence[Recalled]"
    _tokens: Callable[[], dict[str, int]] = field(repr=False, compare=False)
    _fleeting: int = field(repr=False)  # how many of the last messages the next turn will change
    _will_recur: bool = field(repr=False)  # The next prompt will open as this one does.
    _lore: Sequence[str] = field(repr=False)

    @cached_property
    def tokens(self) -> dict[str, int]:
        """By part: "system", "examples", "tools", "lore", "documents", "recalled" and "history"."""
        return self._tokens()


def whole_prompt(
    form: MessageFormat[M],
    placement: Placement,
    preamble: Sequence[M],
    chat: Sequence[M],
    placed: Collection[str] = (),
    earlier: Sequence[M] = (),
) -> Prompt[M]:
    chat, earlier = (
        without_others_answers(form, messages, placement._room.char) for messages in (chat, earlier)
    )
    prompt = _Fitting(form, placement, preamble, chat, placed, earlier).prompt()
    attached, sent = placement._in_chat.attachments, "\n".join(prompt._lore)
    placement._left_out[:] = [each.text for each in attached if each.text not in sent]
    prompt = dataclasses.replace(prompt, messages=marked(form, prompt, prompt.messages))
    if form.on_prompt:
        form.on_prompt(prompt)
    return prompt


def marked(form: MessageFormat[M], prompt: Prompt[M], messages: list[M]) -> list[M]:
    provider = provider_to_mark(form, is_worth_it=prompt._will_recur)
    return with_cache_marks(form, messages, provider, prompt._fleeting) if provider else messages


class _Fitting(Generic[M]):
    def __init__(
        self,
        form: MessageFormat[M],
        placement: Placement,
        preamble: Sequence[M],
        chat: Sequence[M],
        placed: Collection[str],
        earlier: Sequence[M],
    ) -> None:
        self._form, self._placement, self._placed, self._room = (
            form,
            placement,
            placed,
            placement._room,
        )
        self._preamble, self._earlier, self._chat = preamble, earlier, chat
        self._limit = (
            None if form.model.keeps_the_chat else self._room.context or form.model.context
        )
        context = self._limit or self._room.assumed_context
        self._sizes = Sizes(self._room.count, context)
        recall = self._room.recall_budget
        self._recall_budget = min(MOST_RECALLED, context // 8) if recall is None else recall
        self._start = count_summaries(form, chat)
        # Such an item is OpenAI's summary of all that came before it.
        while self._start < len(chat) and form.read(chat[self._start]).get("type") == "compaction":
            self._start += 1

    def prompt(self) -> Prompt[M]:
        if self._limit is None:
            return self._from(self._start, self._placement, self._recall_budget)
        return self._fitted(self._limit)

    def _fitted(self, limit: int) -> Prompt[M]:
        question = max(self._start, place_of_question(self._form, self._chat))
        bare = self._placement.without_lingering()
        least = self._from(question, bare, 0)
        if (room := limit - self._size_of(least)) < 0:
            raise PromptTooLongError(limit, least.tokens)
        recall = min(self._recall_budget, room // 2)
        for placement in (
            [self._placement, bare] if self._placement._in_chat.attachments else [bare]
        ):
            prompt = self._with_most_history(placement, question, room, recall)
            lingering = prompt.tokens["lore"] - least.tokens["lore"] if placement is not bare else 0
            is_crowded = (
                prompt.left_out > len(self._earlier) and lingering > prompt.tokens["history"]
                if lingering > 0
                else False
            )
            if self._size_of(prompt) <= limit and not is_crowded:
                return prompt
        return least

    def _with_most_history(
        self, placement: Placement, question: int, room: int, recall: int
    ) -> Prompt[M]:
        oldest = self._oldest_that_fits(placement, question, room - recall * bool(self._earlier))
        if oldest > self._start:
            # Lore that will be gone next turn must not move the cut, so the most is kept free.
            varies = max(
                0, self._room.for_fleeting - self._sizes.of_text(placement._in_chat.fleeting)
            )
            room -= recall + min(varies, (room - recall) // 2)
            oldest = self._next_cut(
                self._oldest_that_fits(placement, question, room), question, room
            )
        prompt = self._from(oldest, placement, recall)
        # Texts that are joined can take a token or two more than they did apart.
        while oldest < question and self._size_of(prompt) > (self._limit or 0):
            oldest = self._turn_from(oldest + 1, question)
            prompt = self._from(oldest, placement, recall)
        return prompt

    def _oldest_that_fits(self, placement: Placement, question: int, room: int) -> int:
        lore = {
            question - each.back: self._sizes.of_text(each.text)
            - self._sizes.of_text(each.active)
            + _LORE_TAGS
            for each in placement._in_chat.attachments
            if each.back
        }
        for place in reversed(range(self._start, question)):
            room -= self._sizes.of_message(self._form, self._chat[place]) + lore.get(place, 0)
            if room < 0:
                return place + 1
        return self._start

    def _next_cut(self, oldest: int, question: int, room: int) -> int:
        """Cuts lie at even distances from the chat's start, so they stay put as the chat grows."""
        step = float(self._limit or 0) / 4
        while step > max(1, room / 2):
            step /= 2
        lengths = (
            FRAME * _BYTES_A_TOKEN + len(text.encode(errors="replace"))
            for text in self._texts[:question]
        )
        starts = [0, *accumulate(lengths)]
        step *= _BYTES_A_TOKEN
        while (cut := bisect_left(starts, -(-starts[oldest] // step) * step)) > (
            oldest + question + 1
        ) // 2 + 1 and step > 1:
            step /= 2  # Messages such as pictures are far larger than their text.
        return self._turn_from(max(oldest, cut), question)

    def _turn_from(self, place: int, question: int) -> int:
        """A chat has to open with the user, and a tool's call has to stay with its results."""
        before = ""
        for at in range(place, question):
            role = role_of(self._form, self._chat[at])
            # Where several characters speak in a row, the user's turn may be far off.
            if role == "user" or role == before == "assistant":
                return at
            before = role
        return question

    @cached_property
    def _texts(self) -> list[str]:
        return self._form.texts(self._chat)

    def _size_of(self, prompt: Prompt[M]) -> int:
        sizes = (self._sizes.of_message(self._form, message) for message in prompt.messages)
        return self._sizes.of_tools(self._form) + sum(sizes)

    def _from(self, oldest: int, placement: Placement, recall: int) -> Prompt[M]:
        """The prompt whose history starts at this place."""
        form, left_out = self._form, len(self._earlier) + oldest - self._start
        chat = (
            [*self._chat[: self._start], *self._chat[oldest:]]
            if oldest > self._start
            else self._chat
        )
        if oldest > self._start and role_of(form, self._chat[oldest]) == "assistant":
            chat = [*chat[: self._start], form.make("user", GOES_ON), *chat[self._start :]]
        is_as_before = not left_out and placement is self._placement
        chat = kept = without_stale_thinking(
            form, chat, placement._in_chat.unchanged_for * is_as_before
        )
        recalled, block = self._recall(oldest, recall) if left_out and recall else ((), "")
        if block:
            chat, question = list(chat), place_of_question(form, chat)
            chat[question] = surrounded(form, chat[question], block + "\n", "", mark_on)
        whole = assemble(form, placement, self._preamble, chat, self._placed)
        fleeting = len(whole.messages) - place_of_question(form, whole.messages) if block else 0
        return Prompt(
            whole.messages,
            left_out,
            recalled,
            lambda: self._tokens(whole, kept, block),
            max(fleeting, whole.fleeting),
            placement._in_chat.by_message,
            whole.lore,
        )

    def _recall(self, oldest: int, budget: int) -> "tuple[Sequence[Recalled], str]":
        from wi_core.prompt.recall import Recall, block_of

        form, question = self._form, place_of_question(self._form, self._chat)
        if question < oldest or role_of(form, self._chat[question]) != "user":
            return (), ""
        cut = [*self._earlier, *self._chat[self._start : oldest]]
        texts = [*form.texts(self._earlier), *self._texts[self._start : oldest]]
        in_prompt = set(self._texts[oldest:])

        def said_at(place: int) -> tuple[str, str] | None:
            message = message_of(form, cut[place])
            if message.role not in CHAT_ROLES or message.text in in_prompt:
                return None
            return message.name or self._room.speakers[message.role], spoken(message)

        newest_first = self._texts[max(0, question - 2) : question + 1][::-1]
        found = Recall(texts, said_at, self._room.languages).best(
            newest_first, budget, self._sizes.of_text
        )
        shift = 0 if self._earlier else self._start
        recalled = [each._replace(place=each.place + shift) for each in found]
        return recalled, block_of(recalled)

    def _tokens(self, whole: Assembled[M], history: Sequence[M], recalled: str) -> dict[str, int]:
        """Lore and documents that a template has put in its own messages count there."""
        form, sizes = self._form, self._sizes

        def size(messages: Sequence[M]) -> int:
            return sum(sizes.of_message(form, message) - FRAME for message in messages)

        system = [message for message in self._preamble if role_of(form, message) == "system"]
        return {
            "system": size(system),
            "examples": size(self._preamble) - size(system),
            "tools": sizes.of_tools(form),
            "lore": sum(map(sizes.of_text, whole.lore)),
            "documents": 0 if "context" in self._placed else sizes.of_text(self._placement.context),
            "recalled": sizes.of_text(recalled),
            "history": size(history),
        }
