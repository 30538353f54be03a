"""A replay as a timeline of entries by turns."""

from wi_core.tools.replay import MARKS, Replay, timeline
from wi_core.views.render import render

MAX_TURNS = 200


def replay_html(replay: Replay) -> str:
    first = max(1, len(replay.results) - MAX_TURNS + 1)
    turns = dict(enumerate(replay.results[first - 1 :], first))
    said = {turn: result._outcome.shown.messages[0].text for turn, result in turns.items()}
    return render(
        "replay", replay=replay, turns=turns, said=said, rows=timeline(replay), marks=MARKS
    )
