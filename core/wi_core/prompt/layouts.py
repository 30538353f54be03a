"""The three layouts, which decide where a turn's lore goes.

A provider reuses its work on a prompt's opening, up to the first token that differs.

- `Positions` puts each entry where its author said. Lore near the top changes on most turns, so
  the whole chat is read again.
- `Tail` keeps only the unchanging constants at the top, and sends the rest with the user's newest
  message. It is gone from there on the next turn.
- `Append` leaves lore with the message at which it fired, so that each prompt extends the last.

A journal's facts may be replaced at any time, so they never linger.

A turn is laid out once, here, and whatever reports on the prompt reads that one result.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from wi_core.chat.history import History
from wi_core.chat.moment import Moment
from wi_core.chat.state import Block, Lingering, Unchanged
from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry, is_plain_fact
from wi_core.index.gates import first_shut
from wi_core.model.enums import Position, Reason
from wi_core.prompt.documents import best_document_first, not_yet_sent
from wi_core.prompt.placement import (
    Attachment,
    Placement,
    by_position,
    in_prompt_order,
    is_question,
    placed_note,
)
from wi_core.scan.facts import active_facts
from wi_core.scan.outcome import Activation, Candidate, Outcome
from wi_core.scan.request import Request
from wi_core.text.strings import encodable, fingerprint, joined

REPEAT_AFTER = 10  # messages, for guidance that is meant to stand near the end of the chat
_NOTE = ""  # the Author's Note's id, which no entry can have
_NEAR_THE_END = (Position.AT_DEPTH, Position.AN_TOP, Position.AN_BOTTOM)


class Piece(NamedTuple):
    """The text of one entry, or of the Author's Note."""

    id: str
    text: str
    sent: str  # with a passage's tags
    tokens: int
    is_tied: bool = False  # to a cause that may not linger


class _Sent(NamedTuple):
    """One of the user's messages, as a `Block` of the state names it, with the lore that it has."""

    n: int
    mark: int
    at: int
    pieces: list[Piece]


class Past(NamedTuple):
    """What a layout needs of the chat and its last state. It holds none of the caller's lists."""

    unchanged: Unchanged | None
    trimmed: int  # chat messages that will not be sent
    documents: tuple[str, ...]
    is_chained: bool
    lingering: Lingering | None = None  # only the blocks whose messages are still in the chat
    newest: _Sent = _Sent(0, 0, 0, [])


class Layout:
    needs_state = False

    def room(self, catalog: Catalog) -> int:
        """The most tokens that its lore can take."""
        return catalog.budget

    def lay_out(self, outcome: Outcome, moment: Moment, request: Request) -> Placement:
        sent = outcome.state["seen"]["messages"] if request.window is None else request.window
        unchanged = moment.before.get("steady") if moment.before else None
        past = Past(unchanged, outcome.situation.n - sent, request.documents, request.is_chained)
        return self.place(self._with_lingering(past, outcome, moment, request), outcome)

    def place(self, past: Past, outcome: Outcome) -> Placement:
        raise NotImplementedError

    def _with_lingering(self, past: Past, outcome: Outcome, now: Moment, given: Request) -> Past:
        return past

    def _placement(
        self,
        past: Past,
        outcome: Outcome,
        slots: dict[Position, str],
        passages: str,
        *,
        will_move: bool,
        has_rewritten: bool = False,
        lingering: Lingering | None = None,
        **in_chat: Any,
    ) -> Placement:
        """`will_move` says that some lore will stand elsewhere, or be gone, in the next prompt.

        The state notes since when all that stands ahead of the newest message has been the same.
        """
        since = n = outcome.situation.n
        if passages:
            slots[Position.BEFORE] = joined(slots.get(Position.BEFORE, ""), passages)
        unsent = [text for each in past.documents if (text := not_yet_sent(each, outcome))]
        context = "\n\n".join(unsent)
        top = str(n) if will_move else joined(*slots.values(), context)
        trimmed = str(past.trimmed) if past.trimmed > 0 else ""
        mark = fingerprint(joined(top, *outcome.outlets.values(), trimmed))
        if past.unchanged and past.unchanged["mark"] == mark and not has_rewritten:
            since = min(n, past.unchanged["since"])
        state = {**outcome.state, "steady": {"mark": mark, "since": since}}
        return Placement(
            slots=slots,
            outlets=outcome.outlets,
            context=context,
            _passages=passages,
            _unchanged_for=n - since,
            _is_chained=past.is_chained,
            _state=state | {"lingering": lingering} if lingering else state,
            _outcome=outcome,
            _again=partial(self.place, past),
            **in_chat,
        )


