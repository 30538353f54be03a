"""An entry made ready for scanning: its keys parsed, its decorators applied, its gates set up."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import compress, product
from operator import attrgetter
from string import ascii_lowercase
from typing import Any

from wi_core.index import gates
from wi_core.index.dialect import DIALECTS, Dialect
from wi_core.index.gates import (
    ENDLESS,
    AdditionalKeys,
    ExcludeKeys,
    Gate,
    KeyGate,
    Recursion,
    SecondaryKeys,
    Situation,
    When,
    when_of,
)
from wi_core.lorebook import Lorebook
from wi_core.model.decorators import Decorator, in_effect
from wi_core.model.entry import Entry, edited
from wi_core.model.enums import Position, Reason, Role
from wi_core.model.macros.branches import unrun_code
from wi_core.model.macros.expand import Expansion, preview
from wi_core.model.macros.syntax import (
    SETTING_MACROS,
    VARYING_MACROS,
    VOLATILE_MACROS,
    MacroLimitError,
    has_macros,
    macros_in,
    needs_expanding,
    parse,
    uses_any,
    without_macros,
)
from wi_core.model.metadata import FACT, JOURNAL, PASSAGE_OF, PLAIN_TEXT, metadata_of
from wi_core.model.spelling import as_flag
from wi_core.scene import Scene
from wi_core.settings import Settings
from wi_core.text.keys import (
    AsWritten,
    Key,
    LiteralKey,
    MacroKey,
    Matching,
    RefusedKey,
    RegexKey,
    plain_key,
)
from wi_core.text.strings import encodable, split_commas
from wi_core.text.tags import citation, cited, defused
from wi_core.text.terms import term_key

# In the order in which they join the scan text.
SCENE_FIELDS = {
    "persona": "match_persona_description",
    "description": "match_character_description",
    "personality": "match_character_personality",
    "depth_prompt": "match_character_depth_prompt",
    "scenario": "match_scenario",
    "creator_notes": "match_creator_notes",
}
_scene_flags = attrgetter(*SCENE_FIELDS.values())
_KEY_DECORATORS = {"exclude_keys": ExcludeKeys, "additional_keys": AdditionalKeys}
# In characters. A shorter text, such as "Yes" or a price, says something new under each heading.
_LEAST_REPEATED = 150
_ENDING = re.compile(r"(?:e?[sdn]|ing|ers?|i?ans?|ish)?(?![a-z])")
_NEW_FACT: dict[str, Any] = {"amends": None, "messages": None, "keys": [], "earlier": []}
_EXCLUDED, _FORBIDDEN = (gates.ExcludedFromRecursion(),), (gates.RecursionForbidden(),)


@dataclass(slots=True, eq=False)
class CompiledEntry:
    rank: float  # its place in the scan order
    id: str
    scope: str
    written: Entry
    fields: Entry  # with those that its decorators set
    content: str
    has_macros: bool
    hidden: str  # what recursion reads after its content
    keys: tuple[Key, ...]
    secondary_keys: tuple[Key, ...]
    scan_depth: int | None
    scene_fields: tuple[str, ...]
    always_on: Reason | None  # why it needs no key
    gates: tuple[Gate[Situation], ...]
    recursion_gates: tuple[Gate[Recursion], ...]  # A sticky entry is past these.
    key_gates: tuple[KeyGate, ...]
    when: When | None
    groups: tuple[str, ...]
    probability: float
    reverse_depth: int | None
    unrun_code: str | None  # what in it would choose a branch, but cannot be run
    is_plain_text: bool  # It is from a document, a note or a table, and nobody wrote rules for it.
    source: str | None  # what its tag says of it, unless somebody gave the entry a position
    fact: Mapping[str, Any] | None  # what a journal says of it, if it is a journal's
    only_links_trigger: bool
    passages: list["CompiledEntry"] | None  # all those of its note, itself among them
    repeats: list["CompiledEntry"] | None  # those with its text under any heading, and itself

    def feed(self, content: str) -> str:
        """What recursion reads of it, when this is its text."""
        return self.hidden if self.only_links_trigger else content + self.hidden

    def as_sent(self, content: str) -> str:
        """What a prompt has of it, and what the budget counts, when this is its text."""
        if self.fact:
            change = " (this corrects the lore)" if self.fact["amends"] else ""
            return defused(f"- {self.fields.comment}{change}: {content}")
        return cited(content, self.source) if self.source and content else content

    @property
    def label(self) -> str:
        return self.fields.comment or self.id

    def preview(self, scene: Scene) -> Expansion:
        """Its content outside any scan."""
        return (
            preview(self.content, scene) if self.has_macros else Expansion("", None, self.content)
        )

    @property
    def all_keys(self) -> tuple[Key, ...]:
        gated = (key for gate in self.key_gates for key in gate.keys)
        said = self.when.said.values() if self.when else ()
        return tuple(dict.fromkeys([*self.keys, *self.secondary_keys, *gated, *said]))


by_rank = attrgetter("rank")


def make_key(text: str, matching: Matching, case_sensitive: bool, whole_words: bool) -> Key:
    if not has_macros(text):
        return plain_key(text, matching, case_sensitive, whole_words)
    try:
        is_volatile = any(macro.name in VOLATILE_MACROS for macro in macros_in(parse(text)))
        return MacroKey(text, case_sensitive, whole_words, is_volatile)
    except MacroLimitError as error:
        return RefusedKey(text, str(error))


class _SharedKeys(dict[str, Key]):
    """Entries that share a key share its object, so the index reports it once."""

    def __init__(self, matching: Matching, case_sensitive: bool, whole_words: bool) -> None:
        self._style = matching, case_sensitive, whole_words

    def __missing__(self, text: str) -> Key:
        key = self[text] = make_key(text, *self._style)
        return key


class Compiler:
    def __init__(
        self, settings: Settings, dialect: Dialect, matching: Matching, *, is_guessing: bool
    ) -> None:
        """Stemming that only a plain-text book asked for leaves the other books' keys alone."""
        self._settings, self._dialect, self._term_matching = settings, dialect, matching
        if settings.stemming is None:
            matching = AsWritten(dialect.folding)
        self.for_authors = matching
        self._term = cache(partial(term_key, is_guessing=is_guessing))
        self._passages: dict[tuple[str, str], list[CompiledEntry]] = defaultdict(list)
        self._repeats: dict[tuple[str, int], list[CompiledEntry]] = defaultdict(list)
        self._keys_by_style = {
            style: _SharedKeys(matching, *style) for style in product([False, True], repeat=2)
        }

    def compile(self, rank: int, entry_id: str, book: Lorebook, written: Entry) -> CompiledEntry:
        decorators = self._decorators(written)
        values = {name: value.lower() for name, value in reversed(decorators)}  # The first wins.
        fields = edited(written, **_field_changes(written, values)) if values else written
        secondary_keys = self._keys(written.secondary_keys, written)
        flags = _scene_flags(written)
        from_oldest = None if "depth" in values else values.get("reverse_depth")
        code = _unrun_code(written)
        is_plain_text = asks_for_relevance(book, self._settings)
        fact = _NEW_FACT | written.extra.get(FACT, {}) if is_journal(book) else None
        amends = (gates.Amends(fact["amends"]),) if fact and fact["amends"] else ()
        note = written.extra.get(PASSAGE_OF) if written.extra else None
        passages = None if note is None else self._passages[book.name, str(note)]
        body = written.content.partition("\n")[2] if is_plain_text else ""
        repeats = self._repeats[book.name, hash(body)] if len(body) >= _LEAST_REPEATED else None
        entry = CompiledEntry(
            rank=rank,
            id=entry_id,
            scope=book.scope,
            written=written,
            fields=fields,
            content=encodable(written.content),
            has_macros=not written.literal and needs_expanding(written.content),
            hidden="\n".join(["", *written.hidden_keys]),
            keys=self._terms(written) if is_plain_text else self._keys(written.keys, written),
            secondary_keys=secondary_keys,
            scan_depth=fields.scan_depth,
            scene_fields=tuple(compress(SCENE_FIELDS, flags)) if any(flags) else (),
            always_on=_always_on(written, values),
            gates=(*self._gates(entry_id, fields, values, code), *amends),
            recursion_gates=self._recursion_gates(fields, book),
            key_gates=self._key_gates(fields, decorators, secondary_keys),
            when=when_of(written.when, partial(self._keys, entry=written))
            if written.when
            else None,
            groups=_groups(written.group),
            probability=written.probability if written.use_probability else 100,
            reverse_depth=None if from_oldest is None else int(from_oldest),
            unrun_code=code,
            is_plain_text=is_plain_text or bool(fact),
            fact=fact,
            source=_source(fields, entry_id) if is_plain_text else None,
            only_links_trigger=is_plain_text and self._settings.recursive is None,
            passages=passages,
            repeats=repeats,
        )
        for kin in (passages, repeats):
            if kin is not None:
                kin.append(entry)
        return entry

    def _terms(self, entry: Entry) -> tuple[Key, ...]:
        style = key_style(entry, self._settings)
        keys = zip(entry.keys, self._keys(entry.keys, entry), strict=True)
        return tuple(
            self._term(text, self._term_matching, *style) if isinstance(key, LiteralKey) else key
            for text, key in keys
        )

    def _decorators(self, entry: Entry) -> Sequence[Decorator]:
        lines = entry.decorators
        return list(in_effect(lines, self._dialect.decorators)) if lines else ()

    def _keys(self, texts: Iterable[str], entry: Entry) -> tuple[Key, ...]:
        if not texts:
            return ()
        style = key_style(entry, self._settings)
        if entry.literal:
            return tuple([self.for_authors.key(text, *style) for text in texts])
        return tuple(map(self._keys_by_style[style].__getitem__, texts))

    def _gates(
        self, entry_id: str, entry: Entry, values: dict[str, str], code: str | None
    ) -> Iterator[Gate[Any]]:
        if not entry.enabled:
            yield gates.Disabled()
        if code and self._dialect.reads_conditions_strictly:
            yield gates.UnrunCode(code)
        if entry.triggers:
            yield gates.Triggers(tuple(entry.triggers))
        if (rule := entry.character_filter) and (rule.names or rule.tags):
            yield gates.Characters(rule)
        if entry.delay:
            yield gates.Delay(entry.delay - (not self._dialect.delay_is_inclusive))
        if "activate_only_after" in values or "activate_only_every" in values:
            after, every = (
                values.get("activate_only_after", 0),
                values.get("activate_only_every", 1),
            )
            yield gates.Replies(int(after), int(every))
        if entry.cooldown:
            yield gates.Cooldown(entry_id)
        if "dont_activate" in values and "activate" not in values:
            yield gates.DontActivate()

    def _recursion_gates(self, entry: Entry, book: Lorebook) -> tuple[Gate[Recursion], ...]:
        is_excluded = entry.exclude_recursion and self._settings.recursive is not False
        excluded = _EXCLUDED if is_excluded else ()
        if book.extra and forbids_recursion(book, self._settings):
            excluded = _FORBIDDEN
        if entry.until_replaced and entry.group:  # A mention in other lore does not move the party.
            excluded = _EXCLUDED
        level = entry.delay_until_recursion
        return (gates.AwaitsRecursion(level), *excluded) if level else excluded

    def _key_gates(
        self, entry: Entry, decorators: Sequence[Decorator], secondary_keys: tuple[Key, ...]
    ) -> tuple[KeyGate, ...]:
        found: list[KeyGate] = []
        for name, value in decorators:
            if name in _KEY_DECORATORS:
                found.append(_KEY_DECORATORS[name](self._keys(split_commas(value), entry)))
        if secondary_keys and entry.selective:
            found.append(SecondaryKeys(secondary_keys, entry.selective_logic))
        return tuple(found)


