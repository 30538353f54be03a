"""A prompt: its figures, why its cut falls where it does, and what became of each message."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from wi_core.index.catalog import Catalog
from wi_core.prompt.messages import MessageFormat, message_of
from wi_core.prompt.sizes import is_media
from wi_core.prompt.whole import Fit, Prompt
from wi_core.text.strings import counted
from wi_core.workbench.render import MAX_ROWS, render


class Line(NamedTuple):
    number: int
    speaker: str
    text: str
    why: str = ""


class Run(NamedTuple):
    """Messages in a row that were all "kept", "cut" or "recalled"."""

    status: str
    numbers: range
    lines: list[Line]


def prompt_html(prompt: Prompt[Any]) -> str:
    outcome = prompt._placement._outcome
    return render("prompt", outcome.catalog.books if outcome else (), view=prompt_data(prompt))


def prompt_data(prompt: Prompt[Any], *, is_brief: bool = False) -> dict[str, Any]:
    """A brief one has the texts of the recalled messages only, for a view of many prompts."""
    fit, outcome = prompt._fit, prompt._placement._outcome
    size = fit.size_of(prompt)
    sent = () if is_brief else prompt.messages[-MAX_ROWS:]
    has_lingered = any(each.text != each.active for each in prompt._placement._attachments)
    return {
        "size": size,
        "limit": fit.limit,
        "is_estimate": not (outcome and outcome.catalog.settings.max_context),
        "used": _used(prompt, size),
        "spare": _spare(prompt, size),
        "why_cut": why_cut(prompt),
        "gave_way": list(_titles(prompt.gave_way, outcome.catalog)) if outcome else [],
        "lost_lingering": has_lingered and not fit.placement._attachments,
        "has_recalled": bool(prompt.recalled),
        "runs": list(_runs(prompt, is_brief)),
        "sent": [_line(fit.form, message, 0) for message in sent],
        "total_sent": len(prompt.messages),
    }


def _titles(ids: Sequence[str], catalog: Catalog) -> Iterator[str]:
    return (entry.label if (entry := catalog.get(each)) else each for each in ids)


def _used(prompt: Prompt[Any], size: int) -> dict[str, int]:
    parts = {**prompt.tokens, "roles and tags": size - sum(prompt.tokens.values())}
    return {part: tokens for part, tokens in parts.items() if tokens}


def _spare(prompt: Prompt[Any], size: int) -> dict[str, int]:
    """What is left of the limit, by what it was kept for."""
    fit = prompt._fit
    free = max(0, fit.limit - size)
    for_recall = min(free, max(0, fit.kept_for_recall - prompt.tokens["recalled"]))
    for_lore = min(free - for_recall, fit.cut.kept_for_lore if fit.cut else 0)
    parts = {
        "kept for recall": for_recall,
        "kept for the next turn's lore": for_lore,
        "free": free - for_recall - for_lore,
    }
    return {part: tokens for part, tokens in parts.items() if tokens}


def why_cut(prompt: Prompt[Any]) -> str:
    fit = prompt._fit
    if fit.oldest > fit.start:
        why = _why_here(fit)
    elif fit.form.model.keeps_the_chat:
        why = "the provider keeps the chat, so we cut nothing"
    elif not fit.limit:
        why = "the size of the context is not known, so we cut nothing"
    else:
        why = "the rest fits" if fit.parts.earlier else "the whole chat fits"
    if fit.parts.earlier:
        why = f"the memory had cut {counted(len(fit.parts.earlier), 'message')}, and {why}"
    return f"{why[0].upper()}{why[1:]}."


def _why_here(fit: Fit[Any]) -> str:
    def message(place: int) -> str:
        return f"message {place + _shift(fit) + 1:,}"

    if not (cut := fit.cut):
        return "what cannot be cut leaves no room for the older messages"
    lore = " and their lore" if any(each.back for each in fit.placement._attachments) else ""
    room = f"the older messages{lore} have room for {counted(max(0, cut.room), 'token')}"
    if cut.fits == fit.oldest:
        return f"{room}, and {message(cut.fits - 1)} would pass that"
    causes = {
        "so that it can stay there for some turns and the prompt stay cached": cut.steady
        > cut.fits,
        "so that the history opens with a whole turn": cut.at_a_turn > cut.steady,
        "since the texts took more once they were joined": fit.oldest > cut.at_a_turn,
    }
    why = ", and ".join(cause for cause, holds in causes.items() if holds)
    return (
        f"{room}, which reaches back to {message(cut.fits)}, "
        f"but the cut falls before {message(fit.oldest)}, {why}"
    )


def _shift(fit: Fit[Any]) -> int:
    """From a place in the chat to one in the history, which has what a memory cut."""
    return len(fit.parts.earlier) - fit.start if fit.parts.earlier else 0


def _runs(prompt: Prompt[Any], is_brief: bool) -> Iterator[Run]:
    fit = prompt._fit
    earlier, chat = fit.parts.earlier, fit.parts.chat
    history = [*earlier, *chat[fit.start :]] if earlier else chat
    end = fit.oldest + _shift(fit)
    statuses = ["kept"] * len(history)
    statuses[end - prompt.left_out : end] = ["cut"] * prompt.left_out
    recalled = {}
    for place, speaker, text, _ in prompt.recalled:
        statuses[place] = "recalled"
        recalled[place + 1] = Line(place + 1, speaker, text, prompt.why_recalled[place])
    numbers = range(1, 1)
    for status, alike in groupby(statuses):
        numbers = range(numbers.stop, numbers.stop + len(list(alike)))
        if status == "recalled":
            yield Run(status, numbers, [recalled[number] for number in numbers])
        else:
            shown = () if is_brief else numbers[:MAX_ROWS]
            yield Run(status, numbers, [_line(fit.form, history[n - 1], n) for n in shown])


def _line(form: MessageFormat[Any], item: Any, number: int) -> Line:
    message = message_of(form, item)
    text = "\n".join(filter(None, [message.text, *_besides_text(form, item)]))
    role = "assistant" if form.read(item).get("tool_calls") else message.role
    return Line(number, message.name or role, text)


def _besides_text(form: MessageFormat[Any], item: Any) -> Iterator[str]:
    """Pictures and a tool's calls take room too, so a message with only those is not blank."""
    fields = form.read(item)
    content = fields.get("content")
    blocks: Sequence[Any] = content if isinstance(content, list) else ()
    for block in (*blocks, *(fields.get("tool_calls") or ())):
        if is_media(block):
            yield "[a picture or a file]"
        elif isinstance(block, dict) and "text" not in block:
            yield json.dumps(block, ensure_ascii=False, default=repr)
