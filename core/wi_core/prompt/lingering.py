"""The append layout's bookkeeping: which lore is in the prompt already, and which is to be sent."""

from collections.abc import Sequence
from typing import NamedTuple

from wi_core.chat.sent import Sent
from wi_core.chat.state import Block, Piece
from wi_core.index.catalog import Catalog

REPEAT_AFTER = 10  # messages, for guidance that is meant to stand near the end


class Due(NamedTuple):
    """A piece that this turn's prompt must have."""

    piece: Piece
    stays_near: bool


class Appended(NamedTuple):
    blocks: list[Block]
    needed: set[tuple[int, str]]  # the copy of each due piece that counts, by block and id
    has_cut: bool


def append(catalog: Catalog, sent: Sent, due: Sequence[Due]) -> Appended:
    n, mark = sent.anchor
    current = _current_copies(catalog, sent.blocks)
    needed, fresh = set(), []
    for piece, stays_near in due:
        where, text = current.get(piece["id"], (n, None))
        if text != piece["text"] or (stays_near and n - where >= REPEAT_AFTER):
            where = n
            fresh.append(piece)
        needed.add((where, piece["id"]))
    blocks = _with_pieces(sent.blocks, Block(n=n, mark=mark, pieces=fresh))
    if _tokens(blocks) <= linger_cap(catalog):
        return Appended(blocks, needed, has_cut=False)
    kept = _only(needed, blocks)
    return Appended(kept, needed, has_cut=kept != blocks)


def linger_cap(catalog: Catalog) -> int:
    cap = catalog.settings.linger_cap
    return 3 * catalog.budget if cap is None else cap


def _current_copies(catalog: Catalog, blocks: Sequence[Block]) -> dict[str, tuple[int, str]]:
    """The newest copy of each piece, unless another member of its group has come since."""
    copies: dict[str, tuple[int, str]] = {}
    holders: dict[str, str] = {}
    for block in blocks:
        for piece in block["pieces"]:
            entry = catalog.get(piece["id"])
            for group in entry.groups if entry else ():
                copies.pop(holders.get(group, piece["id"]), None)
                holders[group] = piece["id"]
            copies[piece["id"]] = block["n"], piece["text"]
    return copies


def _with_pieces(blocks: list[Block], new: Block) -> list[Block]:
    """A reply that is being continued has its user's message, and that one's lore, behind it."""
    if not new["pieces"]:
        return blocks
    if not blocks or blocks[-1]["n"] != new["n"]:
        return [*blocks, new]
    ids = {piece["id"] for piece in new["pieces"]}
    earlier = [piece for piece in blocks[-1]["pieces"] if piece["id"] not in ids]
    return [*blocks[:-1], {**new, "pieces": earlier + new["pieces"]}]


def _only(needed: set[tuple[int, str]], blocks: list[Block]) -> list[Block]:
    thinned: list[Block] = [
        {**block, "pieces": [p for p in block["pieces"] if (block["n"], p["id"]) in needed]}
        for block in blocks
    ]
    return [block for block in thinned if block["pieces"]]


def _tokens(blocks: list[Block]) -> int:
    return sum(piece["tokens"] for block in blocks for piece in block["pieces"])
