"""Results on a terminal. Every text goes through `_plain`, so lore is never read as markup."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.console import Console
from rich.table import Table
from rich.text import Text

from wi_core.model.note import Note
from wi_core.model.text import counted, listed, printable, shortened
from wi_core.result import ScanResult
from wi_core.scan.outcome import Admitted
from wi_core.tools.explain import Explanation
from wi_core.tools.findings import BRIEF, Report, summary, totals
from wi_core.tools.progress import Progress
from wi_core.tools.replay import MARKS, Replay, timeline
from wi_core.tools.trace import near_misses, trigger_chain

MAX_LISTED = 10
_TITLE_WIDTH = 28
_STYLES = {"error": "bold red", "warning": "bold yellow", "info": "bold blue"}
_STYLES |= {"fired": "green", "sticky": "yellow", "cooling": "blue", "cut": "red"}


def _plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style=style)


def say(text: str, style: str = "") -> None:
    Console().print(_plain(text, style), soft_wrap=True)


def _table(rows: Iterable[Sequence[Text]]) -> None:
    table = Table.grid(padding=(0, 2))
    for row in rows:
        table.add_row(*row)
    for column in table.columns:
        column.overflow = "fold"
    Console().print(table)


def _title(why: Explanation, level: int = 0) -> Text:
    indent = "  " * min(level, 6) + "↳ " * bool(level)
    return _plain(f"  {indent}{shortened(why.title or why.id, _TITLE_WIDTH)}", "bold")


def _score(admitted: Admitted) -> str:
    return "" if admitted.candidate.score is None else f" (score {admitted.candidate.score:.2f})"


def show_scan(result: ScanResult, explanations: list[Explanation]) -> None:
    fired = counted(len(result.activated), "entry", "entries")
    overflowed = ", overflowed" * result.overflowed
    say(f"{fired} fired: {result.tokens:,} tokens, budget {result.budget:,}{overflowed}", "bold")
    _table(
        (
            _title(why, level),
            _plain(item.entry.fields.position, "blue"),
            _plain(why.detail + _score(item)),
        )
        for level, item, why in trigger_chain(result._explainer)
    )
    if not explanations and (misses := near_misses(result._explainer)):
        say("Near misses", "bold")
        _table(
            (_title(m), _plain(m.reason, "yellow"), _plain(m.detail)) for m in misses[:MAX_LISTED]
        )
        if misses[MAX_LISTED:]:
            say(f"  … and {len(misses) - MAX_LISTED:,} more; --why ID explains any entry")
    for explanation in explanations:
        say(str(explanation))
    for warning in result.warnings:
        say(f"warning: {warning}", "yellow")


def show_report(report: Report, *, show_all: bool) -> None:
    for line in summary(report, None if show_all else BRIEF):
        say(line, _STYLES.get(line.partition(" ")[0], ""))
    say(totals(report), "bold")


def show_replay(replay: Replay) -> None:
    rows, turns = timeline(replay), range(1, len(replay.results) + 1)
    per_table = max(1, (Console().width - _TITLE_WIDTH - 4) // 4)
    for start in range(0, len(turns), per_table):
        _show_turns(rows, turns[start : start + per_table])
    say("  ".join(f"{mark} {status}" for status, mark in MARKS.items()) + " by the budget")
    say(f"{replay.tokens:,} tokens of lore; {replay.tokens_saved:,} saved against the whole book")
    bills = ", ".join(f"{layout} {bill:,}" for layout, bill in replay.bills().items())
    say(f"Input tokens billed with a prefix cache, by layout: {bills}")
    if titles := list(replay.never_fired.values()):
        say(f"Never fired: {listed(titles, MAX_LISTED)}")


def _show_turns(rows: list[tuple[str, dict[int, str]]], turns: range) -> None:
    def marks(statuses: dict[int, str]) -> Text:
        cells = (statuses.get(turn, "") for turn in turns)
        return Text.assemble(*((f"{MARKS.get(s, '·'):>4}", _STYLES.get(s, "dim")) for s in cells))

    def title(text: str) -> Text:
        label = _plain(text.replace("\n", " "))
        label.truncate(_TITLE_WIDTH, overflow="ellipsis")
        return label

    heading = (_plain("turn", "bold"), _plain("".join(f"{turn:>4}" for turn in turns), "bold"))
    _table([heading, *((title(name), marks(by)) for name, by in rows if by.keys() & turns)])


def show_notes(notes: Iterable[Note]) -> None:
    alike: dict[str, list[Note]] = defaultdict(list)
    for note in notes:
        alike[note.text].append(note)
    for first, *others in alike.values():
        say(f"note: {first}" + (f" (and in {len(others):,} more)" if others else ""))


@contextmanager
def progress_bar(label: str) -> Iterator[Progress | None]:
    """On standard error, and only on a terminal."""
    from rich.progress import Progress as Bar  # slow to import, and --help has no use for it

    console = Console(stderr=True)
    if not console.is_terminal:
        yield None
        return
    with Bar(console=console, transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
