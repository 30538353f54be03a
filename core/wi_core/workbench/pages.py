"""Views as whole pages: any that a program saves, and what `--html` writes for each command."""

import os
from pathlib import Path

from wi_core.engine import Engine
from wi_core.errors import errors_naming, expect
from wi_core.formats import PathLike
from wi_core.formats.replacing import PAGE, write_file
from wi_core.result import ScanResult
from wi_core.scene import Scene
from wi_core.workbench.check.findings import Report
from wi_core.workbench.evaluate.measure import Evaluation
from wi_core.workbench.explain.explanation import Explanation
from wi_core.workbench.explain.view import result_html
from wi_core.workbench.render import page
from wi_core.workbench.replay.turns import Replay


def save_page(path: PathLike, *shown: object, overwrite: bool = False) -> None:
    """Writes the views of some objects as one web page, which needs no notebook and no network.

    Each is anything that a notebook draws: a book, a scan's result, a comparison and so on. A file
    that is not a web page is replaced only with `overwrite`.
    """
    expect(isinstance(path, str | os.PathLike), "the page's path first, and then the views", path)
    for item in shown or [shown]:
        wanted = "something with a view, such as engine.scan(…) or a widget's .result"
        expect(hasattr(item, "_repr_html_"), wanted, item)
    with errors_naming(path):
        write_file(Path(path), page(Path(path).stem, shown), PAGE, overwrite=overwrite)


def scan_page(engine: Engine, result: ScanResult, asked: list[Explanation]) -> str:
    return page(_title("scan", engine), [result_html(result, asked), *engine.books])


def check_page(engine: Engine, scene: Scene, report: Report) -> str:
    return page(_title("check", engine), [report, engine.graph(scene=scene), *engine.books])


def evaluation_page(engine: Engine, evaluation: Evaluation) -> str:
    return page(_title("test", engine), [evaluation, *engine.books])


def replay_page(engine: Engine, replayed: Replay) -> str:
    return page(_title("replay", engine), [replayed, *engine.books])


def _title(command: str, engine: Engine) -> str:
    return f"worldinfo {command}: {', '.join(book.name for book in engine.books)}"
