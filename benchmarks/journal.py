"""What a journal brings to a changing story and to LoCoMo, and what it costs.

The learner is scripted, so this measures what happens to facts, and not how good a model's are.
docs/measurements.md describes the method.

Usage: python benchmarks/journal.py
"""

import itertools
import json
import random
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

import yaml
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langchain_core.stores import InMemoryByteStore

from cases import SHARED
from timing import alternating_ms, print_table
from wi_core import Engine, Journal, Lorebook, Scene, Settings
from wi_langchain import WorldInfoPrompt

HERE = Path(__file__).parent
BOOK = Lorebook.load(HERE.parent / "examples/saltmere.yaml")
TOPICS = yaml.safe_load((HERE / "story.yaml").read_bytes())
TEMPLATE = ChatPromptTemplate(
    [("system", "Narrate."), ("placeholder", "{history}"), ("human", "{input}")]
)
THREAD, TURNS, CONTEXT = {"configurable": {"thread_id": 1}}, 300, 4096
DOINGS = ["stroll along", "look across", "wait beside", "hurry past", "sit down near", "listen at"]
PLACES = ["the quay", "the well", "the rope walk", "the north gate", "the smithy", "the bridge"]
SCENERY = """Gulls wheel over the wet slates. A cart rattles by, and its driver curses the ruts.
The wind smells of tar and weed. Somebody is singing behind a shutter, badly and with feeling.
Clouds pile up in the west. Two boys race past with a stolen loaf. A bell counts the hour.
The light is going. A dog watches you from a doorway, and decides against it. Rain begins.
An old woman nods as if she knew you. Smoke hangs low in the lane. The tide is on the turn."""
SENTENCES = [f"{each.strip()}." for each in SCENERY.split(".") if each.strip()]


def scripted(facts_for: Callable[[str], list[dict]]) -> RunnableLambda:
    """A learner that gives the facts of each line that it is shown."""

    def answer(question: str) -> str:
        lines = question.partition("\nMessages:\n")[2].partition("\n\n")[0].splitlines()
        return json.dumps({"facts": [f for line in lines for f in facts_for(json.loads(line))]})

    return RunnableLambda(answer)


def facts_of_the_story(line: str, *, has_few_keys: bool = False) -> list[dict]:
    """Beside those that are asked about, each stroll gives one that nobody needs."""
    if line.startswith("Ada: On day"):
        return [
            {"title": line[8:].partition(",")[0], "text": line[5:].replace(" I ", " Ada would ")}
        ]
    return [
        {"title": topic["title"], "text": fact, "keys": topic["few_keys"] if has_few_keys else keys}
        | {"amends": f"saltmere.{topic.get('amends')}"}
        for topic in TOPICS
        for said, fact, keys in topic["versions"]
        if line.endswith(said)
    ]


def script(rng: random.Random) -> list[tuple[str, dict | None, int]]:
    """Each turn's message and, if that is a question, its topic and the version that is true."""
    changes = [topic for topic in TOPICS for _ in topic["versions"]]
    rng.shuffle(changes)
    due = dict(zip(sorted(rng.sample(range(TURNS - 50), len(changes))), changes, strict=True))
    versions, turns = {}, []
    for turn in range(TURNS):
        known = [topic for topic in TOPICS if topic["title"] in versions]
        if topic := due.get(turn):
            versions[topic["title"]] = version = versions.get(topic["title"], -1) + 1
            turns.append((topic["versions"][version][0], None, 0))
        elif known and rng.random() < 0.25:
            topic = rng.choice(known)
            turns.append((rng.choice(topic["questions"]), topic, versions[topic["title"]]))
        else:
            turns.append((f"On day {turn}, I {rng.choice(DOINGS)} {rng.choice(PLACES)}.", None, 0))
    return turns


def story(title: str, layout: str = "positions", **options: object) -> dict[str, str]:
    engine, verdicts = Engine(BOOK, settings=Settings(max_context=CONTEXT, layout=layout)), []
    for seed in range(5):
        rng, history = random.Random(seed), []
        prompt = WorldInfoPrompt(
            engine, TEMPLATE, scene=Scene(user="Ada"), cache_mark=False, **options
        )
        for text, topic, version in script(rng):
            sent = prompt.invoke({"input": text, "history": history}, THREAD).to_string()
            if topic:
                *outdated, current = (each[:2] for each in topic["versions"][: version + 1])
                outdated += [[BOOK[topic["amends"]].content]] if "amends" in topic else []
                has = [any(each in sent for each in texts) for texts in (current, *outdated)]
                verdicts.append("current" if has[0] else "outdated" if any(has) else "nothing")
            history += [HumanMessage(text), AIMessage(" ".join(rng.choices(SENTENCES, k=18)))]
    shares = {
        heading: f"{verdicts.count(kind) / len(verdicts):.3f}"
        for kind, heading in {
            "current": "The current fact",
            "outdated": "Only an outdated one",
            "nothing": "Neither",
        }.items()
    }
    return {f"{len(verdicts)} questions": title, **shares}


