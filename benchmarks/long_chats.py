"""Recall, the bill and the time in chats that do not fit. docs/measurements.md has the method.

Usage: python benchmarks/long_chats.py
"""

import json
import statistics
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import bm25s
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, trim_messages
from langchain_core.prompts import ChatPromptTemplate

import models
from caching import BOOKS, long_chat
from cases import SHARED
from retrieval import terms
from timing import alternating_ms, median_ms, print_table
from wi_core import Engine, Lorebook, Settings
from wi_core.adapter import Host, Options, Parts, Turn, run
from wi_core.prompt.messages import Dicts
from wi_core.text.tokens import count_o200k
from wi_core.workbench.replay.bills import bill
from wi_langchain import WorldInfoPrompt

CONTEXT, RECALLED = 4096, 512
TEMPLATE = ChatPromptTemplate(
    [("system", "{rules}"), ("placeholder", "{history}"), ("human", "{input}")]
)
count = cache(count_o200k)


def locomo() -> list[dict]:
    return list(
        map(json.loads, (SHARED / "dialogues/locomo/chats.jsonl").read_bytes().splitlines())
    )


def filled(places: Iterable[int], lines: Sequence[str], room: int) -> Iterator[int]:
    for place in places:
        if (room := room - count(lines[place]) - 1) < 0:
            return
        yield place


def places_in(engine: Engine, history: list[dict], model: object = None) -> set[int]:
    """Those of the messages that reach the prompt."""
    turn = Turn(Options(engine=engine, semantic=model), Dicts(), history)
    prompt = run(turn.steps(Host(), lambda lore: Parts([], history))).prompt
    return {*range(prompt.left_out, len(history)), *(each.place for each in prompt.recalled)}


def recall() -> dict[str, str]:
    engine, shares = Engine([], settings=Settings(max_context=CONTEXT)), {}
    for chat in locomo():
        messages = chat["messages"]
        lines = [f"{message['name']}: {message['content']}" for message in messages]
        index = bm25s.BM25(k1=1.2, b=0.75)
        index.index(list(map(terms, lines)), show_progress=False)
        newest_first = range(len(lines))[::-1]
        window, shorter = (
            set(filled(newest_first, lines, n)) for n in (CONTEXT, CONTEXT - RECALLED)
        )
        for asked in chat["questions"]:
            history = [*messages, {"role": "user", "content": asked["question"]}]
            ranked = (-index.get_scores(terms(asked["question"]))).argsort()
            found = {
                "A plain window": window,
                "With BM25": shorter.union(
                    filled((n for n in ranked if n not in shorter), lines, RECALLED)
                ),
                "worldinfo": places_in(engine, history),
                **{
                    f"With {name}": places_in(engine, history, models.model(name))
                    for name in models.PREFIXES
                },
            }
            for method, places in found.items():
                shares.setdefault(method, []).append(
                    statistics.mean(n in places for n in asked["gold"])
                )
    return {method: f"{statistics.mean(own):.3f}" for method, own in shares.items()}


def bills(title: str, turns: int = 300, limit: int = 8192) -> dict[str, str]:
    book = Lorebook.load(SHARED / "lorebooks" / BOOKS[title])
    names = [entry.keys[0] for entry in book if entry.enabled and entry.keys]
    chat, system = long_chat()["make_chat"](names, 0, turns), long_chat()["SYSTEM"]

    def trimmed(history: list[dict]) -> list[dict]:
        """As an application would, with room for the system text and a budget of lore."""
        kept = trim_messages(
            history,
            max_tokens=limit - count(system) - limit // 4,
            token_counter=lambda messages: sum(count(m.text) + 4 for m in messages),
            start_on="human",
        )
        return history[-len(kept) :]

    def prompts(*, is_ours: bool, mark: str | bool) -> Iterator[list[dict]]:
        size = {"max_context": limit} if is_ours else {}
        engine, state = Engine(book, settings=Settings(layout="append", seed=0, **size)), None
        for end in range(1, len(chat), 2):
            history = chat[:end] if is_ours else trimmed(chat[max(0, end - 101) : end])
            state = (result := engine.scan(history, state=state)).state
            yield result.compose(history, system=system, cache_mark=mark)

    row = {"Billed tokens a turn, ours against `trim_messages`": title}
    for name, provider in {
        "Anthropic": "anthropic",
        "GPT-5.6": "openai",
        "Automatic": "automatic",
    }.items():
        mark = provider != "automatic" and provider
        ours, theirs = (
            bill(prompts(is_ours=each, mark=mark), count, provider) / turns
            for each in (True, False)
        )
        row[name] = f"{ours:,.0f} against {theirs:,.0f}: {ours / theirs:.2f}×"
    return row


def times(length: int) -> dict[str, str]:
    said = [message["content"] for chat in locomo() for message in chat["messages"]]
    history: list[BaseMessage] = [
        (HumanMessage, AIMessage)[n % 2](f"{said[n % len(said)]} ({length}, {n})")
        for n in range(length)
    ]
    book = Lorebook.load(SHARED / "lorebooks" / BOOKS["Sengoku"])
    prompt = WorldInfoPrompt(Engine(book, settings=Settings(max_context=8192)), TEMPLATE)
    values = {
        "rules": "Be a friend.",
        "history": history,
        "input": "When did Melanie paint a sunrise?",
    }
    prompt.invoke(values | {"history": history[-600:]})  # It loads the tokenizer and the stemmer.
    cold = median_ms(lambda: prompt.invoke(values), 1)
    thread = {"configurable": {"thread_id": 1}}
    calls = [lambda: prompt.invoke(values, thread), lambda: prompt.invoke(values)]
    *warm, bare = alternating_ms([*calls, lambda: TEMPLATE.invoke(values)], 21)
    with_id, without = (f"{ms:.1f} ms, {ms / bare:.1f}×" for ms in warm)
    return {
        "Messages": f"{length:,}",
        "Cold turn": f"{cold:,.0f} ms",
        "Warm turn, against the bare template": with_id,
        "With no thread id": without,
    }


if __name__ == "__main__":
    if not SHARED.exists():
        sys.exit("The chats and the books are kept in ../shared, which is not here.")
    print("locomo: LoCoMo (Maharana et al., 2024), CC BY-NC 4.0")
    print_table([recall()])
    print_table(list(map(bills, BOOKS)))
    print_table(list(map(times, (5_000, 10_000, 20_000))))