class Positions(Layout):
    def place(self, past: Past, outcome: Outcome) -> Placement:
        authored = [each for each in outcome.by_order if not each._compiled.source]
        slots, at_depth = by_position(authored)
        passages = ""
        if len(authored) < len(outcome.by_order):
            passages = _text_of(map(_active_piece, best_document_first(outcome.admitted.values())))
        if outcome.facts:
            passages = joined(passages, active_facts(outcome))
        has_note = outcome.note or Position.AN_TOP in slots or Position.AN_BOTTOM in slots
        will_move, note = bool(at_depth or has_note), placed_note(outcome)
        return self._placement(
            past, outcome, slots, passages, will_move=will_move, _at_depth=at_depth, _note=note
        )


class Tail(Layout):
    def place(self, past: Past, outcome: Outcome) -> Placement:
        top = _constants(outcome, (fired.id for fired in outcome.by_order))
        text = joined(_text_of(_active(outcome, top)), active_facts(outcome))
        return self._placement(
            past,
            outcome,
            *_slots(top),
            will_move=bool(text or past.documents),
            _by_message=True,
            _fleeting=text,
            _room_to_vary=outcome.budget + (outcome.facts.budget if outcome.facts else 0),
        )


class Append(Layout):
    """What may linger is a plain fact, which is still true after the talk has moved on.

    An entry that a rule governs stays only while it is active, and so does one that such an entry
    or the scene brought. The state has no text, so each turn takes it from the books that are
    present. A piece whose entry is gone, is refused or has changed is dropped, although that costs
    a cache miss.
    """

    needs_state = True

    def room(self, catalog: Catalog) -> int:
        return max(catalog.budget, self._cap(catalog, catalog.budget))

    def _with_lingering(self, past: Past, outcome: Outcome, now: Moment, given: Request) -> Past:
        if before := now.before.get("lingering") if now.before else None:
            blocks = _still_in_chat(before["blocks"], now.history, given.window, outcome)
            before = {**before, "blocks": list(blocks)}
        return past._replace(lingering=before, newest=_question(now.history, outcome.situation.n))

    def place(self, past: Past, outcome: Outcome) -> Placement:
        n, before, newest = outcome.situation.n, past.lingering, past.newest._replace(pieces=[])
        # The top is settled on the first turn, since to change it later costs the whole cache.
        began, top_ids = n, [fired.id for fired in outcome.by_order]
        if before and n > before["began"]:
            began, top_ids = before["began"], before["top"]
        top = _constants(outcome, top_ids)
        active = {piece.id: piece for piece in _active(outcome, top)}
        earlier = before["blocks"] if before else []
        sent = [_still_true(block, outcome, active, top) for block in earlier]
        fleeting = self._send_what_is_new(sent, newest, active, outcome)
        fleeting = joined(fleeting, active_facts(outcome))
        cap = self._cap(outcome.catalog, outcome.budget)
        if sum(piece.tokens for piece in _all_pieces(top, sent)) > cap:
            sent = _only_active(sent, active)
        sent = [message for message in sent if message.pieces]
        blocks = [_block(message) for message in sent]
        shown = {piece.id: piece for piece in _all_pieces(top, sent)}.values()
        inactive = (piece for piece in shown if piece.id and piece.id not in outcome.admitted)
        return self._placement(
            past,
            outcome,
            *_slots(top),
            will_move=bool(fleeting or past.documents),
            has_rewritten=earlier != [b for b in blocks if not newest.n == b["n"] == n],
            lingering={"began": began, "top": [entry.id for entry in top], "blocks": blocks},
            _by_message=True,
            _attachments=_attachments(sent, newest, active),
            _fleeting=fleeting,
            _room_to_vary=outcome.facts.budget if outcome.facts else 0,
            _lingering=[_lingering(piece, outcome) for piece in inactive],
        )

    def _send_what_is_new(
        self, sent: list[_Sent], newest: _Sent, active: dict[str, Piece], outcome: Outcome
    ) -> str:
        """Adds it to the newest message. Gives the text that is for this call alone."""
        if not sent or sent[-1].n != newest.n:  # A continued reply's question has lore already.
            sent.append(newest)
        last_sent = {piece.id: message.n for message in sent for piece in message.pieces}
        fleeting: list[Piece] = []
        for piece in active.values():
            admitted = outcome.admitted.get(piece.id)
            entry = admitted._compiled if admitted else None
            is_guidance = not entry or (entry.always_on and entry.fields.position in _NEAR_THE_END)
            age = newest.n - last_sent.get(piece.id, 0)
            if piece.id in last_sent and not (is_guidance and age >= REPEAT_AFTER):
                continue
            is_forced = admitted and admitted.reason is Reason.FORCED
            piece = piece._replace(is_tied=_is_tied(admitted, outcome))
            (fleeting if is_forced else sent[-1].pieces).append(piece)
        return _text_of(fleeting)

    def _cap(self, catalog: Catalog, budget: int) -> int:
        cap = catalog.settings.linger_cap
        return 3 * budget if cap is None else cap


