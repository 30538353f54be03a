"""`semantic=` takes an embedding model, and needs no store and no threshold."""

import asyncio
import gc
import re
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from llama_index.core.embeddings import BaseEmbedding

import wi_llamaindex
from apps import ADAPTERS, TEMPLATE, ChatEngine, Prompt
from fakes import Finds, LlamaIndexModel, node
from helpers import SALTMERE, engine_of, entry, fired
from story import lore_in
from test_applications import ONE_OF_EACH
from test_long_chats import long_chat
from wi_core import Engine, Lorebook, Message, Scene, Settings
from wi_core.adapter import embedding
from wi_langchain import WorldInfoPrompt, WorldInfoRetriever

SAME = {"lizard": "dragon", "boat": "ferry", "job": "vet", "steed": "horse"}


class Words(Embeddings):
    """Each word is a direction, and a few words share one."""

    def __init__(self):
        self.batches, self.failures, self.delay = [], 0, 0

    def embed_documents(self, texts):
        if self.failures and len(self.batches) >= self.failures - 1:
            self.failures = 0
            raise ConnectionError("the model is down")
        self.batches.append(texts)
        time.sleep(self.delay)
        return list(map(self.embed_query, texts))

    def embed_query(self, text):
        vector = [0.0] * 2048
        for word in re.findall("[a-z]{3,}", text.lower()):
            vector[zlib.crc32(SAME.get(word, word).encode()) % 2048] = 1
        return vector

    @property
    def texts(self):
        return [text for batch in self.batches for text in batch]


class ForLlamaIndex(BaseEmbedding):
    words: object

    def _get_text_embedding(self, text):
        return self.words.embed_documents([text])[0]

    def _get_query_embedding(self, query):
        return self.words.embed_query(query)

    async def _aget_query_embedding(self, query):
        raise AssertionError("It would block the event loop.")


def fact(name, key, **fields):
    return entry(name, key, content=f"<_{name}_> A {key}.", **fields)


ENTRIES = fact("dragon", "dragon"), fact("ferry", "ferry"), fact("inn", "inn")


def scan(engine, text, model, **options):
    return WorldInfoRetriever(engine=engine, semantic=model).scan(text, **options)


@pytest.mark.parametrize("wrap", [lambda words: words, lambda words: ForLlamaIndex(words=words)])
def test_every_adapter_and_tool_takes_a_model_and_the_book_is_embedded_once(wrap):
    engine, model = engine_of(*ENTRIES), wrap(words := Words())
    for name in [*ONE_OF_EACH[1:], "Prompt.ainvoke", "Agent.ainvoke", "ChatEngine.achat"]:
        app = ADAPTERS[name](engine, semantic=model)
        assert [lore_in(app.say([], text)) for text in ("A lizard?", "Hello.")] == [
            {"dragon"},
            set(),
        ]
    assert engine.evaluate([{"chat": "A boat?", "fires": "ferry"}], semantic=model).recall == 1
    assert fired(engine.replay(["A boat?"], semantic=model).results[0]) == ["ferry"]
    assert len(words.texts) == 3


def test_after_a_reload_only_changed_text_is_embedded_and_a_chats_books_are_searched():
    model, own = Words(), Lorebook(name="own", entries=[fact("horse", "horse")])
    scan(engine_of(*ENTRIES), "Hello.", model)
    gc.collect()
    engine = engine_of(*ENTRIES[:2], fact("mill", "mill"))
    for books in ([own], [own.add(fact("cart", "cart"))]):
        assert fired(scan(engine, "A steed?", model, books=books)) == ["horse"]
    assert [len(batch) for batch in model.batches] == [3, 1, 1, 1]
    assert fired(scan(engine, "A steed?", model)) == []


def test_chats_that_begin_at_once_embed_the_book_once_in_batches():
    engine, model = engine_of(*(fact(f"e{n}", f"key{n}") for n in range(150))), Words()
    model.delay = 0.02
    with ThreadPoolExecutor(4) as users:
        list(users.map(lambda text: scan(engine, text, model), "abcd"))
    assert [len(batch) for batch in model.batches] == [64, 64, 22]


def test_long_work_shows_its_progress(monkeypatch, capsys):
    monkeypatch.setattr(embedding, "_PATIENCE", -1)
    scan(engine_of(*(fact(f"e{n}", f"key{n}") for n in range(70))), "a", Words())
    assert re.findall(r"(\d+) of 70", capsys.readouterr().err) == ["64", "70"]


