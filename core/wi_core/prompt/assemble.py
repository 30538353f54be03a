"""The one place where lore is put among a prompt's messages.

    before · system text · after · passages · documents · em_top · examples · em_bottom · chat

Lore for the top joins the system message. Any other becomes an `Insert`, which names the gap in
the messages that it belongs in. An insert is sent as a message of its own or, where roles have to
alternate, is folded into a neighbour. Only the messages beside a gap are ever read, so a long
history costs no more than copying it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from wi_core.model.enums import Position
from wi_core.model.message import CHAT_ROLES
from wi_core.prompt.messages import (
    M,
    MessageFormat,
    Parts,
    message_of,
    role_of,
    sent_role,
    surrounded,
)
from wi_core.prompt.placement import Placement, is_question, reading_order
from wi_core.prompt.providers import is_thinking, mark_on
from wi_core.text.strings import joined

# A template or a middleware may add or drop a few messages, which shifts the others.
_SHIFTS = sorted(range(-16, 17), key=abs)
_AT_THE_TOP = (Position.BEFORE, Position.AFTER, Position.EM_TOP, Position.EM_BOTTOM)


class Insert(NamedTuple):
    gap: int  # It goes before the message at this index.
    role: str
    text: str
    is_fleeting: bool = False  # It will be gone from here on the next turn.


def assemble(
    form: MessageFormat[M], lore: Placement, parts: Parts[M]
) -> tuple[list[M], int, list[str]]:
    """The messages but for the closing ones, how many of the last of them the next prompt will not
    repeat, and the lore's texts."""
    preamble, chat, placed = parts.preamble, parts.chat, parts.placed
    texts = dict([*lore.slots.items(), ("context", lore.context)])
    slots = defaultdict(str, {slot: text for slot, text in texts.items() if slot not in placed})
    documents = slots["context"]
    if lore._passages and Position.BEFORE not in placed:
        slots[Position.BEFORE] = slots[Position.BEFORE][: -len(lore._passages) - 1]
        slots[Position.AFTER] = joined(slots[Position.AFTER], lore._passages)
    # Instructions and summaries that open the history have to stay ahead of any lore.
    summaries = count_summaries(form, chat)
    talk = chat[summaries:]
    if lore._by_message:
        in_chat = _by_message(form, lore, slots.pop("context"), talk)
    else:
        in_chat = _by_depth(form, lore, slots, talk)
    head, inserts = _head(form, slots, preamble, chat[:summaries])
    inserts += [insert._replace(gap=len(head) + insert.gap) for insert in in_chat]
    folds = form.alternate or lore._by_message
    # A note at the very end, such as a card's last instructions, joins the user's message.
    last_word = len(head) + len(talk) if lore._note.text and lore._note.depth == 0 else None
    messages, fleeting_at = _with_inserts(form, [*head, *talk], inserts, folds, last_word)
    at_top = [lore.slots.get(slot, "") for slot in _AT_THE_TOP if slot not in placed]
    sent = at_top + [insert.text.removesuffix(documents).rstrip("\n") for insert in in_chat]
    return messages, 0 if fleeting_at is None else len(messages) - fleeting_at, sent


def _head(
    form: MessageFormat[M], slots: dict[str, str], preamble: Sequence[M], summaries: Sequence[M]
) -> tuple[list[M], list[Insert]]:
    """All that stands before the chat, and the lore that goes around its examples."""
    instructions = _leading(preamble, lambda message: sent_role(form, message) == "system")
    before, after = slots[Position.BEFORE], joined(slots[Position.AFTER], slots["context"])
    top, bottom = slots[Position.EM_TOP], slots[Position.EM_BOTTOM]
    head, inserts = [*preamble, *summaries], []
    if preamble[instructions:]:
        inserts = _spoken(form, instructions, top) + _spoken(form, len(preamble), bottom)
    else:
        after = joined(after, top, bottom)
    if not (before or after):
        return head, inserts
    if inserts and inserts[0][:2] == (0, "system"):
        return head, [inserts[0]._replace(text=joined(before, top, after)), *inserts[1:]]
    if head and sent_role(form, head[0]) == "system":
        return [surrounded(form, head[0], before, after, is_thinking), *head[1:]], inserts
    shifted = [insert._replace(gap=insert.gap + 1) for insert in inserts]
    return [form.make("system", joined(before, after)), *head], shifted


def _spoken(form: MessageFormat[M], gap: int, text: str, role: str = "system") -> list[Insert]:
    """Several providers refuse, move or drop a system message that is not at the top."""
    return [Insert(gap, form.system_at_depth if role == "system" else role, text)] if text else []