LAYOUTS = {"positions": Positions(), "tail": Tail(), "append": Append()}


def layout_of(catalog: Catalog, *, is_chained: bool = False) -> Layout:
    """A chained model is sent only the newest message, and its provider keeps all earlier prompts.

    So its prompts can only grow, and no other place in them can be reached.
    """
    return LAYOUTS["append" if is_chained else catalog.settings.layout]


def _constants(outcome: Outcome, ids: Iterable[str]) -> dict[CompiledEntry, Piece]:
    """Those of these entries that can stand at the top: plain constants that no filter rejects."""
    catalog = outcome.catalog
    entries = (catalog[entry_id] for entry_id in ids if entry_id in catalog.plain_constants)
    return {
        entry: _piece(entry, outcome)
        for entry in entries
        if not (first_shut(entry.gates, outcome.situation) or _gave_way(entry, outcome))
    }


def _gave_way(entry: CompiledEntry, outcome: Outcome) -> bool:
    return entry.id in outcome.refusals and outcome.refusals[entry.id].gave_way


def _lingering(piece: Piece, outcome: Outcome) -> Activation:
    cause = Candidate(entry := outcome.catalog[piece.id], Reason.LINGERING)
    return Activation(entry, cause, piece.text, piece.tokens, entry.fields.depth)


def _piece(entry: CompiledEntry, outcome: Outcome) -> Piece:
    text = encodable(entry.preview(outcome.situation.scene).text)
    return Piece(entry.id, text, sent := entry.as_sent(text), outcome.catalog.cost(sent))


def _active_piece(fired: Activation) -> Piece:
    return Piece(fired.id, fired.content, fired._compiled.as_sent(fired.content), fired.tokens)


def _slots(top: dict[CompiledEntry, Piece]) -> tuple[dict[Position, str], str]:
    """The constants of each position, and those that are passages."""
    slots: dict[Position, str] = {}
    for entry, piece in top.items():
        if not entry.source:
            slots[entry.fields.position] = joined(slots.get(entry.fields.position, ""), piece.sent)
    return slots, _text_of(piece for entry, piece in top.items() if entry.source)


def _active(outcome: Outcome, top: dict[CompiledEntry, Piece]) -> Iterator[Piece]:
    """The lore that goes with a user's message, in the order of its positions. The note is last."""
    for admitted in in_prompt_order(outcome):
        entry = admitted._compiled
        is_elsewhere = entry in top or entry.fact or entry.fields.position is Position.OUTLET
        if admitted.content and not is_elsewhere:
            yield _active_piece(admitted)
    if outcome.note:
        yield Piece(_NOTE, outcome.note, outcome.note, outcome.catalog.cost(outcome.note))


def _all_pieces(top: dict[CompiledEntry, Piece], sent: list[_Sent]) -> list[Piece]:
    return [*top.values(), *(piece for message in sent for piece in message.pieces)]