@pytest.mark.parametrize("settings", [{}, {"selection": "relevance"}, {"dialect": "sillytavern"}])
def test_the_rules_apply_and_a_refused_hit_takes_no_place(settings):
    hodds = {"character_filter": {"names": ["Hodd"]}}
    refused = [fact(f"n{n}", "dragon", **(hodds if n % 2 else {"when": "x"})) for n in range(40)]
    if settings.get("dialect") != "sillytavern":  # There a hit is forced, and then rolls.
        refused += [fact(f"p{n}", "dragon", probability=0) for n in range(12)]
        refused += [fact(f"r{n}", "dragon", delay_until_recursion=1) for n in range(12)]
    wanted = entry("wanted", "wyrm", content="<_wanted_> A dragon sleeps.")
    engine = engine_of(
        *refused,
        fact("secret", "dragon", exact=True),
        wanted,
        max_similar=1,
        recursive=False,
        **settings,
    )
    assert fired(scan(engine, "A lizard?", model := Words())) == ["wanted"]
    assert fired(scan(engine, "A lizard?", model, scene=Scene(char="Hodd"))) == ["n1"]


def test_explain_says_what_the_search_did():
    result = scan(
        engine_of(*ENTRIES, fact("second", "dragon"), max_similar=1, recursive=False),
        "A lizard?",
        Words(),
    )
    assert result.explain("inn").detail.endswith("ranked it number 3, too far in meaning")
    assert "ranked it number 2, but better hits" in result.explain("second").detail


def test_a_failing_model_is_tried_again_and_loses_only_its_batch():
    engine, model = engine_of(*ENTRIES, *(fact(f"e{n}", f"key{n}") for n in range(70))), Words()
    model.failures = 2
    with pytest.raises(ConnectionError):
        scan(engine, "A lizard?", model)
    model.failures, lenient = (
        1,
        WorldInfoRetriever(engine=engine, semantic=model, on_semantic_error="warn"),
    )
    with pytest.warns(RuntimeWarning, match="only keys"):
        assert fired(lenient.scan("A lizard at the inn?")) == ["inn"]
    assert (fired(lenient.scan("A lizard?")), len(model.texts)) == (["dragon"], 73)


async def test_a_slow_model_does_not_block_the_event_loop():
    model, ticks = Words(), 0
    model.delay = 0.2
    turn = asyncio.ensure_future(
        WorldInfoPrompt(engine_of(*ENTRIES), TEMPLATE, semantic=model).ainvoke("x")
    )
    while not turn.done():
        ticks += bool(model.batches)
        await asyncio.sleep(0.001)
    assert ticks > 1


@pytest.mark.parametrize("kind", [Prompt, ChatEngine])
def test_old_messages_are_recalled_by_meaning_and_each_is_embedded_once(kind):
    history, model = long_chat("I earn my living as a vet.", "", 200)[:-1], Words()
    engine, how = (
        Engine([], settings=Settings(max_context=600)),
        "invoke" if kind is Prompt else "chat",
    )
    assert "vet" not in kind(engine, how).say(history, "What is my job?")
    app, sizes = kind(engine, how, semantic=model), []
    for _ in range(3):
        assert "User: I earn my living as a vet." in app.say(history, "What is my job?")
        sizes.append(len(model.texts))
    assert sizes[0] == 256 < sizes[1] == sizes[2] == len(set(model.texts))


def test_the_vectors_of_messages_take_bounded_memory(monkeypatch):
    monkeypatch.setattr(embedding, "MOST_REMEMBERED", 100 * (2048 * 4 + 200))
    app = Prompt(
        Engine([], settings=Settings(max_context=600)), "invoke", semantic=(model := Words())
    )
    for _ in range(3):
        app.say(long_chat("a", "b", 200)[:-1], "What is my job?")
    assert len(model.texts) == 50


def test_a_passage_that_an_index_and_the_book_both_hold_is_sent_once():
    text = "## Otters\n\nOtters eat crabs, and they sleep on their backs."
    more = "Herons wade in the shallows, and eat the fish there."
    engine = Engine(Lorebook.from_documents([text]))
    found = [Document(text), Document(f"{text}\n\n{more}"), Document("Otters")]
    sent = (
        WorldInfoPrompt(engine, TEMPLATE).invoke({"input": "Otters?", "context": found}).to_string()
    )
    assert (sent.count("eat crabs"), sent.count(more)) == (1, 1)
    llm, index = LlamaIndexModel(), Finds([node(text, file_name="otters.md")])
    reply = wi_llamaindex.WorldInfoChatEngine(engine, llm=llm, retriever=index).chat("Otters?")
    assert (llm.log.text.count("eat crabs"), len(reply.source_nodes)) == (1, 1)


def test_a_chat_is_on_topic_when_a_speaker_has_an_entry():
    book, said = (
        Lorebook.load(SALTMERE),
        "Blimey, zounds, gadzooks, forsooth, coppers and crossing.",
    )
    engine = Engine(book, settings=Settings(selection="relevance"))
    results = [engine.scan([Message(said, name=name)]) for name in ("Hodd", "Zed")]
    assert ["Ferry" in result for result in results] == [True, False]
