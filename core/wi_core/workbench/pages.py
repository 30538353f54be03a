"""What `--html` writes for each command."""

from wi_core.engine import Engine
from wi_core.result import ScanResult
from wi_core.scene import Scene
from wi_core.workbench.check.findings import Report
from wi_core.workbench.explain.explanation import Explanation
from wi_core.workbench.explain.view import result_html
from wi_core.workbench.render import page
from wi_core.workbench.replay.turns import Replay


def scan_page(engine: Engine, result: ScanResult, asked: list[Explanation]) -> str:
    return page(_title("scan", engine), [result_html(result, asked), *engine.books])


def check_page(engine: Engine, scene: Scene, report: Report) -> str:
    return page(_title("check", engine), [report, engine.graph(scene=scene), *engine.books])


def replay_page(engine: Engine, replayed: Replay) -> str:
    return page(_title("replay", engine), [replayed, *engine.books])


def _title(command: str, engine: Engine) -> str:
    return f"worldinfo {command}: {', '.join(book.name for book in engine.books)}"
