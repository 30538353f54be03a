"""One scan while it runs: its texts, its passes and what it has decided so far.

The caller's `Request` says who is talking and which entries need no key. In each pass the scan
asks for the candidates, plays them through the budget, and shows the next pass what they feed.
"""

import ast
from collections.abc import Iterable, Mapping

from wi_core.chat.moment import Moment
from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry, sets_variables
from wi_core.index.gates import Situation, World, first_shut
from wi_core.model.chance import NoChance
from wi_core.model.enums import Reason
from wi_core.model.macros.branches import unrun_code
from wi_core.model.macros.expand import Macros
from wi_core.model.macros.syntax import MacroError, needs_expanding
from wi_core.scan.admission import Admission, has_text
from wi_core.scan.candidates import Screening
from wi_core.scan.groups import Contest, Succession
from wi_core.scan.outcome import Candidate, Ledger
from wi_core.scan.passes import DEEPENING, Passes, Stage
from wi_core.scan.request import Request
from wi_core.scan.search import Feed, ScanText
from wi_core.scene import note_of
from wi_core.text.allowance import Allowance
from wi_core.text.keys import MacroKey, PlainKey
from wi_core.text.strings import encodable

# An entry that is held back is looked at again in every pass. Thousands of such entries and
# thousands of passes, which only a contrived book has, would take minutes.
MAX_REPEATED_LOOKS = 200_000


class MacroKeys(dict[MacroKey, PlainKey | None]):
    """What each key with macros was when it was last tried."""

    def __init__(self, catalog: Catalog, macros: Macros) -> None:
        self._catalog, self._macros = catalog, macros

    def resolve(self, key: MacroKey) -> PlainKey | None:
        plain = self[key] = self._catalog.resolve(key, self._macros)
        return plain


