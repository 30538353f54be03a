"""Where a history is cut, and how the results of a turn's tools are shortened.

A cut depends on the messages alone, so that no state is needed and a retry gives the same prompt.
The possible cuts are far apart, so that most prompts extend the one before.
"""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, filterfalse
from typing import NamedTuple

from wi_core.prompt.messages import M, MessageFormat, role_of, sent_role, with_text_changed
from wi_core.prompt.sizes import FRAME, Sizes
from wi_core.text.strings import cut_to

SHORTENED = "[The rest of this result was left out, for lack of room.]"
_BYTES_A_TOKEN = 4
_NOTICE = 20  # tokens, with some to spare


class Cut(NamedTuple):
    """How a cut was found. Each place is that of the oldest message kept, after one more step."""

    room: int  # tokens, for the messages before the question and the lore that stays with them
    fits: int
    steady: int  # where it can stay put
    at_a_turn: int
    kept_for_lore: int  # tokens, for lore that the next turn may bring


def next_cut(texts: Sequence[str], oldest: int, limit: int, room: int) -> int:
    """Cuts lie at even distances from the chat's start, so they stay put as the chat grows."""
    step = limit / 4
    while step > max(1, room / 2):
        step /= 2
    step *= _BYTES_A_TOKEN
    # Only the later messages' starts are needed, so a long past is measured in bulk.
    later = (FRAME * _BYTES_A_TOKEN + len(text.encode(errors="replace")) for text in texts[oldest:])
    starts = list(accumulate(later, initial=_size(texts[:oldest])))
    halfway = (len(texts) - oldest + 1) // 2 + 1
    while (cut := bisect_left(starts, -(-starts[0] // step) * step)) > halfway and step > 1:
        step /= 2  # Messages such as pictures are far larger than their text.
    return oldest + cut


def _size(texts: Sequence[str]) -> int:
    """Of these messages, in UTF-8 bytes."""
    wide = "".join(filterfalse(str.isascii, texts))
    extra = len(wide.encode(errors="replace")) - len(wide)
    return FRAME * _BYTES_A_TOKEN * len(texts) + sum(map(len, texts)) + extra


def turn_from(form: MessageFormat[M], chat: Sequence[M], place: int, question: int) -> int:
    """A chat has to open with the user, and a tool's call has to stay with its results."""
    before = ""
    for at in range(place, question):
        role = role_of(form, chat[at])
        # Where several characters speak in a row, the user's turn may be far off.
        if role == "user" or role == before == "assistant":
            return at
        before = role
    return question


def with_shorter_results(
    form: MessageFormat[M], sizes: Sizes, steps: Sequence[M], wanted: int
) -> tuple[list[M], int]:
    """The steps with the oldest results shortened by `wanted` tokens, and how many were saved.

    Every message stays, so each call keeps its result.
    """
    saved = 0

    def shortened(text: str) -> str:
        nonlocal saved
        size = sizes.of_text(text)
        if saved >= wanted or size <= 2 * _NOTICE:
            return text
        keep = size - (wanted - saved) - _NOTICE
        text = f"{cut_to(text, keep, sizes.of_text)}\n{SHORTENED}" if keep > 0 else SHORTENED
        saved += size - sizes.of_text(text)
        return text

    steps = list(steps)
    for place, step in enumerate(steps):
        fields = form.read(step)
        is_call = fields.get("tool_calls") or fields.get("role") == "assistant"
        if saved < wanted and sent_role(form, step) == "tool" and not is_call:
            content = with_text_changed(fields.get("content"), shortened)
            steps[place] = step if content == fields.get("content") else form.replace(step, content)
    return steps, saved
