"""Results on a terminal. Every text goes through `_plain`, so lore is never read as markup."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from wi_core.model.enums import Reason
from wi_core.model.note import Note
from wi_core.model.progress import Progress
from wi_core.result import ScanResult
from wi_core.text.strings import counted, listed, printable, shortened
from wi_core.workbench.check.findings import BRIEF, Report, summary, totals
from wi_core.workbench.evaluate.measure import Evaluation, recall_in_words
from wi_core.workbench.explain.explanation import Explanation
from wi_core.workbench.explain.scores import score_of
from wi_core.workbench.explain.trace import near_misses, trigger_chain
from wi_core.workbench.replay.timeline import LEGEND, SIGNS, Track, marks, tracks
from wi_core.workbench.replay.turns import Replay

MAX_LISTED = 10
_TITLE_WIDTH = 28
_STYLES = {"error": "bold red", "warning": "bold yellow", "info": "bold blue"}
_STYLES |= {"fired": "green", "sticky": "yellow", "cooling": "blue", "cut": "red"}
_IN_ASCII = dict(zip("●◆◇○✕−·↳×…", [*"#=~ox-.>x", "..."], strict=True))


def _plain(text: str, style: str = "") -> Text:
    return Text(printable(text).translate(_stand_ins(sys.stdout.encoding)), style=style)


@cache
def _stand_ins(encoding: str | None) -> dict[int, str]:
    """For those of our signs that this terminal cannot show."""
    lacking = (sign for sign in _IN_ASCII if not sign.encode(encoding or "utf-8", "ignore"))
    return {ord(sign): _IN_ASCII[sign] for sign in lacking}


def say(text: str, style: str = "") -> None:
    Console().print(_plain(text, style), soft_wrap=True)


def _table(rows: Iterable[Sequence[Text]]) -> None:
    table = Table.grid(padding=(0, 2))
    for row in rows:
        table.add_row(*row)
    for column in table.columns:
        column.overflow = "fold"
    Console().print(table)


def _namer(result: ScanResult) -> Callable[[str], str]:
    """An entry's title, as far as there is room, with its id if another would read the same."""
    catalog = result._outcome.catalog
    alike = Counter(shortened(entry.label, _TITLE_WIDTH) for entry in catalog.entries)

    def name(entry_id: str) -> str:
        entry = catalog[entry_id]
        title = shortened(entry.label, _TITLE_WIDTH)
        if alike[title] > 1:
            which = entry_id if catalog.books[1:] else f"#{entry.written.uid}"
            title = f"{shortened(entry.fields.comment, _TITLE_WIDTH - 6)} {which}".strip()
        return title.replace("\n", " ")

    return name


def _title(name: str, level: int = 0) -> Text:
    return _plain("  " + "  " * min(level, 6) + "↳ " * bool(level) + name, "bold")


def _detail(result: ScanResult, why: Explanation) -> Text:
    score = score_of(result._explainer, result._outcome.catalog[why.id])
    is_told = score is None or why.reason is Reason.BELOW_FLOOR
    return _plain(" · ".join(filter(None, [why.detail, why.origin, "" if is_told else str(score)])))


def show_scan(result: ScanResult, explanations: list[Explanation]) -> None:
    fired = counted(len(result.activated), "entry", "entries")
    name = _namer(result)
    overflowed = ", overflowed" * result.overflowed
    say(f"{fired} fired: {result.tokens:,} tokens, budget {result.budget:,}{overflowed}", "bold")
    _table(
        (_title(name(why.id), level), _plain(item.position, "blue"), _detail(result, why))
        for level, item, why in trigger_chain(result._explainer)
    )
    if not explanations and (misses := near_misses(result._explainer)):
        say("Near misses", "bold")
        _table(
            (_title(name(m.id)), _plain(m.reason, "yellow"), _detail(result, m))
            for m in misses[:MAX_LISTED]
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
    is_cut = not show_all and list(summary(report, BRIEF)) != list(summary(report, None))
    say(totals(report) + "; --all lists every one" * is_cut, "bold")


def show_evaluation(evaluation: Evaluation) -> None:
    failed = 0
    for turns in evaluation._cases:
        faults = [str(why) for turn in turns for why in turn.faults.values()]
        warnings = dict.fromkeys(f"warning: {text}" for turn in turns for text in turn.warnings)
        say(f"{'FAIL' if faults else 'ok  '} {turns[0].case}", "bold red" if faults else "")
        for line in [*faults, *warnings]:
            say(f"     {line}")
        failed += bool(faults)
    recall = recall_in_words(evaluation.recall).capitalize()
    say(f"{recall}, at {evaluation.tokens:,.0f} tokens a turn")
    say(f"{len(evaluation._cases) - failed:,} passed, {failed:,} failed", "bold")


def show_replay(replay: Replay) -> None:
    if replay.results:
        _show_timeline(replay)
    say(f"{replay.tokens:,} tokens of lore; {replay.tokens_saved:,} saved against the whole book")
    bills = ", ".join(f"{layout} {bill:,}" for layout, bill in replay.bills().items())
    say(f"Input tokens that Anthropic would bill, by layout: {bills}")
    for turn, error in list(replay.failures.items())[:MAX_LISTED]:
        say(f"Turn {turn:,} fails, one of {len(replay.failures):,} that do: {error}", "red")
    if titles := list(replay.never_fired.values()):
        say(f"Never fired: {listed(titles, MAX_LISTED)}")


def _show_timeline(replay: Replay) -> None:
    name, turns = _namer(replay.results[0]), range(1, len(replay.results) + 1)
    rows = tracks([list(marks(result._explainer)) for result in replay.results])
    fired = {name(row.id): row for row in rows if row.has_fired()}
    width = max([4, *map(cell_len, fired)])
    per_table = max(1, (Console().width - width - 4) // 4)
    for start in range(0, len(turns), per_table):
        _show_turns(fired, turns[start : start + per_table])
    say("  ".join(f"{SIGNS[status]} {meaning}" for status, meaning in LEGEND.items()))
    if kept_out := [name(row.id) for row in rows if not row.has_fired()]:
        say(f"Called for, but never got in: {listed(kept_out, MAX_LISTED)}; --html says why")


def _show_turns(rows: dict[str, Track], turns: range) -> None:
    def signs(row: Track) -> Text:
        cells = (row.marks[turn].status if turn in row.marks else "" for turn in turns)
        return Text().join(_plain(f"{SIGNS.get(s, '·'):>4}", _STYLES.get(s, "dim")) for s in cells)

    def is_astir(row: Track) -> bool:
        return any(row.marks[turn].status != "cut" for turn in row.marks.keys() & turns)

    heading = (_plain("turn", "bold"), _plain("".join(f"{turn:>4}" for turn in turns), "bold"))
    shown = ((_plain(name), signs(row)) for name, row in rows.items() if is_astir(row))
    _table([heading, *shown])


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