def key_style(entry: Entry, settings: Settings) -> tuple[bool, bool]:
    """Whether its keys are case-sensitive, and whether they match only whole words."""
    cased, whole = entry.case_sensitive, entry.match_whole_words
    return (
        settings.case_sensitive if cased is None else cased,
        settings.match_whole_words if whole is None else whole,
    )


def _source(entry: Entry, entry_id: str) -> str | None:
    if entry.position is not Position.BEFORE:
        return None
    about = metadata_of(entry, entry_id)
    # LangChain's `page` counts from 0, and `page_label` is what is printed on it.
    return encodable(
        citation(source=about["source"], page=about.get("page_label", about.get("page")))
    )


def _unrun_code(entry: Entry) -> str | None:
    if entry.extra.get("advancedConditions"):
        return "NovelAI's advancedConditions"
    return None if entry.literal else unrun_code(entry.content)


def _always_on(entry: Entry, values: dict[str, str]) -> Reason | None:
    if "activate" in values:
        return Reason.DECORATOR
    return Reason.CONSTANT if entry.constant else None


def _groups(names: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, names.split(","))))) if names else ()


def _field_changes(entry: Entry, values: dict[str, str]) -> dict[str, Any]:
    changes: dict[str, Any] = {n: values[n] for n in ("depth", "scan_depth") if n in values}
    changes["role"] = Role(values.get("role", entry.role))
    if "position" in values:
        is_before = values["position"] == "before_desc"
        changes["position"] = Position.BEFORE if is_before else Position.AFTER
    elif values.keys() & {"depth", "reverse_depth"}:
        changes["position"] = Position.AT_DEPTH
    if "keep_activate_after_match" in values:
        changes["sticky"] = ENDLESS
    if "dont_activate_after_match" in values:
        changes["cooldown"] = ENDLESS
    return changes


