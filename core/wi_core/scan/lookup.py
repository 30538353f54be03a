"""Looking entries up by a query, for an application or for a model's tool."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.index.gates import Characters, Gate, Situation, World, first_shut
from wi_core.model.chance import NoChance
from wi_core.model.conditions.syntax import ConditionError
from wi_core.model.entry import Entry
from wi_core.model.enums import Reason
from wi_core.model.macros.expand import Macros
from wi_core.model.macros.syntax import MacroError
from wi_core.model.message import Message
from wi_core.scan.facts import Withholding
from wi_core.scan.outcome import Outcome
from wi_core.scan.scores import ASKED_FOR, Topic
from wi_core.scan.search import ScanText
from wi_core.scene import Scene
from wi_core.text.allowance import Allowance
from wi_core.text.strings import encodable


@dataclass(frozen=True, slots=True, kw_only=True)
class SearchHit:
    """An entry that `Engine.search` found. `content` has its macros expanded."""

    id: str
    entry: Entry
    content: str
    score: float


class Asker:
    """Who asks, which decides what may be found. This one is the application itself.

    It has no chat, so timers and secondary keys do not apply to it.
    """

    knows_titles = True  # A model could guess a secret's title, so it has to say a key.

    def __init__(self, catalog: Catalog, query: str, scene: Scene) -> None:
        self.catalog, self.query = catalog, query
        self.now = Situation(scene, "normal", 0, 0, {}, scene.variables)
        self.named, self._said = self._text_of(query), self._text_of(query)

    def content_of(self, entry: CompiledEntry) -> str:
        """Its text with the macros run, or nothing if it may not be shown."""
        if not (entry.probability and self._is_past_gates(entry) and self._agrees(entry)):
            return ""
        if not entry.has_macros:
            return entry.content
        said = partial(self._said.has_said, entry)
        try:
            return encodable(self._macros().expand(entry.content, entry.id, said=said).text)
        except (MacroError, ConditionError):
            return ""

    def _is_past_gates(self, entry: CompiledEntry) -> bool:
        gates = (gate for gate in entry.gates if gate.reason not in (Reason.DELAY, Reason.COOLDOWN))
        return not first_shut(tuple(gates), self.now)

    def _agrees(self, entry: CompiledEntry) -> bool:
        when = entry.when
        found = self._said.found(when.said.values(), entry) if when else {}
        return not (when and when.is_shut(World(self.now.variables, found)))

    def _macros(self) -> Macros:
        is_strict = self.catalog.dialect.reads_conditions_strictly
        return Macros(self.now.scene, NoChance(), self.now.variables, is_strict=is_strict)

    def _text_of(self, query: str) -> ScanText:
        macros = Macros(self.now.scene, NoChance())
        resolve = partial(self.catalog.resolve, macros=macros)
        text = ScanText(self.catalog, Scene(), resolve, Allowance())
        text.add_messages([Message(query)])
        text.show(1)
        return text


class ModelInChat(Asker):
    """A model that asks during a turn. It is held to every rule that the turn's scan was."""

    knows_titles = False

    def __init__(self, catalog: Catalog, query: str, scene: Scene, turn: Outcome) -> None:
        super().__init__(catalog, query, scene)
        variables = {**scene.variables, **turn.situation.variables}
        self.now = turn.situation._replace(scene=scene, variables=variables)
        self._said.add_messages(turn.shown.messages)
        self._said.add_scene(turn.shown.scan_texts)
        self._said.show(1 + max(catalog.settings.scan_depth, catalog.look_back))

    def _is_past_gates(self, entry: CompiledEntry) -> bool:
        return not first_shut(entry.gates, self.now)

    def _agrees(self, entry: CompiledEntry) -> bool:
        is_shut = (gate.is_shut(self._said.found(gate.keys, entry)) for gate in entry.key_gates)
        return super()._agrees(entry) and not any(is_shut)


