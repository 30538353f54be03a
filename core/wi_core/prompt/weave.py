"""Setting placed lore between the messages of a prompt."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from wi_core.chat.sent import mark_of
from wi_core.model.enums import Position
from wi_core.model.message import CHAT_ROLES
from wi_core.prompt.content import joined
from wi_core.prompt.kit import Insert, Kit, M
from wi_core.prompt.placement import InChat, Placement, reading_order

Inserts = list[tuple[int, Insert]]  # each before the message at that index, in reading order


def weave(
    kit: Kit[M],
    placement: Placement,
    preamble: Sequence[M],
    chat: Sequence[M],
    placed: Collection[str],
) -> list[M | Insert]:
    texts = dict([*placement.slots.items(), ("context", placement.context)])
    slots = defaultdict(str, {slot: text for slot, text in texts.items() if slot not in placed})
    # Instructions and summaries that open the history have to stay ahead of any lore.
    summaries = _leading(chat, lambda message: kit.role(message) == "system")
    talk = chat[summaries:]
    if placement._in_chat.by_message:
        inserts = _by_message(kit, placement._in_chat, slots.pop("context", ""), talk)
    else:
        inserts = _by_depth(kit, placement._in_chat, slots, talk)
    woven: list[M | Insert] = list(talk)
    for index, insert in reversed(inserts):
        woven.insert(index, insert)
    return _head(kit, slots, preamble, chat[:summaries]) + woven


def _head(
    kit: Kit[M], slots: dict[str, str], preamble: Sequence[M], summaries: Sequence[M]
) -> list[M | Insert]:
    instructions = _leading(preamble, lambda message: kit.sent_role(message) == "system")
    head: list[M | Insert] = list(preamble[:instructions])
    before, after = slots[Position.BEFORE], joined(slots[Position.AFTER], slots["context"])
    top, bottom = slots[Position.EM_TOP], slots[Position.EM_BOTTOM]
    if examples := preamble[instructions:]:
        head += [*kit.spoken("system", top), *examples, *kit.spoken("system", bottom)]
    else:
        after = joined(after, top, bottom)
    head += summaries
    if not (before or after):
        return head
    first = head[0] if head else None
    if isinstance(first, Insert) and first.role == "system":
        return [first._replace(text=joined(before, first.text, after)), *head[1:]]
    if first is not None and not isinstance(first, Insert) and kit.sent_role(first) == "system":
        return [kit.surround(first, before, after), *head[1:]]
    return [kit.make("system", joined(before, after)), *head]


def _by_depth(kit: Kit[M], lore: InChat, slots: dict[str, str], chat: Sequence[M]) -> Inserts:
    """A depth is right after a chat message, so never inside a run of tool calls."""
    note = lore.note
    note = note._replace(text=joined(slots[Position.AN_TOP], note.text, slots[Position.AN_BOTTOM]))
    blocks = sorted([note, *lore.at_depth], key=lambda b: reading_order(b.depth, b.role))
    deepest = zip(range(blocks[0].depth + 1), _newest_first(kit, chat), strict=False)
    gaps = [*(index + 1 for _, index in deepest), 0]
    return [
        (gaps[min(depth, len(gaps) - 1)], insert)
        for depth, role, text in blocks
        for insert in kit.spoken(role.value, text)
    ]


def _by_message(kit: Kit[M], lore: InChat, context: str, chat: Sequence[M]) -> Inserts:
    """What is active, but whose message is not in this chat, goes with the newest instead."""
    newest = next((i for i in _newest_first(kit, chat) if kit.role(chat[i]) == "user"), 0)
    inserts: Inserts = []
    strays: list[str] = []
    unread, shift = list(enumerate(_newest_first(kit, chat))) if lore.attachments else [], 0
    for age, mark, text, needed in reversed(lore.attachments):
        if age is None or mark is None:
            inserts.append((0 if age is None else newest, Insert("user", text)))
            continue
        # A chat may hold a few more messages than the scan counted, such as one sent twice.
        near = unread[age + shift : age + shift + 4]
        said = ((at, index, kit.message(chat[index])) for at, index in near)
        if found := next((x for x in said if x[2].role == "user" and mark_of(x[2]) == mark), None):
            shift = found[0] - age
            inserts.append((found[1], Insert("user", text)))
        else:
            strays.insert(0, needed)
    fleeting = joined(*strays, lore.fleeting, context)
    last = [(newest, Insert("user", fleeting, is_fleeting=True))] if fleeting else []
    return sorted([*reversed(inserts), *last], key=lambda insert: insert[0])


def _leading(messages: Sequence[M], test: Callable[[M], bool]) -> int:
    return next(
        (index for index, message in enumerate(messages) if not test(message)), len(messages)
    )


def _newest_first(kit: Kit[M], chat: Sequence[M]) -> Iterator[int]:
    """The places of the user's messages and the assistant's final replies."""
    return (index for index in reversed(range(len(chat))) if kit.role(chat[index]) in CHAT_ROLES)
