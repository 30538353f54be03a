"""The labelled dialogues of ../shared, and what needs no model to measure on them."""

import json
import random
import re
import statistics
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from cases import SHARED
from wi_core import Engine, Entry, Lorebook, Settings
from wi_langchain import WorldInfoRetriever

CREDITS = {
    "dstc11": "DSTC11 track 5 (Zhao et al., 2023), © Amazon.com, Inc. or its affiliates, "
    "CDLA-Sharing-1.0",
    "kdtravel": "KdConv (Zhou et al., 2020), Apache-2.0",
    "mtrag": "MTRAG-UN (Rosenthal et al., 2026), Apache-2.0",
    "fairytale": "FairytaleQA (Xu et al., 2022), Apache-2.0",
    "glossary": "the Cloud Native Glossary, CC BY 4.0, with model-labelled questions",
    "zenless": "a lorebook from prolix-oc/ST-Presets, with questions made by rule",
}
BUDGETS = (512, 1024, 2048)
ENGLISH_BOOKS = (
    *("st-zenless-338.json", "chub-sengoku.json", "charbook-nightreign.json"),
    *("charbook-scifi.json", "st-toaru-2023.json", "st-kobold-sample-2023.json"),
    *("st-eldoria.json", "ccv3-seraphina.png", "nai-v4-starter.lorebook"),
)


class Turn(NamedTuple):
    messages: list[dict[str, str]]
    gold: set[str]  # ids of the entries that the reply used
    is_held_out: bool
    is_new_topic: bool


def book_of(name: str) -> Lorebook:
    rows = json.loads((SHARED / "dialogues" / name / "book.json").read_bytes())
    entries = [
        Entry(uid=row["id"], comment=row["name"], keys=row["keys"], content=row["content"])
        for row in rows
    ]
    return Lorebook(name=name, entries=entries)


def turns_of(name: str) -> Iterator[Turn]:
    """The constants were chosen on every other dialogue, starting with the first."""
    lines = (SHARED / "dialogues" / name / "chats.jsonl").read_bytes().splitlines()
    for number, chat in enumerate(map(json.loads, lines)):
        for turn in chat["turns"]:
            gold = {f"{name}.{uid}" for uid in turn["gold"]}
            yield Turn(
                chat["messages"][: turn["upto"]], gold, number % 2 == 1, turn.get("new", False)
            )


def with_typos(name: str) -> Iterator[Turn]:
    """The turns, with one slip in the rarest word of five letters or more in each question."""
    texts = (f"{entry.comment} {entry.content}".lower() for entry in book_of(name))
    having = Counter(word for text in texts for word in set(re.findall("[a-z]+", text)))
    rng = random.Random(0)
    for turn in turns_of(name):
        *earlier, question = turn.messages
        text = question["content"]
        if words := [word for word in re.findall("[A-Za-z]{5,}", text) if having[word.lower()]]:
            word = min(words, key=lambda word: having[word.lower()])
            cut, letter = rng.randrange(1, len(word) - 1), rng.choice("aeiourstnl")
            head, tail = word[:cut], word[cut:]
            slips = [tail[1] + tail[0] + tail[2:], tail[1:], letter + tail, letter + tail[1:]]
            text = text.replace(word, head + rng.choice(slips))
        yield turn._replace(messages=[*earlier, question | {"content": text}])


def engines(file: str) -> tuple[Engine, Engine]:
    book = Lorebook.load(SHARED / "lorebooks" / file)
    by_order, by_relevance = (Settings(selection=s, seed=0) for s in ("order", "relevance"))
    return Engine(book, settings=by_order), Engine(book, settings=by_relevance)


def tokens_off_topic(engine: Engine, model: object = None) -> float:
    """What a turn spends on the hotel chats, which have nothing to do with the book."""
    lore = WorldInfoRetriever(engine=engine, semantic=model)
    return statistics.mean(lore.scan({"history": t.messages}).tokens for t in turns_of("dstc11"))


def asked_about(engine: Engine) -> tuple[int, int]:
    """How many entries come for "Tell me about" and their first key, and of how many."""
    [book] = engine.books
    keyed = [entry for entry in book if entry.keys and entry.enabled]
    came = [f"{book.name}.{e.uid}" in engine.scan(f"Tell me about {e.keys[0]}") for e in keyed]
    return sum(came), len(came)
