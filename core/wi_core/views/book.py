"""A book as a table."""

from wi_core.lorebook import Lorebook
from wi_core.model.entry import Entry, set_fields
from wi_core.model.enums import Position, Role
from wi_core.views.render import render

MAX_ROWS = 1000
_SHOWN_ELSEWHERE = {
    *("uid", "comment", "content", "keys", "secondary_keys", "selective", "selective_logic"),
    *("position", "depth", "role", "outlet_name", "order", "enabled"),
    *("display_index", "add_memo", "automation_id", "extra", "character_filter"),
}


def book_html(book: Lorebook) -> str:
    rows = [(entry, _destination(entry), _rules(entry)) for entry in book.entries[:MAX_ROWS]]
    return render("book", book=book, rows=rows)


def _destination(entry: Entry) -> str:
    if entry.position is Position.AT_DEPTH:
        return f"depth {entry.depth}" + ("" if entry.role is Role.SYSTEM else f", {entry.role}")
    return f"outlet {entry.outlet_name}" if entry.position is Position.OUTLET else entry.position


def _rules(entry: Entry) -> list[str]:
    rules = [] if entry.enabled else ["disabled"]
    for name, value in set_fields(entry).items():
        if name not in _SHOWN_ELSEWHERE:
            shown = ", ".join(value) if isinstance(value, tuple) else str(value).lower()
            label = name.replace("_", " ")
            rules.append(
                label if value is True else shown if name == "decorators" else f"{label} {shown}"
            )
    if (rule := entry.character_filter) and (rule.names or rule.tags):
        rules.append(
            f"{'not' if rule.is_exclude else 'only'} for {', '.join([*rule.names, *rule.tags])}"
        )
    return rules
