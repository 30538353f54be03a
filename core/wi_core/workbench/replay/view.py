"""A replay as a timeline of entries by turns, each of which opens to its reasons."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from wi_core.errors import PromptTooLongError
from wi_core.workbench.render import render, settings_line
from wi_core.workbench.replay.bills import Billed
from wi_core.workbench.replay.timeline import LEGEND, SIGNS, Mark, marks, tracks
from wi_core.workbench.replay.turns import Replay

MAX_TURNS, MAX_MARKS = 2_000, 50_000
MAX_PROMPTS = 100  # that are built for the sizes, and for each bill, since each reads the chat
_PROVIDERS: dict[str, Billed] = {
    "Anthropic and Bedrock": "anthropic",
    "OpenAI, from GPT-5.6": "openai",
    "Automatic caches": "automatic",
}


def replay_html(replay: Replay) -> str:
    turns = _marks_that_fit(replay)
    rows = tracks(turns)
    opening = replace(replay, results=replay.results[:MAX_PROMPTS])
    first = next(iter(replay.results), None)
    return render(
        "replay",
        first._outcome.catalog.books if first else (),
        replay=replay,
        chat_name=replay._chat_name,
        turns=list(_turns(replay, turns)),
        fired=[row for row in rows if row.has_fired()],
        kept_out=[row for row in rows if not row.has_fired()],
        settings=settings_line(first._outcome.catalog, seed=first.state["seed"]) if first else "",
        bills={title: opening.bills(provider) for title, provider in _PROVIDERS.items()},
        billed_turns=len(opening.results),
        signs=SIGNS,
        legend=LEGEND,
    )


def _marks_that_fit(replay: Replay) -> list[list[Mark]]:
    turns, room = [], MAX_MARKS
    for result in replay.results[:MAX_TURNS]:
        turns.append(list(marks(result._explainer)))
        if (room := room - len(turns[-1])) <= 0:
            break
    return turns


def _turns(replay: Replay, turns: list[list[Mark]]) -> Iterator[dict[str, Any]]:
    """A turn is the user's message, and all that was said since the one before."""
    start = 0
    for number, (result, own) in enumerate(zip(replay.results, turns, strict=False)):
        end = result._outcome.situation.n
        said = list(enumerate(replay._chat[start:end], start + 1))
        prompt = None
        if number >= len(turns) - MAX_PROMPTS:
            with suppress(PromptTooLongError):
                prompt = result.prompt(replay._chat[:end])
        yield {"result": result, "marks": own, "said": said, "prompt": prompt}
        start = end