_AT_THE_TOP = (Position.BEFORE, Position.AFTER, Position.EM_TOP, Position.EM_BOTTOM)


def is_plain_constant(entry: CompiledEntry) -> bool:
    """Whether it is the same, and in the same place, on every turn with one character."""
    is_gated = not all(isinstance(gate, gates.Characters) for gate in entry.gates)
    is_conditional = is_gated or entry.when or entry.fields.delay_until_recursion
    is_by_chance = entry.groups or entry.probability < 100
    varies = entry.has_macros and uses_any(VARYING_MACROS, entry.content)
    is_on_top = entry.always_on and entry.fields.position in _AT_THE_TOP
    return bool(is_on_top) and not (is_conditional or is_by_chance or varies)


def is_plain_fact(entry: CompiledEntry) -> bool:
    """Whether no rule governs it, so that its text is as true later on as when it fired."""
    fields = entry.fields
    has_rule = entry.gates or entry.when or fields.sticky or fields.delay_until_recursion
    varies = entry.has_macros and uses_any(VOLATILE_MACROS, entry.content)
    return not (has_rule or entry.groups or entry.probability < 100 or varies)


def has_timer(entry: CompiledEntry) -> bool:
    fields = entry.fields
    return bool(fields.sticky or fields.cooldown or (fields.until_replaced and entry.groups))


