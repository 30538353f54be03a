"""Setting placed lore into a list of messages, whichever framework's they are."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from wi_core.errors import brief
from wi_core.model.enums import Position
from wi_core.model.message import CHAT_ROLES
from wi_core.prompt.placement import ROLES_IN_ORDER, DepthLore, Placement

M = TypeVar("M")
SystemAtDepth = Literal["user", "system"]


@dataclass(frozen=True)
class MessageKit(Generic[M]):
    """How to handle one framework's messages."""

    role_of: Callable[[M], str]  # as in `Message`
    make: Callable[[str, str], M]  # from a role and a text
    surround: Callable[[M, str, str], M]  # a copy with text before and after its own
    is_instruction: Callable[[M], bool]  # a real system message, which a summary may not be


def check_system_at_depth(role: str) -> None:
    if role not in ("user", "system"):
        raise ValueError(f"system_at_depth is 'user' or 'system', not {brief(role)}")


def joined(*texts: str) -> str:
    return "\n".join(filter(None, texts))


def weave(
    placement: Placement,
    preamble: Sequence[M],
    chat: Sequence[M],
    kit: MessageKit[M],
    *,
    system_at_depth: SystemAtDepth,
    placed: Collection[Position] = (),
    context: str = "",
) -> list[M]:
    """The whole prompt. The preamble is the system text and the examples.

    `placed` are the slots that the caller has filled itself, and `context` is retrieved text.
    """
    slots = defaultdict(str, {p: text for p, text in placement.slots.items() if p not in placed})

    def spoken(role: str, text: str) -> list[M]:
        # Several providers refuse, move or drop a system message that is not at the top.
        return [kit.make(system_at_depth if role == "system" else role, text)] if text else []

    # Instructions and summaries that open the history have to stay ahead of any lore.
    summaries = _leading(chat, lambda message: kit.role_of(message) == "system")
    instructions = _leading(preamble, kit.is_instruction)
    head, examples = list(preamble[:instructions]), list(preamble[instructions:])
    after = joined(slots[Position.AFTER], context)
    if examples:
        top, bottom = slots[Position.EM_TOP], slots[Position.EM_BOTTOM]
        head += [*spoken("system", top), *examples, *spoken("system", bottom)]
    else:
        after = joined(after, slots[Position.EM_TOP], slots[Position.EM_BOTTOM])
    head = _around_system_text([*head, *chat[:summaries]], slots[Position.BEFORE], after, kit)

    note = placement.note
    note = note._replace(text=joined(slots[Position.AN_TOP], note.text, slots[Position.AN_BOTTOM]))
    woven = list(chat[summaries:])
    blocks = sorted([note, *placement.at_depth], key=_reading_order)
    gaps = _gaps(woven, blocks[0].depth, kit)
    for depth, role, text in reversed(blocks):
        gap = gaps[min(depth, len(gaps) - 1)]
        woven[gap:gap] = spoken(role.value, text)
    return head + woven


def _leading(messages: Sequence[M], test: Callable[[M], bool]) -> int:
    return next(
        (index for index, message in enumerate(messages) if not test(message)), len(messages)
    )


def _around_system_text(head: list[M], before: str, after: str, kit: MessageKit[M]) -> list[M]:
    if not (before or after):
        return head
    if head and kit.is_instruction(head[0]):
        return [kit.surround(head[0], before, after), *head[1:]]
    return [kit.make("system", joined(before, after)), *head]


def _reading_order(block: DepthLore) -> tuple[int, int]:
    return -block.depth, ROLES_IN_ORDER.index(block.role)


def _gaps(chat: Sequence[M], deepest: int, kit: MessageKit[M]) -> list[int]:
    """Where each depth is: right after a chat message, so never inside a run of tool calls."""
    gaps = []
    for index in reversed(range(len(chat))):
        if kit.role_of(chat[index]) in CHAT_ROLES:
            gaps.append(index + 1)
            if len(gaps) > deepest:
                break
    return [*gaps, 0]
