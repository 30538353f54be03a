"""Setting placed lore into a list of messages, whichever framework's they are."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

from wi_core.model.enums import Position
from wi_core.model.message import CHAT_ROLES
from wi_core.prompt.content import joined
from wi_core.prompt.kit import Kit
from wi_core.prompt.placement import Placement, reading_order

M = TypeVar("M")


def weave(
    kit: Kit[M],
    placement: Placement,
    preamble: Sequence[M],
    chat: Sequence[M],
    placed: Collection[str],
) -> list[M]:
    texts = dict([*placement.slots.items(), ("context", placement.context)])
    slots = defaultdict(str, {slot: text for slot, text in texts.items() if slot not in placed})
    # Instructions and summaries that open the history have to stay ahead of any lore.
    summaries = _leading(chat, lambda message: kit.role(message) == "system")
    head = _head(kit, slots, preamble, chat[:summaries])
    return head + _with_depth_lore(kit, placement, slots, chat[summaries:])


def _head(
    kit: Kit[M], slots: dict[str, str], preamble: Sequence[M], summaries: Sequence[M]
) -> list[M]:
    instructions = _leading(preamble, kit.is_instruction)
    head, examples = list(preamble[:instructions]), list(preamble[instructions:])
    before, after = slots[Position.BEFORE], joined(slots[Position.AFTER], slots["context"])
    top, bottom = slots[Position.EM_TOP], slots[Position.EM_BOTTOM]
    if examples:
        head += [*kit.spoken("system", top), *examples, *kit.spoken("system", bottom)]
    else:
        after = joined(after, top, bottom)
    head += summaries
    if not (before or after):
        return head
    if head and kit.is_instruction(head[0]):
        return [kit.surround(head[0], before, after), *head[1:]]
    return [kit.make("system", joined(before, after)), *head]


def _with_depth_lore(
    kit: Kit[M], placement: Placement, slots: dict[str, str], chat: Sequence[M]
) -> list[M]:
    note = placement.note
    note = note._replace(text=joined(slots[Position.AN_TOP], note.text, slots[Position.AN_BOTTOM]))
    blocks = sorted([note, *placement.at_depth], key=lambda b: reading_order(b.depth, b.role))
    woven, gaps = list(chat), _gaps(kit, chat, blocks[0].depth)
    for depth, role, text in reversed(blocks):
        gap = gaps[min(depth, len(gaps) - 1)]
        woven[gap:gap] = kit.spoken(role.value, text)
    return woven


def _leading(messages: Sequence[M], test: Callable[[M], bool]) -> int:
    return next(
        (index for index, message in enumerate(messages) if not test(message)), len(messages)
    )


def _gaps(kit: Kit[M], chat: Sequence[M], deepest: int) -> list[int]:
    """Where each depth is: right after a chat message, so never inside a run of tool calls."""
    gaps = []
    for index in reversed(range(len(chat))):
        if kit.role(chat[index]) in CHAT_ROLES:
            gaps.append(index + 1)
            if len(gaps) > deepest:
                break
    return [*gaps, 0]
