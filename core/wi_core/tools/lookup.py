"""Looking entries up by a query, outside any chat."""

import heapq
import math
from collections import Counter
from dataclasses import dataclass

from wi_core.chance import NoChance
from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.index.gates import Situation
from wi_core.index.when import World
from wi_core.macros.expand import Macros
from wi_core.matching.allowance import Allowance
from wi_core.model.entry import Entry
from wi_core.model.enums import Reason
from wi_core.model.message import Message
from wi_core.model.text import encodable
from wi_core.scan.search import ScanText
from wi_core.scene import Scene, values_of

# Each is more than all that follow can add up to.
_IS_TITLE, _NAMES_IT = 8, 2


@dataclass(frozen=True, slots=True, kw_only=True)
class SearchHit:
    """An entry that `Engine.search` found. `content` has its macros expanded."""

    id: str
    entry: Entry
    content: str
    score: float


def look_up(catalog: Catalog, query: str, k: int, scene: Scene) -> list[SearchHit]:
    macros = Macros(scene, NoChance())
    text = ScanText(catalog, Scene(), lambda key: catalog.resolve(key, macros), Allowance())
    text.add_messages([Message(query)])
    text.show(1)
    scores = Counter(_by_name(catalog, query, text))
    scores.update(_by_wording(catalog, query))
    now = Situation(scene, "normal", 0, 0, {}, values_of(scene))
    found = (entry for entry in scores if not _is_filtered(entry, now, text))
    return [
        SearchHit(
            id=entry.id,
            entry=entry.written,
            content=encodable(entry.preview(scene).text),
            score=scores[entry],
        )
        for entry in heapq.nsmallest(k, found, key=lambda entry: (-scores[entry], entry.rank))
    ]


def _by_name(catalog: Catalog, query: str, text: ScanText) -> dict[CompiledEntry, float]:
    """A name counts for more, the more of the query it makes up."""
    titles = (hit for part in catalog.parts for hit in part.titles.search(text.messages[0].passage))
    names = {entry: title.text for title, entries in titles for entry in entries}
    for entry in text.take_sighted().union(*(part.with_scene_keys() for part in catalog.parts)):
        keys = (key.text for key, _ in text.matches(entry))
        names[entry] = max([names.get(entry, ""), *keys], key=len)
    return {
        entry: _NAMES_IT + min(1, len(name) / len(query)) + _title_bonus(entry, query)
        for entry, name in names.items()
        if name
    }


def _title_bonus(entry: CompiledEntry, query: str) -> float:
    """Titles may differ in nothing but their case."""
    title = entry.fields.comment
    return _IS_TITLE * ((title.casefold() == query.casefold()) + (title == query))


def _by_wording(catalog: Catalog, query: str) -> dict[CompiledEntry, float]:
    terms = catalog.wording.query([(query, 1)])
    sharing = terms.nearest(effort=math.inf, most=None)
    return {entry: terms.overlap(entry)[0] for entry in sharing if not entry.fields.exact}


def _is_filtered(entry: CompiledEntry, now: Situation, text: ScanText) -> bool:
    """There is no chat, so timers do not apply, and the query is all that was said."""
    if (when := entry.when) and when.is_shut(
        World(now.variables, text.found(when.said.values(), entry))
    ):
        return True
    gates = (gate for gate in entry.gates if gate.reason not in (Reason.DELAY, Reason.COOLDOWN))
    return any(gate.is_shut(now) for gate in gates)