def _text_of(pieces: Iterable[Piece]) -> str:
    return joined(*(piece.sent for piece in pieces))


def _question(history: History, n: int) -> _Sent:
    """The user's newest message. Number 0 is the top of a chat that has none."""
    age = history.age_of_question()
    if age is None or (at := history.place_of(age)) is None:
        return _Sent(0, 0, 0, [])
    return _Sent(max(1, n - age), fingerprint(history.at(at).text), at, [])


def _still_in_chat(
    blocks: list[Block], history: History, window: int | None, outcome: Outcome
) -> Iterator[Block]:
    """A retry, an edit or a rewind forgets the lore of its own message and of all later ones."""
    n = outcome.situation.n
    is_whole = n == outcome.state["seen"]["messages"]
    oldest = 0 if window is None else n - window

    def is_at(block: Block, at: int | None) -> bool:
        return at is not None and at < history.length and is_question(history.at(at), block["mark"])

    for block in blocks:
        if block["n"] >= n or (oldest > 0 and block["n"] <= oldest):
            continue
        # In a chat that only grows a message keeps its place, which spares us counting back to it.
        if is_whole and (block["n"] == 0 or is_at(block, block["at"])):
            yield block
        elif block["n"] and is_at(block, at := history.place_of(n - block["n"])):
            yield {**block, "at": at or 0}


def _still_true(
    block: Block, outcome: Outcome, active: dict[str, Piece], top: dict[CompiledEntry, Piece]
) -> _Sent:
    pieces = []
    for stored in block["pieces"]:
        piece, entry = active.get(stored["id"]), outcome.catalog.get(stored["id"])
        is_tied = stored.get("tied", False)
        if piece is None and entry and not (is_tied or entry in top):
            piece = _piece(entry, outcome) if _may_linger(entry, outcome) else None
        if piece and fingerprint(piece.text) == stored["checksum"]:
            pieces.append(piece._replace(is_tied=True) if is_tied else piece)
    return _Sent(block["n"], block["mark"], block["at"], pieces)


def _may_linger(entry: CompiledEntry, outcome: Outcome) -> bool:
    refusal = outcome.refusals.get(entry.id)
    is_refused = refusal and (refusal.reason is Reason.SECONDARY_KEYS or _gave_way(entry, outcome))
    journal = outcome.catalog.journal
    if is_refused or (journal and journal.amending(entry)):  # Alone, it would be out of date.
        return False
    return is_plain_fact(entry) and entry.fields.position is not Position.OUTLET


def _is_tied(admitted: Activation | None, outcome: Outcome) -> bool:
    """Whether it came by way of the scene or of an entry with rules, which another may not see."""
    while admitted and (match := admitted._cause.match):
        if (source := match[1]) is None or source.kind == "message":
            return source is None
        admitted = outcome.admitted.get(str(source.place)) if source.kind == "entry" else None
        if admitted is None or not is_plain_fact(admitted._compiled):
            return True
    return bool(admitted and admitted.reason is Reason.FORCED)


def _only_active(sent: list[_Sent], active: dict[str, Piece]) -> list[_Sent]:
    """The newest copy of each active piece."""
    newest = {piece.id: message.n for message in sent for piece in message.pieces}
    return [
        each._replace(pieces=[p for p in each.pieces if p.id in active and newest[p.id] == each.n])
        for each in sent
    ]


def _block(message: _Sent) -> Block:
    pieces: list[Any] = [
        {"id": p.id, "checksum": fingerprint(p.text), **({"tied": True} if p.is_tied else {})}
        for p in message.pieces
    ]
    return Block(n=message.n, mark=message.mark, at=message.at, pieces=pieces)


def _attachments(sent: list[_Sent], newest: _Sent, active: dict[str, Piece]) -> list[Attachment]:
    return [
        Attachment(
            back=newest.at - message.at if message.n else None,
            mark=None if message.n == newest.n else message.mark,
            text=_text_of(message.pieces),
            active=_text_of(needed.pieces),
        )
        for message, needed in zip(sent, _only_active(sent, active), strict=True)
    ]