class Scan:
    def __init__(
        self, catalog: Catalog, moment: Moment, given: Request, *, stops_at_overflow: bool
    ) -> None:
        self.catalog, self.moment, self.given = catalog, moment, given
        clock, timers = moment.clock, moment.timers
        kept = moment.variables["now"] | moment.already_set() if moment.variables else {}
        variables = {name: v for name, v in kept.items() if v is not None}
        variables |= given.scene.variables
        self.situation = Situation(
            given.scene,
            moment.trigger,
            clock.n,
            clock.replies,
            timers.cooling,
            variables,
            given.why_withheld,
        )
        # A hit that a rule refuses must not use up another's place.
        self.hits = list(filter(self._is_open, given.similar)) if given.similar else []
        is_random = catalog.settings.randomness
        self.chance = given.chance(moment.seed, clock.n, given.rng) if is_random else NoChance()
        is_strict = catalog.dialect.reads_conditions_strictly
        self.macros = Macros(given.scene, self.chance, variables, is_strict=is_strict)
        self.ledger = Ledger()
        self.macro_keys = MacroKeys(catalog, self.macros)
        allowance = Allowance(moment.paused_keys)
        self.text = ScanText(catalog, given.scene, self.macro_keys.resolve, allowance)
        self.passes = Passes(catalog, clock.seen["messages"])
        self.screening = Screening(self, self._keyless())
        has_heirs = catalog.lasting_groups
        self.succession = Succession(moment.held, clock.n, self.text) if has_heirs else None
        self.contest = Contest(self)
        is_by_scene = catalog.has_scene_constants
        self.budget = catalog.budget_in(given.scene) if is_by_scene else catalog.budget
        self.admission = Admission(self, stops_at_overflow=stops_at_overflow)
        self.scan_texts = self._scan_texts()
        self.feeds: list[Feed] = []
        self._feeds_read = 0  # The last pass's feed is searched only if another pass follows.
        self._has_news = False
        self.text.add_messages(moment.history.newest(catalog.deepest_scan))
        self.text.add_scene(self.scan_texts)
        self._show_texts()

    def candidates(self) -> list[Candidate]:
        """Those of the current pass, in scan order."""
        return self.screening.candidates(self.passes.current.recursion)

    def play(self, queue: Iterable[Candidate]) -> None:
        """Takes the current pass's candidates through the roll and the budget."""
        before = self.admission.news
        for candidate in filter(self._is_sure, queue) if self.given.is_replayed else queue:
            self.admission.consider(candidate)
        if (feed := self.admission.end_pass()) and has_text(feed):
            self.feeds.append(feed)
        has_grown = self.admission.news > before
        self._has_news = has_grown if self.catalog.dialect.any_activation_recurses else bool(feed)

    def next_pass(self) -> bool:
        """Begins the pass that is due, if any is."""
        if self.screening.looks > self.catalog.size + MAX_REPEATED_LOOKS:
            passes = len(self.passes.so_far)
            self.ledger.warnings.append(f"the scan was cut off after {passes:,} passes")
            return False
        is_due = self.passes.advance(
            has_news=self._has_news,
            has_feed=bool(self.feeds),
            is_full=self.admission.is_full,
            active=len(self.ledger.admitted),
        )
        if is_due:
            self._show_texts()
        return is_due

    def extra_pass(self, stage: Stage) -> None:
        self.passes.enter(stage)
        self._show_texts()

    def note(self, outlets: Mapping[str, str]) -> str:
        """The Author's Note, with its macros expanded."""
        if not (note := note_of(self.given.scene)):
            return ""
        text = note.text
        try:
            if self.catalog.dialect.reads_conditions_strictly and (code := unrun_code(text)):
                raise MacroError(f"it has {code}, which cannot be run")
            if needs_expanding(text):
                text = self.macros.expand(text, "the Author's Note", outlets).text
        except MacroError as error:
            self.ledger.warnings.append(f"the Author's Note was left out: {error}")
            return ""
        return encodable(text)

    def _is_open(self, entry: CompiledEntry) -> bool:
        when, world = entry.when, World(self.situation.variables, {})
        is_false = when and not when.said and when.is_shut(world)
        return not (is_false or first_shut(entry.gates, self.situation))

    def _is_sure(self, candidate: Candidate) -> bool:
        """An earlier turn is played in today's scene, which may not have been its own.

        So whatever the scene let in, or was triggered by that, must not be used up by such a turn.
        """
        if not (candidate.entry.fields.cooldown or sets_variables(candidate.entry)):
            return True
        while not self._rests_on_the_scene(candidate.entry):
            source = candidate.match[1] if candidate.match else None
            if not (source and (cause := self.ledger.admitted.get(str(source.place)))):
                return True
            candidate = cause._cause
        return False

    def _rests_on_the_scene(self, entry: CompiledEntry) -> bool:
        nodes = ast.walk(entry.when.tree) if entry.when else ()
        names = (node.id for node in nodes if isinstance(node, ast.Name))
        is_filtered = self.given.char_varies and entry.fields.character_filter
        return bool(is_filtered) or any(name in self.given.scene.variables for name in names)

    def _keyless(self) -> dict[CompiledEntry, Reason]:
        """Of several reasons, the later one here is given."""
        catalog, given = self.catalog, self.given
        keyless = {catalog[entry_id]: Reason.STICKY for entry_id in self.moment.timers.sticky}
        keyless |= catalog.always_on
        keyless |= dict.fromkeys(given.amending, Reason.AMENDS)
        if given.similar or given.forced:
            forced_hits = catalog.settings.max_similar * catalog.dialect.similar_are_forced
            asked = dict.fromkeys(self.hits[:forced_hits], Reason.SIMILAR)
            asked |= dict.fromkeys(given.forced, Reason.FORCED)
            keyless |= {e: why for e, why in asked.items() if e.always_on is not Reason.DECORATOR}
        return keyless

    def _scan_texts(self) -> tuple[str, ...]:
        note = note_of(self.given.scene)
        scanned_note = self.note({}) if note and note.scan else ""
        return (*filter(None, [scanned_note]), *self.given.scene.scan_texts, *self.given.retrieved)

    def _show_texts(self) -> None:
        text, current = self.text, self.passes.current
        if (missing := current.depth - len(text.messages)) > 0:
            text.add_messages(self.moment.history.newest(missing, skip=len(text.messages)))
        if self._feeds_read < len(self.feeds):
            text.add_feed(self.feeds[-1])
            self._feeds_read += 1
        text.show(current.depth, feeds=current.stage is not DEEPENING)