def rows_of(file: str) -> list[dict]:
    return list(map(json.loads, (SHARED / "dialogues/locomo" / file).read_bytes().splitlines()))


def locomo() -> dict[str, str]:
    engine, shares = Engine([], settings=Settings(max_context=CONTEXT)), {}
    for chat, published in zip(rows_of("chats.jsonl"), rows_of("facts.jsonl"), strict=True):
        messages, by_line, cited = chat["messages"], {}, {}
        for number, fact in enumerate(published["facts"]):
            last = messages[max(fact["messages"])]
            row = {"title": f"F{number}", "text": fact["text"], "keys": [fact["speaker"]]}
            by_line.setdefault(f"{last['name']}: {last['content'].strip()}", []).append(row)
            cited[row["title"]] = fact["messages"]
        learner = scripted(lambda line, known=by_line: known.get(line, []))
        book = WorldInfoPrompt(engine, TEMPLATE, learn=learner).learn(1, messages).book()
        for asked in chat["questions"]:
            history = [*messages, {"role": "user", "content": asked["question"]}]
            for way, books in {"No journal": (), "With its published facts": book}.items():
                prompt = (result := engine.scan(history, books=books)).prompt(history)
                places = {
                    *range(prompt.left_out, len(history)),
                    *(m.place for m in prompt.recalled),
                }
                sent = (each for each in result.activated if each.id not in prompt.gave_way)
                places.update(place for each in sent for place in cited[each.entry.comment])
                shares.setdefault(way, []).append(
                    statistics.mean(n in places for n in asked["gold"])
                )
    return {way: f"{statistics.mean(own):.3f}" for way, own in shares.items()}


class CountingStore(InMemoryByteStore):
    written = 0

    def mset(self, pairs: list[tuple[str, bytes]]) -> None:
        self.written += sum(len(value) for _, value in pairs)
        super().mset(pairs)


def cost(length: int, facts: int = 2000) -> dict[str, str]:
    """A growing chat, in which every fifth turn learns one fact, and so indexes them all anew."""
    texts = [fact["text"] for chat in rows_of("facts.jsonl") for fact in chat["facts"]]
    said = [message["content"] for chat in rows_of("chats.jsonl") for message in chat["messages"]]
    asked = itertools.cycle(each["question"] for each in rows_of("chats.jsonl")[0]["questions"])
    rows = [{"title": f"F{n}", "text": f"{texts[n % len(texts)]} ({n})"} for n in range(facts)]
    history: list[BaseMessage] = [
        (HumanMessage, AIMessage)[n % 2](f"{said[n % len(said)]} ({n})") for n in range(length)
    ]
    engine, store, new = Engine(BOOK, settings=Settings(max_context=8192)), CountingStore(), []
    learner = RunnableLambda(lambda _: json.dumps({"facts": new}))
    plain, empty = (WorldInfoPrompt(engine, TEMPLATE, learn=each) for each in (None, learner))
    full = WorldInfoPrompt(engine, TEMPLATE, learn=learner, store=store)
    full.set_journal(Journal.from_dict({"version": 1, "facts": rows}), 1)
    whole, times, sizes = store.written, [], []
    for prompt in (empty, full):
        prompt.learn(1, history)
    for turn in range(100):
        values, before = {"input": next(asked), "history": history}, store.written
        new[:] = []
        calls = [lambda p=each, v=values: p.invoke(v, THREAD) for each in (plain, empty, full)]
        own = alternating_ms(calls[:2], 1)
        new[:] = [{"title": f"New {turn}", "text": f"It is turn {turn}."}]
        times.append([*own, *alternating_ms(calls[2:], 1)])
        sizes.append(store.written - before)
        history = [*history, HumanMessage(values["input"]), AIMessage(f"{said[turn]} ({turn})")]
    without, none, many = map(statistics.median, zip(*times, strict=True))
    return {
        "Messages": f"{length:,}",
        "No `learn=`": f"{without:.1f} ms",
        "No facts": f"{none:.1f} ms",
        f"{facts:,} facts": f"{many:.1f} ms: {many / none:.1f}×",
        "A turn that learns": f"{statistics.median(row[2] for row in times[5::5]):.0f} ms",
        "Stored in a turn": f"{statistics.mean(sizes) / 1000:.0f} of {whole / 1000:.0f} kB",
    }


def main() -> None:
    learner = scripted(facts_of_the_story)
    terse = scripted(partial(facts_of_the_story, has_few_keys=True))
    ways = [story("No journal"), story("`learn=`", learn=learner)]
    ways.append(story("`learn=`, under `append`", "append", learn=learner))
    print_table([*ways, story("`learn=`, with one or two keys a fact", learn=terse)])
    if SHARED.exists():
        print("locomo: LoCoMo (Maharana et al., 2024), CC BY-NC 4.0")
        print_table([locomo()])
        print_table(list(map(cost, (20, 4000))))


if __name__ == "__main__":
    main()