def sets_variables(entry: CompiledEntry) -> bool:
    return entry.has_macros and uses_any(SETTING_MACROS, entry.content)


def is_switched_off(entry: CompiledEntry) -> bool:
    return any(isinstance(gate, gates.Disabled) for gate in entry.gates)


def asks_for_relevance(book: Lorebook, settings: Settings) -> bool:
    return book.extra.get(PLAIN_TEXT) is True and DIALECTS[settings.dialect].obeys_books


def is_journal(book: Lorebook) -> bool:
    return JOURNAL in book.extra


def forbids_recursion(book: Lorebook, settings: Settings) -> bool:
    """Card V3 says that a book's `recursive_scanning: false` must be obeyed."""
    is_asked = as_flag(book.extra.get("recursive_scanning")) is False
    return is_asked and settings.recursive is None and DIALECTS[settings.dialect].obeys_books


def wording_of(entry: CompiledEntry) -> str:
    """The text by which an entry may be found without its keys."""
    if entry.fields.exact:  # Its content is a secret.
        return entry.fields.comment
    content = without_macros(entry.content) if entry.has_macros else entry.content
    # The title counts twice. A passage's path of headings says less, and is in its text already.
    title = entry.fields.comment
    times = int(not content.startswith(title)) if entry.passages else 2 - entry.is_plain_text
    earlier = [*entry.fact["keys"], *entry.fact["earlier"]] if entry.fact else []
    return "\n".join([*[title] * times, content, *earlier])


def is_password(entry: CompiledEntry, matching: Matching) -> bool:
    """Whether its keys are in neither its title nor its text, so that they have to be known."""
    if entry.fact:
        return False
    content = without_macros(entry.content) if entry.has_macros else entry.content
    text = f"{entry.fields.comment}\n{content}"
    folded = text.casefold()
    for key in entry.keys:
        if isinstance(key, RegexKey):
            is_shown = any(needle.casefold() in folded for needle in key.needles)
        elif isinstance(key, MacroKey):
            is_shown = key.text in entry.content or key.text.casefold() in folded
        else:
            is_shown = _has_word(folded, key.text.casefold())
        if is_shown:
            return False
    if not entry.keys:
        return False
    passage = matching.passage(text)  # With stemming, the text may have another form of a key.
    is_there = (key.is_in(passage) for key in entry.keys if isinstance(key, LiteralKey))
    return not any(is_there)


def _has_word(text: str, word: str) -> bool:
    """With an ending such as a plural's, but not as "rose" is in Roseanne."""
    start = text.find(word)
    while start >= 0 and word.isascii():
        is_inside = start and text[start - 1] in ascii_lowercase
        if not is_inside and _ENDING.match(text, start + len(word)):
            break
        start = text.find(word, start + 1)
    return start >= 0


def script_of(entry: CompiledEntry, settings: Settings) -> str | None:
    """What makes it scripted, if anything. Such an entry is never guessed."""
    fields = entry.fields
    is_timed = fields.sticky or fields.cooldown or fields.delay
    scripts = {
        "exact: true": fields.exact,
        "a timer": is_timed or any(isinstance(gate, gates.Replies) for gate in entry.gates),
        "a probability": entry.probability < 100,
        "a group": entry.groups,
        "delay_until_recursion": fields.delay_until_recursion,
        "its own scan depth": entry.scan_depth is not None,
        "a setvar": sets_variables(entry),
        # Only another book asked for relevance, and this one's author counts on its keys.
        "no selection='relevance' set": settings.selection is None and not entry.is_plain_text,
    }
    return next(filter(scripts.get, scripts), None)
