"""One scan: the chat, what triggered what, the near misses, the budget and the lore."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from wi_core.index.compiled import CompiledEntry
from wi_core.model.enums import Position, Reason
from wi_core.prompt.placement import SLOTS
from wi_core.result import ScanResult
from wi_core.scan.outcome import Activation
from wi_core.text.strings import shortened
from wi_core.workbench.explain.explanation import Explainer, Explanation
from wi_core.workbench.explain.highlight import highlighted, word_key
from wi_core.workbench.explain.scores import score_of, words_of
from wi_core.workbench.explain.trace import near_misses, stopped, trigger_chain
from wi_core.workbench.render import MAX_ROWS, MAX_TEXT, render, settings_line


def result_html(result: ScanResult, asked: Sequence[Explanation] = ()) -> str:
    explainer, scan = result._explainer, scan_data(result)
    catalog = explainer.outcome.catalog
    every = [
        (explainer.explain(entry), score_of(explainer, entry), entry.written)
        for entry in islice(catalog.entries, MAX_ROWS)
    ]
    return render(
        "result", catalog.books, scan=scan, asked=asked, everything=every, total=catalog.size
    )


def scan_data(result: ScanResult) -> dict[str, Any]:
    explainer = result._explainer
    catalog, misses = explainer.outcome.catalog, near_misses(explainer)
    active = explainer.outcome.admitted.values()
    missed = [catalog[miss.id] for miss in misses]
    listed = [*(catalog[each.id] for each in active), *missed]
    scores = {entry: score for entry in listed if (score := score_of(explainer, entry))}
    words = {term for entry in scores for term in words_of(explainer, entry)}
    counted = [each for each in active if not each._compiled.fields.ignore_budget]
    return {
        "result": result,
        "chat": list(_chat(explainer, missed, words)),
        "facts": _facts(explainer),
        "has_words": bool(words),
        "chain": trigger_chain(explainer),
        "misses": [miss for miss in misses if miss.reason is not Reason.LINGERING],
        "lingering": [(explainer.explain(entry), n) for entry, n in explainer.lingering.items()],
        "scores": {entry.id: score for entry, score in scores.items()},
        "settings": settings_line(catalog),
        "counted": counted,
        "spent": sum(admitted.tokens for admitted in counted),
        "places": list(_places(result)),
    }


def _facts(explainer: Explainer) -> list[tuple[Explanation, Activation | None]]:
    """A journal's active facts, and then those that were called for and stopped."""
    if not (facts := explainer.outcome.facts):
        return []
    names = [*facts.admitted, *(miss.id for miss in stopped(explainer.of_facts))]
    return [(explainer.explain(facts.catalog[name]), facts.admitted.get(name)) for name in names]


def _chat(
    explainer: Explainer, missed: list[CompiledEntry], words: set[int]
) -> Iterator[dict[str, Any]]:
    outcome, hindsight = explainer.outcome, explainer.hindsight
    matching = outcome.catalog.matching
    styles = {outcome.catalog[entry_id]: "hit" for entry_id in outcome.admitted}
    styles |= dict.fromkeys(missed, "near")
    # A recalled key stands past the scan depth, where only its candidate knows of it.
    matched = [(each._cause.match, "hit") for each in outcome.admitted.values()]
    matched += [(each.candidate.match, "near") for each in outcome.refusals.values()]
    keys = [
        (entry, key, style)
        for entry, style in styles.items()
        for key, _ in hindsight.matches(entry, entry.keys)
    ]
    for age, source in reversed(list(enumerate(hindsight.text.messages))):
        marked = [
            (match[0], style)
            for match, style in matched
            if match and match[1] and (match[1].kind, match[1].place) == ("message", age)
        ]
        marked += [
            (key, style) for entry, key, style in keys if hindsight.text.shows(source, entry)
        ]
        typed = explainer.guesses.as_typed(words, age) if words else []
        marked += [(word_key(word, source.passage, matching), "word") for word in typed]
        text = shortened(whole := source.text(), MAX_TEXT)
        pieces = highlighted(text, dict.fromkeys(marked), matching)
        is_scanned = age < outcome.passes[-1].depth or len(pieces) > 1
        number, is_cut = hindsight.number(source), len(whole) > MAX_TEXT
        yield {"number": number, "is_scanned": is_scanned, "pieces": pieces, "is_cut": is_cut}


def _places(result: ScanResult) -> Iterator[tuple[str, str]]:
    for slot in sorted(SLOTS, key=lambda slot: slot in (Position.AN_TOP, Position.AN_BOTTOM)):
        if text := result.text(slot):
            yield slot.value, text
    for depth, role, text in reversed(result.at_depth):
        yield f"depth {depth}, {role}", text
    for name, text in result.outlets.items():
        yield f"outlet {name}", text