class ModelInTheDark(Asker):
    """A model whose chat we cannot see. Whatever depends on that chat is withheld from it."""

    knows_titles = False

    def __init__(self, catalog: Catalog, query: str, scene: Scene) -> None:
        super().__init__(catalog, query, scene)
        self.now = self.now._replace(variables=_Known(scene.variables))

    def _is_past_gates(self, entry: CompiledEntry) -> bool:
        return super()._is_past_gates(entry) and not any(map(self._cannot_tell, entry.gates))

    def _cannot_tell(self, gate: Gate[Situation]) -> bool:
        if isinstance(gate, Characters):
            scene = self.now.scene
            return not (scene.char or (scene.tags and not gate.rule.names))
        return gate.reason is Reason.DELAY

    def _agrees(self, entry: CompiledEntry) -> bool:
        """The chat may have said any key that the query does not."""
        for gate in entry.key_gates:
            if gate.is_shut(self._said.found(gate.keys, entry)) or gate.is_shut_by(*gate.keys):
                return False
        all_said = World(self.now.variables, dict.fromkeys(entry.all_keys, True))
        return super()._agrees(entry) and not (entry.when and entry.when.is_shut(all_said))


class _Known(dict[str, Any]):
    """A variable that the scene lacks may still be set in the chat, so it is not simply unset."""

    def get(self, name: str, default: Any = None) -> Any:
        if name not in self:
            raise ConditionError(f"{name} is not known")
        return self[name]


def look_up(asker: Asker, k: int) -> list[SearchHit]:
    return list(islice(_hits(asker, _scores(asker)), k))


def facts_beside(asker: Asker, hits: Sequence[SearchHit], k: int) -> list[SearchHit]:
    """A journal's `k` best facts. Those that amend the entries which were found come first."""
    catalog = asker.catalog
    if not (journal := catalog.journal):
        return []
    withholding = Withholding(catalog, asker.now, {hit.id for hit in hits})

    def why_withheld(name: str) -> str:
        return withholding(name) or ("" if asker.content_of(catalog[name]) else "is not shown")

    own = Asker(journal, asker.query, asker.now.scene)
    own.now = own.now._replace(why_withheld=why_withheld)
    amending = {fact: hit.score for hit in hits for fact in journal.amending(catalog[hit.id])}
    others = {fact: score for fact, score in _scores(own).items() if fact not in amending}
    return list(islice(chain(_hits(own, amending), _hits(own, others)), max(k, len(amending))))


def _hits(asker: Asker, scores: Mapping[CompiledEntry, float]) -> Iterator[SearchHit]:
    for entry in sorted(scores, key=lambda entry: (-scores[entry], entry.rank)):
        if (content := asker.content_of(entry)).strip():
            yield SearchHit(id=entry.id, entry=entry.written, content=content, score=scores[entry])


def _scores(asker: Asker) -> dict[CompiledEntry, float]:
    """The scores of a scan with the query as its only message, in which a title is a key too."""
    catalog, query, text = asker.catalog, asker.query, asker.named
    topic = Topic(catalog, [query], effort=math.inf)

    def is_secret(entry: CompiledEntry) -> bool:
        return entry.fields.exact or entry in catalog.passwords

    scores = {entry: topic.wording(entry) for entry in topic.nearest() if not is_secret(entry)}
    passage = text.messages[0].passage
    titled = {
        e for part in catalog.parts for _, named in part.titles.search(passage) for e in named
    }
    for entry in titled:
        if asker.knows_titles or not is_secret(entry):
            scores[entry] = topic.score(entry) + ASKED_FOR * topic.leads(entry)
    for entry in text.take_sighted().union(*(part.with_scene_keys() for part in catalog.parts)):
        if matches := text.matches(entry):
            scores[entry] = topic.score(entry, matches[0])
    for entry in titled & scores.keys():  # Titles may differ in nothing but their case.
        title = entry.fields.comment
        scores[entry] += ASKED_FOR * ((title.casefold() == query.casefold()) + (title == query))
    return scores
