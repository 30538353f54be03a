"""A book as a list that can be searched, and one entry in full."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from wi_core.journal.journal import Journal
from wi_core.lorebook import Lorebook
from wi_core.model.entry import Entry, set_fields
from wi_core.model.enums import Position, Role
from wi_core.model.metadata import PASSAGE_OF, messages_in_words
from wi_core.workbench.origins import file_of, origin_of
from wi_core.workbench.render import MAX_ROWS, render

_SHOWN_ELSEWHERE = {
    *("uid", "comment", "content", "keys", "secondary_keys", "selective", "selective_logic"),
    *("position", "depth", "role", "outlet_name", "order", "enabled"),
    *("display_index", "add_memo", "automation_id", "extra", "character_filter"),
}


class Card(NamedTuple):
    entry: Entry
    destination: str
    rules: dict[str, str]  # by its name, each as it is set

    def kinds(self) -> list[str]:
        """What a filter can ask for."""
        return [*self.rules, f"goes {self.entry.position}", *["no keys"] * (not self.entry.keys)]


def book_html(book: Lorebook) -> str:
    cards = list(map(card_of, book.entries[:MAX_ROWS]))
    kinds = Counter(kind for card in cards for kind in card.kinds())
    return render(
        "book", book=book, cards=cards, origins=list(_origins(book)), kinds=sorted(kinds.items())
    )


def journal_html(journal: Journal) -> str:
    in_force, facts = set(map(id, journal.facts)), journal._facts.all
    rows = [
        (fact, messages_in_words(fact.messages), id(fact) in in_force)
        for fact in facts[::-1][:MAX_ROWS]
    ]
    return render("journal", rows=rows, in_force=len(in_force), total=len(facts))


def entry_html(entry: Entry) -> str:
    return render("entry", card=card_of(entry), file=file_of(entry))


def card_of(entry: Entry) -> Card:
    return Card(entry, _destination(entry), _rules(entry))


def _origins(book: Lorebook) -> Iterator[str]:
    notes = [str(entry.extra.get(PASSAGE_OF, "")) for entry in book]
    sizes, so_far = Counter(filter(None, notes)), Counter[str]()
    for entry, note in zip(book.entries[:MAX_ROWS], notes, strict=False):
        so_far[note] += 1
        yield origin_of(entry, so_far[note], sizes[note])


def _destination(entry: Entry) -> str:
    if entry.position is Position.AT_DEPTH:
        return f"depth {entry.depth}" + ("" if entry.role is Role.SYSTEM else f", {entry.role}")
    return f"outlet {entry.outlet_name}" if entry.position is Position.OUTLET else entry.position


def _rules(entry: Entry) -> dict[str, str]:
    rules = {} if entry.enabled else {"disabled": "disabled"}
    for name, value in set_fields(entry).items():
        if name not in _SHOWN_ELSEWHERE:
            shown = ", ".join(value) if isinstance(value, tuple) else str(value)
            shown = "no" if value is False else shown
            label = name.replace("_", " ")
            rules[label] = label if value is True else f"{label}: {shown}"
    if (rule := entry.character_filter) and (rule.names or rule.tags):
        whom = ", ".join([*rule.names, *rule.tags])
        rules["character filter"] = f"{'not' if rule.is_exclude else 'only'} for {whom}"
    return rules
