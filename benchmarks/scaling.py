"""How time and memory grow: with the book, the history, the users, a chain and a message."""

import gc
import itertools
import json
import runpy
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from cases import SHARED, Case, engine_for
from timing import alternating_ms, in_new_process
from wi_core import Engine, Entry, Lorebook, Message, Scene, Settings

WORKLOAD = SHARED / "peer" / "workload.py"
EXAMPLE = Path(__file__).parents[1] / "examples" / "saltmere.yaml"


def workload(entries: int, language: str = "en") -> Case:
    return runpy.run_path(str(WORKLOAD))["make_case"](entries, language)


def compared(small: float, large: float, unit: str = "ms") -> str:
    return f"{large:,.2f} against {small:,.2f} {unit}: {large / small:.2f}×"


def chatter(case: Case, older: int = 2, **settings: str) -> Callable[[], None]:
    """Each call is the next turn of the case's chat, which has `older` messages ahead of it."""
    chat = [Message(m["text"], ("user", "assistant")[i % 2]) for i, m in enumerate(case["chat"])]
    engine, scene = (
        engine_for(case, "standard" if settings else "sillytavern", **settings),
        Scene(**case["scene"]),
    )
    history, unsaid = [chat[i % 2] for i in range(older - 1)], iter(chat[1:])
    state = engine.scan(history, state={}).state

    def turn() -> None:
        nonlocal state
        history.extend(itertools.islice(unsaid, 2))
        state = engine.scan(history, state=state, scene=scene).state

    return turn


def book_size(language: str) -> str:
    turns = [chatter(workload(entries, language)) for entries in (300, 30_000)]
    return compared(*alternating_ms(turns, 59))


def conditions() -> str:
    cases = [workload(300), workload(30_000)]
    for case in cases:
        case["scene"]["variables"] = {"stage": 3}
        for uid, row in case["books"][0]["file"]["entries"].items():
            row["when"] = f"stage >= 2 and stage != {uid}.5"
    return compared(*alternating_ms(list(map(chatter, cases)), 59))


def history(**settings: str) -> str:
    chats = [chatter(workload(3_000), older, **settings) for older in (20, 10_000)]
    return compared(*alternating_ms(chats, 59))


def megabytes(field: str) -> float:
    """Of the whole process, so that the automaton counts. Linux only."""
    gc.collect()
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


@contextmanager
def world_file(case: Case) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "world.json"
        path.write_text(json.dumps(case["books"][0]["file"], ensure_ascii=False), "utf-8")
        yield path


def build_cost(path: Path, selection: str = "order") -> tuple[float, float]:
    """Milliseconds, and megabytes at the peak."""
    Engine(Lorebook(entries=[Entry()]))
    before, started = megabytes("VmRSS"), time.perf_counter()
    engine = Engine(Lorebook.load(path), settings=Settings(selection=selection), count_tokens=len)
    engine.scan("")
    elapsed = (time.perf_counter() - started) * 1000
    return elapsed, megabytes("VmHWM") - before


def building() -> dict[str, str]:
    costs = []
    for entries in (3_000, 30_000):
        with world_file(workload(entries)) as path:
            runs = [in_new_process(build_cost, path) for _ in range(5)]
        costs.append(map(statistics.median, zip(*runs, strict=True)))
    times, peak = zip(*costs, strict=True)
    return {
        "Load and build, 30,000 entries against 3,000": compared(*times),
        "Peak memory, 30,000 entries against 3,000": compared(*peak, "MB"),
    }


def relevance(entries: int, language: str) -> dict[str, str]:
    case, selections = workload(entries, language), ("order", "relevance")
    turns = alternating_ms([chatter(case, selection=name) for name in selections], 59)
    with world_file(case) as path:
        runs = [
            [in_new_process(build_cost, path, name)[0] for name in selections] for _ in range(3)
        ]
    return {
        "By relevance against by order": f"{entries:,} entries, {language}",
        "Turn": compared(*turns),
        "Load and build": compared(*map(statistics.median, zip(*runs, strict=True))),
    }


def own_book() -> str:
    """The book is new on every turn, as if a fact had just been learned."""

    def learning(entries: int) -> Callable[[], object]:
        engine, numbers = engine_for(workload(entries), "standard"), itertools.count()

        def turn() -> object:
            facts = [Entry(keys=[f"fact{n}"], content=f"{next(numbers)}") for n in range(10)]
            return engine.scan("fact1", books=[Lorebook(name="learned", entries=facts)])

        return turn

    return compared(*alternating_ms([learning(300), learning(30_000)], 59))


def memory_over_turns() -> str:
    """The example world has the user's name in a regex key and in content."""
    engine, readings = Engine(Lorebook.load(EXAMPLE), count_tokens=len), []
    for turn in range(1, 50_001):
        engine.scan(f"I steal {turn} coins at the inn.", scene=Scene(user=f"User {turn}"))
        if turn % 10_000 == 0:
            readings.append(f"{megabytes('VmRSS'):.1f}")
    return f"{', '.join(readings)} MB"


