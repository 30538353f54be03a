"""The commands."""

import dataclasses
import functools
import io
import json
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from wi_core.cli import terminal
from wi_core.cli.setup import Columns, Exclude, Setup, load_book, with_setup
from wi_core.errors import LorebookError, errors_naming
from wi_core.formats.apps.chat_log import read_chat
from wi_core.formats.replacing import PAGE, write_file
from wi_core.model.message import taking_turns
from wi_core.prompt.placement import SLOTS
from wi_core.result import ScanResult
from wi_core.text.strings import counted, printable
from wi_core.workbench.explain.explanation import Explanation
from wi_core.workbench.replay.turns import with_names

app = typer.Typer(
    help="Try, check, test, replay and convert lorebooks.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Html = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write an offline page.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a file of another kind.")]
_CHAT_HELP = "A SillyTavern .jsonl chat, or OpenAI-style JSON."


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    text = str(message).replace("Its .notes have", "`worldinfo check` has")
    typer.echo(printable(f"warning: {text}"), err=True)


def _command(function: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(function)
    def run(**arguments: Any) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # Not every terminal can show every script.
            sys.stdout.reconfigure(errors="replace")
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                function(**arguments)
        except LorebookError as error:
            typer.echo(printable(f"error: {error}"), err=True)
            raise typer.Exit(2) from None

    return app.command()(run)


@_command
@with_setup
def scan(
    setup: Setup,
    message: Annotated[
        list[str] | None,
        typer.Option("--message", "-m", help="Repeat it for a chat that ends with the user."),
    ] = None,
    chat: Annotated[Path | None, typer.Option(metavar="FILE", help=_CHAT_HELP)] = None,
    why: Annotated[list[str] | None, typer.Option(metavar="ID", help="Explain an entry.")] = None,
    force: Annotated[list[str] | None, typer.Option(metavar="ID", help="Force an entry.")] = None,
    trigger: Annotated[str, typer.Option(help="The kind of generation.")] = "normal",
    as_json: AsJson = False,
    html: Html = None,
    overwrite: Overwrite = False,
) -> None:
    """Show the lore that a chat calls for, and why."""
    if chat is None and not message:
        raise LorebookError("there is nothing to scan; give -m MESSAGE or --chat FILE")
    log = read_chat(chat) if chat else None
    scene = with_names(setup.scene, log) if log else setup.scene
    messages = [*(log.messages if log else []), *taking_turns(message or [])]
    result = setup.engine.scan(messages, scene=scene, trigger=trigger, force=force or ())
    explanations = [result.explain(entry_id) for entry_id in why or ()]
    if html:
        from wi_core.workbench import pages

        _write_page(html, overwrite, pages.scan_page(setup.engine, result, explanations))
    if as_json:
        _print_json(_scan_data(result, explanations))
    else:
        terminal.show_scan(result, explanations)


@_command
@with_setup
def check(
    setup: Setup,
    show_all: Annotated[bool, typer.Option("--all", help="List every finding.")] = False,
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    as_json: AsJson = False,
    html: Html = None,
    overwrite: Overwrite = False,
) -> None:
    """Look for mistakes in books. Exits with 1 if any is an error."""
    engine = setup.engine
    with terminal.progress_bar("Checking") as progress:
        report = engine.check(scene=setup.scene, progress=progress)
    if html:
        from wi_core.workbench import pages

        _write_page(html, overwrite, pages.check_page(engine, setup.scene, report))
    if as_json:
        _print_json([dataclasses.asdict(found) for found in report])
    else:
        terminal.show_report(report, show_all=show_all)
    has_warnings = any(found.severity == "warning" for found in report)
    raise typer.Exit(int(report.has_errors or (strict and has_warnings)))


@_command
@with_setup
def test(
    setup: Setup,
    cases: Annotated[Path, typer.Argument(metavar="CASES", help="A YAML list of cases.")],
    html: Html = None,
    overwrite: Overwrite = False,
) -> None:
    """Test that each case's chat fires what it should. Exits with 1 if one does not."""
    with terminal.progress_bar("Testing") as progress:
        evaluation = setup.engine.evaluate(cases, scene=setup.scene, progress=progress)
    if html:
        from wi_core.workbench import pages

        _write_page(html, overwrite, pages.evaluation_page(setup.engine, evaluation))
    terminal.show_evaluation(evaluation)
    raise typer.Exit(int(not evaluation))


@_command
@with_setup
def replay(
    setup: Setup,
    chat: Annotated[Path, typer.Option(metavar="FILE", help=_CHAT_HELP)],
    as_json: AsJson = False,
    html: Html = None,
    overwrite: Overwrite = False,
) -> None:
    """Scan a whole chat turn by turn, and show the timeline."""
    with terminal.progress_bar("Replaying") as progress:
        replayed = setup.engine.replay(chat, scene=setup.scene, progress=progress)
    if html:
        from wi_core.workbench import pages

        _write_page(html, overwrite, pages.replay_page(setup.engine, replayed))
    if as_json:
        entries = {"records": replayed.records(), "never_fired": replayed.never_fired}
        totals = {"tokens": replayed.tokens, "tokens_saved": replayed.tokens_saved}
        _print_json({**entries, **totals, "bills": replayed.bills()})
    else:
        terminal.show_replay(replayed)


@_command
def convert(
    source: Annotated[Path, typer.Argument(help="A book in any known format.")],
    target: Annotated[Path, typer.Argument(help="YAML or CSV, if its name says so.")],
    file_format: Annotated[
        Literal["sillytavern", "yaml", "csv"] | None,
        typer.Option("--format", help="Whatever its name."),
    ] = None,
    as_json: AsJson = False,
    overwrite: Overwrite = False,
    column: Columns = None,
    exclude: Exclude = None,
) -> None:
    """Save a book as a SillyTavern world file, as YAML or as CSV."""
    book = load_book(source, column, exclude)
    notes = [*book.notes, *book.save(target, format=file_format, overwrite=overwrite)]
    if as_json:
        _print_json({"entries": len(book), "notes": notes})
    else:
        terminal.show_notes(notes)
        terminal.say(f"Wrote {counted(len(book), 'entry', 'entries')} to {target}")


def _scan_data(result: ScanResult, explanations: list[Explanation]) -> dict[str, Any]:
    return {
        **result.to_dict(),
        "text": {slot: result.text(slot) for slot in SLOTS},
        "at_depth": [block._asdict() for block in result.at_depth],
        "outlets": result.outlets,
        "why": [dataclasses.asdict(explanation) for explanation in explanations],
    }


def _print_json(data: object) -> None:
    typer.echo(json.dumps(data, indent=2))


def _write_page(path: Path, overwrite: bool, page: str) -> None:
    with errors_naming(path):
        write_file(path, page, PAGE, overwrite=overwrite)
