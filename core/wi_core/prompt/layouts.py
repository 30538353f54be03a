"""Where lore goes: by its position, with the newest message, or with the one it first fired at."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from wi_core.chat.sent import Sent
from wi_core.chat.state import Lingering, Piece, Steady
from wi_core.index.compiled import CompiledEntry
from wi_core.index.gates import first_shut
from wi_core.model.enums import Position
from wi_core.model.text import encodable, fingerprint
from wi_core.prompt.content import joined
from wi_core.prompt.lingering import Due, append
from wi_core.prompt.placement import Attachment, InChat, Placement, in_prompt_order
from wi_core.scan.outcome import Outcome

_NOTE = ""  # its id among the pieces, which no entry can have
_NEAR_THE_END = (Position.AT_DEPTH, Position.AN_TOP, Position.AN_BOTTOM)


class Draft(NamedTuple):
    placement: Placement
    is_fleeting: bool  # Some of its lore will have moved, or gone, in the next prompt.
    has_rewritten: bool = False  # It changed lore that an earlier message had.
    lingering: Lingering | None = None


def by_position(outcome: Outcome, positions: Placement) -> Draft:
    slots, chat = positions.slots, positions._in_chat
    has_note = chat.note.text or Position.AN_TOP in slots or Position.AN_BOTTOM in slots
    return Draft(positions, bool(chat.at_depth or has_note))


def at_the_tail(outcome: Outcome, positions: Placement) -> Draft:
    top = [a.entry for a in outcome.by_order if a.entry.id in outcome.catalog.plain_constants]
    texts = [due.piece["text"] for due in _due(outcome, top)]
    placement = _with_top(outcome, top, positions.context, fleeting=joined(*texts))
    return Draft(placement, bool(texts or positions.context))


def appended(outcome: Outcome, positions: Placement) -> Draft:
    sent, n = outcome.sent, outcome.situation.n
    assert sent is not None
    top = _lasting_top(outcome, sent)
    blocks, needed, has_cut = append(outcome.catalog, sent, list(_due(outcome, top)))
    attachments = [
        Attachment(
            age=n - block["n"] if block["n"] else None,
            mark=None if block["n"] == sent.anchor.n else block["mark"],
            text=joined(*(piece["text"] for piece in block["pieces"])),
            needed=joined(*(p["text"] for p in block["pieces"] if (block["n"], p["id"]) in needed)),
        )
        for block in blocks
    ]
    return Draft(
        _with_top(outcome, top, positions.context, attachments=attachments),
        is_fleeting=bool(positions.context),
        has_rewritten=has_cut or (sent.anchor.n < n and blocks != sent.blocks),
        lingering={"began": sent.began, "top": [entry.id for entry in top], "blocks": blocks},
    )


LAYOUTS: dict[str, Callable[[Outcome, Placement], Draft]] = {
    "positions": by_position,
    "tail": at_the_tail,
    "append": appended,
}


def lay_out(
    outcome: Outcome, positions: Placement, layout: str
) -> tuple[Placement, dict[str, Any]]:
    """The placement, and the chat's next state."""
    draft, state = LAYOUTS[layout](outcome, positions), dict(outcome.state)
    if draft.lingering:
        state["lingering"] = draft.lingering
    placement = draft.placement
    if steady := _steady(outcome, draft):
        state["steady"] = steady
        in_chat = placement._in_chat._replace(unchanged_for=outcome.situation.n - steady["since"])
        placement = Placement(
            slots=placement.slots,
            outlets=placement.outlets,
            context=placement.context,
            _in_chat=in_chat,
        )
    return placement, state


def _steady(outcome: Outcome, draft: Draft) -> Steady | None:
    """Since when the lore ahead of the newest message has been the same. None if it always was."""
    before, placement, n = outcome.steady, draft.placement, outcome.situation.n
    is_moving = draft.is_fleeting or draft.has_rewritten
    if not (before or is_moving or _has_varying_top(outcome, placement)):
        return None
    top = str(n) if draft.is_fleeting else joined(*placement.slots.values(), placement.context)
    mark = fingerprint(joined(top, *placement.outlets.values()))
    if before and before["mark"] == mark and not draft.has_rewritten:
        return {"mark": mark, "since": min(n, before["since"])}
    return {"mark": mark, "since": n}


def _has_varying_top(outcome: Outcome, placement: Placement) -> bool:
    if placement.outlets or placement.context:
        return True
    return (
        not placement._in_chat.by_message
        and not outcome.admitted.keys() <= outcome.catalog.plain_constants
    )


def _lasting_top(outcome: Outcome, sent: Sent) -> list[CompiledEntry]:
    """The first turn's plain constants. To add or cut one later would cost the whole cache."""
    catalog = outcome.catalog
    ids = [a.entry.id for a in outcome.by_order] if sent.top is None else sent.top
    entries = (catalog[entry_id] for entry_id in ids if entry_id in catalog.plain_constants)
    return [entry for entry in entries if not first_shut(entry.gates, outcome.situation)]


def _with_top(outcome: Outcome, top: list[CompiledEntry], context: str, **lore: Any) -> Placement:
    slots: dict[Position, str] = {}
    for entry in top:
        position, text = entry.fields.position, entry.preview(outcome.situation.scene).text
        slots[position] = joined(slots.get(position, ""), encodable(text))
    in_chat = InChat(by_message=True, **lore)
    return Placement(slots=slots, outlets=outcome.outlets, context=context, _in_chat=in_chat)


def _due(outcome: Outcome, top: list[CompiledEntry]) -> Iterator[Due]:
    """The lore that goes with a user's message, in the order of its positions. The note is last."""
    at_top = {entry.id for entry in top}
    for admitted in in_prompt_order(outcome):
        entry, position = admitted.entry, admitted.entry.fields.position
        if admitted.content and entry.id not in at_top and position is not Position.OUTLET:
            piece = Piece(id=entry.id, text=admitted.content, tokens=admitted.tokens)
            yield Due(piece, bool(entry.always_on) and position in _NEAR_THE_END)
    if note := outcome.note:
        yield Due(Piece(id=_NOTE, text=note, tokens=outcome.catalog.cost(note)), stays_near=True)