def _by_depth(
    form: MessageFormat[M], lore: Placement, slots: dict[str, str], chat: Sequence[M]
) -> list[Insert]:
    """A depth is right after a chat message, so never inside a run of tool calls."""
    note = lore._note
    note = note._replace(text=joined(slots[Position.AN_TOP], note.text, slots[Position.AN_BOTTOM]))
    blocks = sorted([note, *lore._at_depth], key=lambda b: reading_order(b.depth, b.role))
    deepest = zip(range(blocks[0].depth + 1), _newest_first(form, chat), strict=False)
    gaps = [*(index + 1 for _, index in deepest), 0]
    return [
        insert
        for depth, role, text in blocks
        for insert in _spoken(form, gaps[min(depth, len(gaps) - 1)], text, role.value)
    ]


def _by_message(
    form: MessageFormat[M], lore: Placement, documents: str, chat: Sequence[M]
) -> list[Insert]:
    """What is active, but whose message is not in this chat, goes with the newest instead."""
    newest = place_of_question(form, chat)

    def has(index: int, mark: int) -> bool:
        return 0 <= index < newest and is_question(message_of(form, chat[index]), mark)

    inserts, strays = [], []
    for back, mark, text, active in lore._attachments:
        if back is None or mark is None:
            inserts.append(Insert(0 if back is None else newest, "user", text))
        elif (shift := next((s for s in _SHIFTS if has(newest - back + s, mark)), None)) is None:
            strays.append(active)
        else:
            inserts.append(Insert(newest - back + shift, "user", text))
    if fleeting := joined(*strays, lore._fleeting, documents):
        inserts.append(Insert(newest, "user", fleeting, is_fleeting=True))
    return sorted(inserts, key=attrgetter("gap"))


def _with_inserts(
    form: MessageFormat[M],
    messages: list[M],
    inserts: list[Insert],
    folds: bool,
    last_word: int | None,
) -> tuple[list[M], int | None]:
    """The prompt, and the place in it of the first message that has fleeting lore."""
    prompt: list[M] = []
    copied, fleeting_at = 0, None
    for gap, together in groupby(inserts, attrgetter("gap")):
        prompt += messages[copied:gap]
        copied, run = gap, list(together)
        if not folds and gap != last_word:
            prompt += [form.make(insert.role, insert.text) for insert in run]
            continue
        following = (sent_role(form, messages[i]) for i in range(gap, len(messages)))
        run = _merged(_recast(form, _merged(run), prompt, following))
        for insert in run:
            fleeting_at = len(prompt) if insert.is_fleeting else fleeting_at
            # The model must not take lore for the user's own words.
            is_users = insert.role == "user"
            text = f"<lore>\n{insert.text}\n</lore>" if is_users else insert.text
            is_before_message = insert is run[-1] and gap < len(messages)
            if is_before_message and sent_role(form, messages[gap]) == insert.role:
                ahead = mark_on if insert.is_fleeting else is_thinking
                messages[gap] = surrounded(form, messages[gap], text + "\n" * is_users, "", ahead)
            elif prompt and sent_role(form, prompt[-1]) == insert.role:
                prompt[-1] = surrounded(form, prompt[-1], "", text, is_thinking)
            else:
                prompt.append(form.make(insert.role, text))
    return prompt + messages[copied:], fleeting_at


def _recast(
    form: MessageFormat[M], run: list[Insert], earlier: list[M], following: Iterator[str]
) -> list[Insert]:
    """The assistant's lore becomes the user's at either end of the chat, and before a tool call."""
    if all(insert.role != "assistant" for insert in run):
        return run
    has_user_spoken = any(sent_role(form, message) == "user" for message in earlier)
    after_run = next((role for role in following if role != "system"), "tool")
    recast = []
    for index, insert in enumerate(run):
        after = next((x.role for x in run[index + 1 :] if x.role != "system"), after_run)
        is_at_edge = insert.role == "assistant" and (not has_user_spoken or after == "tool")
        recast.append(insert._replace(role="user") if is_at_edge else insert)
        has_user_spoken |= recast[-1].role == "user"
    return recast


def _merged(run: list[Insert]) -> list[Insert]:
    alike = (list(inserts) for _, inserts in groupby(run, attrgetter("role")))
    return [same[-1]._replace(text=joined(*(insert.text for insert in same))) for same in alike]


def place_of_question(form: MessageFormat[M], chat: Sequence[M]) -> int:
    return next((i for i in _newest_first(form, chat) if role_of(form, chat[i]) == "user"), 0)


def count_summaries(form: MessageFormat[M], chat: Sequence[M]) -> int:
    return _leading(chat, lambda message: role_of(form, message) == "system")


def _leading(messages: Sequence[M], test: Callable[[M], bool]) -> int:
    return next((i for i, message in enumerate(messages) if not test(message)), len(messages))


def _newest_first(form: MessageFormat[M], chat: Sequence[M]) -> Iterator[int]:
    """The places of the user's messages and the assistant's final replies."""
    return (i for i in reversed(range(len(chat))) if role_of(form, chat[i]) in CHAT_ROLES)