def prompt_overhead() -> str:
    # The processes that measure the core import this file, and must not carry a framework.
    from langchain_core.messages import AIMessage, HumanMessage
    from langchain_core.prompts import ChatPromptTemplate

    from wi_langchain import WorldInfoPrompt

    case = workload(3_000)
    chat = [(HumanMessage, AIMessage)[i % 2](m["text"]) for i, m in enumerate(case["chat"])]
    inputs = [{"history": chat[:i][-20:], "input": chat[i].text} for i in range(0, len(chat), 2)]
    template = ChatPromptTemplate(
        [("system", "Be a guide."), ("placeholder", "{history}"), ("human", "{input}")]
    )
    prompt, engine = (
        WorldInfoPrompt(engine_for(case, "standard"), template),
        engine_for(case, "standard"),
    )
    config = {"configurable": {"thread_id": 1}}
    texts = [[*(message.text for message in x["history"]), x["input"]] for x in inputs]
    for_bare, for_prompt, state = zip(inputs, texts, strict=True), iter(inputs), None

    def bare() -> None:
        nonlocal state
        values, messages = next(for_bare)
        state = engine.scan(messages, state=state).state
        template.invoke(values, config)

    return compared(*alternating_ms([bare, lambda: prompt.invoke(next(for_prompt), config)], 60))


def long_prompt(**settings: object) -> str:
    """Lore from the first turn lingers all the way, so the whole history is in play."""
    from langchain_core.messages import AIMessage, HumanMessage
    from langchain_core.prompts import ChatPromptTemplate

    from wi_langchain import WorldInfoPrompt

    template = ChatPromptTemplate(
        [("system", "Be a guide."), ("placeholder", "{history}"), ("human", "{input}")]
    )
    engine = Engine(Lorebook.load(EXAMPLE), settings=Settings(layout="append", **settings))
    prompt, config = WorldInfoPrompt(engine, template), {"configurable": {"thread_id": 1}}
    values: dict = {"history": [], "input": "Who is the king?"}

    def turn(skipped: int = 0) -> None:
        filler = (
            (HumanMessage, AIMessage)[n % 2](f"Line {n} of the talk.") for n in range(skipped)
        )
        values["history"] += [HumanMessage(values["input"]), AIMessage("I see."), *filler]
        values["input"] = f"Is there an inn at stop {len(values['history'])}?"
        prompt.invoke(values, config)

    prompt.invoke(values, config)
    turn(skipped=10_000)
    return compared(*alternating_ms([lambda: template.invoke(values, config), turn], 30))


def without_state() -> str:
    """The example world has timers, places and a counter, so its earlier turns are played."""
    engine, talk = Engine(Lorebook.load(EXAMPLE)), workload(300)["chat"]
    keys = [entry.keys[0] for entry in engine.books[0] if entry.keys]
    chat = [
        Message(f"{talk[n % 120]['text']} {keys[n * 7 % len(keys)]}", ("user", "assistant")[n % 2])
        for n in range(2_001)
    ]
    times = alternating_ms([partial(engine.scan, chat[: n + 1]) for n in (20, 200, 2_000)], 5)
    return ", ".join(f"{each:,.0f}" for each in times) + " ms"


def chain() -> str:
    def scan(length: int) -> Callable[[], object]:
        entries = [Entry(keys=[f"k{i}"], content=f"k{i + 1}") for i in range(length)]
        engine = Engine(
            Lorebook(entries=entries), settings=Settings(budget=10**9), count_tokens=len
        )
        return partial(engine.scan, "k0")

    return compared(*alternating_ms([scan(5_000), scan(50_000)], 3))


def message() -> str:
    engine = Engine(Lorebook.load(EXAMPLE))
    line = "The king's men saw a dragonfly near the café by the docks. "
    scans = [partial(engine.scan, line * (size // len(line))) for size in (10**6, 10**7)]
    return compared(*alternating_ms(scans, 3))


def figures() -> dict[str, str]:
    found = {}
    if WORKLOAD.exists():
        found["Turn, 30,000 entries against 300, English"] = book_size("en")
        found["Turn, 30,000 entries against 300, Chinese"] = book_size("zh")
        found["The same in English, with a condition on every entry"] = conditions()
        found["Turn, 10,000 messages of history against 20"] = history()
        found["The same, by relevance"] = history(selection="relevance")
        found["Turn with a new book of 10 entries, 30,000 entries against 300"] = own_book()
        found["Turn with no state, at 20, 200 and 2,000 messages"] = without_state()
        found["WorldInfoPrompt against the template plus the scan"] = prompt_overhead()
    if WORKLOAD.exists() and sys.platform == "linux":
        found |= building()
    if sys.platform == "linux":
        found["Process memory after each 10,000 users"] = in_new_process(memory_over_turns)
    found["WorldInfoPrompt against its template, 10,000 messages under `append`"] = long_prompt()
    found["Chain of 50,000 entries against 5,000"] = chain()
    found["Message of 10 MB against 1 MB"] = message()
    return found
