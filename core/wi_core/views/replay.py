"""A replay as a timeline of entries by turns, each of which opens to its reasons."""

from typing import Any

from wi_core.result import ScanResult
from wi_core.tools.replay import Replay
from wi_core.tools.timeline import SIGNS, Mark, legend, marks, tracks
from wi_core.views.render import render

MAX_TURNS, MAX_MARKS = 2_000, 50_000


def replay_html(replay: Replay) -> str:
    turns = _marks_that_fit(replay)
    rows = tracks(turns)
    return render(
        "replay",
        replay.results[0]._outcome.catalog.books if replay.results else (),
        replay=replay,
        chat_name=replay._chat_name,
        turns=[_turn(*pair) for pair in zip(replay.results, turns, strict=False)],
        fired=[row for row in rows if row.has_fired()],
        kept_out=[row for row in rows if not row.has_fired()],
        signs=SIGNS,
        legend=legend(),
    )


def _marks_that_fit(replay: Replay) -> list[list[Mark]]:
    turns, room = [], MAX_MARKS
    for result in replay.results[:MAX_TURNS]:
        turns.append(list(marks(result._explainer)))
        if (room := room - len(turns[-1])) <= 0:
            break
    return turns


def _turn(result: ScanResult, own: list[Mark]) -> dict[str, Any]:
    """A turn is the user's message and the reply before it."""
    outcome = result._outcome
    said = [(outcome.situation.n - age, m) for age, m in enumerate(outcome.shown.messages[:2])]
    return {"result": result, "marks": own, "said": said[::-1]}
