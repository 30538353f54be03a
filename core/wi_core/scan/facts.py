"""Choosing a journal's facts. They have a scan of their own, by relevance, after the books' scan.

So whatever the journal holds, the same entries fire. The facts that amend those entries come first.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

from wi_core.chat.moment import Moment
from wi_core.chat.timers import Timers
from wi_core.index.catalog import Catalog, FactCatalog
from wi_core.index.compiled import CompiledEntry, is_password
from wi_core.index.gates import Situation, World, first_shut
from wi_core.model.chance import NoChance
from wi_core.model.macros.expand import Macros
from wi_core.model.macros.syntax import VARYING_MACROS, uses_any
from wi_core.scan.outcome import Outcome
from wi_core.scan.request import Request
from wi_core.scan.run import run_scan
from wi_core.scan.search import ScanText
from wi_core.text.allowance import Allowance

_HEADING = "Established in this chat, and newer than any lore or old message that differs:"


def block_of(lines: Collection[str]) -> str:
    return "\n".join(["<journal>", _HEADING, *lines, "</journal>"]) if lines else ""


def active_facts(outcome: Outcome) -> str:
    """As a prompt has them, the newest last."""
    facts = outcome.facts.by_order if outcome.facts else ()
    return block_of([each._compiled.as_sent(each.content) for each in facts])


@dataclass(frozen=True, slots=True)
class Withholding:
    """Why an entry is withheld from a turn. One that is only not called for is not withheld."""

    catalog: Catalog
    now: Situation
    active: Collection[str]
    scan: Outcome | None = None  # Without its texts, secondary keys cannot be tried.

    def __call__(self, name: str) -> str:
        if (entry := self.catalog.get(name)) is None or entry.fact:
            return "is in none of the books"
        if entry.id in self.active:
            return ""
        fields, when = entry.fields, entry.when
        is_false = when and (when.said or when.is_shut(World(self.now.variables, {})))
        if is_false or first_shut(entry.gates, self.now) or self._lacks_its_keys(entry):
            return "a rule keeps out"
        is_secret = fields.exact or is_password(entry, self.catalog.matching)
        is_drawn = entry.groups or entry.probability < 100
        # Its macros may hide all of its text, by a variable or for good.
        is_veiled = entry.has_macros and (
            uses_any(VARYING_MACROS, entry.content)
            or not entry.preview(self.now.scene).text.strip()
        )
        if is_secret or is_drawn or is_veiled or fields.delay_until_recursion:
            return "is not active, and may be shown only when it is"
        return ""

    def _lacks_its_keys(self, entry: CompiledEntry) -> bool:
        if not (entry.key_gates and self.scan):
            return bool(entry.key_gates)
        scene, shown = self.now.scene, self.scan.shown
        resolve = partial(
            self.catalog.resolve, macros=Macros(scene, NoChance(), self.now.variables)
        )
        text = ScanText(self.catalog, scene, resolve, Allowance())
        text.add_messages(shown.messages)
        text.add_scene(shown.scan_texts)
        for feed in shown.feeds:
            text.add_feed(feed)
        text.show(self.scan.passes[-1].depth)
        return any(gate.is_shut(text.found(gate.keys, entry)) for gate in entry.key_gates)


def scan_with_facts(
    catalog: Catalog, journal: FactCatalog, moment: Moment, given: Request
) -> Outcome:
    def request(*, for_facts: bool) -> Request:
        forced = tuple(each for each in given.forced if bool(each.fact) == for_facts)
        similar = tuple(each for each in given.similar if bool(each.fact) == for_facts)
        return given._replace(forced=forced, similar=similar)

    outcome = run_scan(catalog, moment, request(for_facts=False))
    active = {name: a._compiled for name, a in outcome.admitted.items() if a.content.strip()}
    asked = request(for_facts=True)._replace(
        amending=tuple(fact for entry in active.values() for fact in journal.amending(entry)),
        why_withheld=Withholding(catalog, outcome.situation, active, outcome),
        warnings=(),
    )
    timeless = moment._replace(
        timers=Timers(journal, None, moment.clock.n), variables=None, held={}
    )
    facts = run_scan(journal, timeless, asked)
    return outcome._replace(admitted={**outcome.admitted, **facts.admitted}, facts=facts)


def is_outdated(outcome: Outcome, text: str) -> bool:
    """Whether an old message says what a fact has replaced, and that fact is not in the prompt."""
    facts = journal.replacing(text) if (journal := outcome.catalog.journal) else ()
    return any(fact.id not in outcome.admitted for fact in facts)
