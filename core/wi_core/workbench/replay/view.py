"""A replay as a timeline of entries by turns, each of which opens to its reasons."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from wi_core.index.catalog import Catalog
from wi_core.result import ScanResult
from wi_core.workbench.prompt.view import prompt_data
from wi_core.workbench.render import render, settings_line
from wi_core.workbench.replay.bills import Billed
from wi_core.workbench.replay.timeline import LEGEND, SIGNS, Mark, marks, tracks
from wi_core.workbench.replay.turns import Replay

MAX_TURNS, MAX_MARKS = 2_000, 50_000
MAX_PROMPTS = 100  # that are built for the sizes, and for each bill, since each reads the chat
_NO_CAP = 10**12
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
        others=replay._chat.others,
        turns=list(_turns(replay, turns)),
        fired=[row for row in rows if row.has_fired()],
        kept_out=[row for row in rows if not row.has_fired()],
        settings=settings_line(first._outcome.catalog, seed=first.state["seed"]) if first else "",
        bills={title: opening.bills(provider) for title, provider in _PROVIDERS.items()},
        billed_turns=len(opening.results),
        by_vectors=any(result._outcome.verdict for result in replay.results),
        most_prompts=MAX_PROMPTS,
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
    system, chat, _ = replay._chat
    start = 0
    # A journal gives the turns different catalogs.
    uncapped = lru_cache(1)(lambda catalog: catalog.tuned(linger_cap=_NO_CAP))
    for number, (result, own) in enumerate(zip(replay.results, turns, strict=False), 1):
        end = result._outcome.situation.n
        failure = replay.failures.get(number)
        prompt = None
        if number > len(turns) - MAX_PROMPTS and not failure:
            prompt = prompt_data(result.prompt(chat[:end], system=system), is_brief=True)
        yield {
            "number": number,
            "result": result,
            "marks": own,
            "said": list(enumerate(chat[start:end], start + 1)),
            "prompt": prompt,
            "failure": failure,
            "past_cap": _lost_to_the_cap(result, uncapped),
        }
        start = end


def _lost_to_the_cap(
    result: ScanResult, uncapped: Callable[[Catalog], Catalog]
) -> list[str] | None:
    """If `linger_cap` was passed, the titles of the entries that would else still linger."""
    placement, catalog = result._placement, result._outcome.catalog
    if not placement._again or catalog.settings.layout != "append":
        return None
    kept = {each.id for each in placement._lingering}
    without_cap = placement._again(result._outcome._replace(catalog=uncapped(catalog)))
    if without_cap._attachments == placement._attachments:
        return None
    return [each._compiled.label for each in without_cap._lingering if each.id not in kept]
