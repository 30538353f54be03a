import dataclasses
import gc
import hashlib
import inspect
import pickle

import pytest
import regex
from tiktoken_ext import openai_public

from helpers import ROOT, chat, engine_of, entry, fired
from wi_core import Engine, Entry, Lorebook, LorebookError, Message, Position, Scene, Settings
from wi_core.text import tokens

BOOK = Lorebook(
    entries=[entry("Dragon", "dragon"), entry("Twin"), entry("Twin"), entry("Elf", uid=7)]
)


def test_a_uid_is_the_unique_title_or_else_the_index():
    assert [item.uid for item in BOOK] == ["Dragon", 1, 2, 7]
    assert BOOK["Elf"] is BOOK[7] is BOOK["world.7"]


def test_each_edit_gives_a_new_book_and_keeps_the_ids():
    edited = (
        BOOK.edit("Dragon", sticky=4, key="wyrm", comment="Wyrm")
        .remove(1)
        .add(entry("Orc"))
        .add(Entry())
    )
    assert [item.uid for item in edited] == ["Dragon", 2, 7, "Orc", 4]
    assert (edited["Wyrm"].sticky, edited["Wyrm"].keys) == (4, ("wyrm",))
    assert (BOOK["Dragon"].sticky, len(BOOK)) == (0, 4)
    assert edited.edit("Wyrm", sticky=None, disable=True)["Wyrm"] == entry(
        "Wyrm", "wyrm", uid="Dragon", content="<_Dragon_>", enabled=False
    )


def test_the_files_spellings_and_numbers_are_accepted():
    ours = Entry(
        keys=["a"],
        secondary_keys=["b"],
        selective_logic="not_any",
        position="at_depth",
        role="user",
    )
    assert (
        Entry(key="a", keysecondary=["b"], selectiveLogic=2, position=4, role=1, sticky=None)
        == ours
    )
    assert Position(4) is Position("atDepth") is Position.AT_DEPTH


@pytest.mark.parametrize(
    ("make", "error", "named"),
    [
        (lambda: Entry(stickey=3), ValueError, "stickey"),
        (lambda: Entry(key=["a"], keys=["b"]), ValueError, "twice"),
        (lambda: Entry(sticky=True), ValueError, "sticky"),
        (lambda: Settings(scan_dept=3), ValueError, "scan_dept"),
        (lambda: Settings(dialect="kobold"), ValueError, "sillytavern"),
        (lambda: Scene(usr="Ada"), ValueError, "usr"),
        (lambda: Message("x", "narrator"), ValueError, "narrator"),
        (lambda: BOOK.edit("Dragon", stickey=3), LorebookError, "stickey"),
        (lambda: BOOK.add(Entry(uid="7")), LorebookError, "uid 7"),
        (lambda: Lorebook(scope="world"), LorebookError, "scope"),
        (lambda: Engine([BOOK, Lorebook()]), LorebookError, "two books are named 'world'"),
        (lambda: Engine("book.json"), TypeError, "Lorebook.load"),
        (lambda: Engine(BOOK).scan([3]), TypeError, "a message is"),
        (lambda: Engine(BOOK).scan({"role": "user"}), TypeError, "a string or a list"),
        (lambda: Engine(BOOK).scan("x", force=["Dargon"]), LorebookError, "did you mean 'Dragon'"),
        (lambda: Engine(BOOK).scan("x").text("outlet"), ValueError, ".outlets"),
        (lambda: Engine(BOOK).scan("x").compose([], system_at_depth="ai"), ValueError, "'ai'"),
    ],
)
def test_a_mistake_is_named(make, error, named):
    with pytest.raises(error, match=named):
        make()


def test_books_settings_and_engines_are_immutable():
    for value, field in [
        (BOOK, "name"),
        (BOOK[7], "order"),
        (Settings(), "seed"),
        (Engine(BOOK), "settings"),
    ]:
        with pytest.raises((dataclasses.FrozenInstanceError, AttributeError)):
            setattr(value, field, 1)


def test_an_engine_and_its_result_pickle():
    book = Lorebook.from_dict({"entries": {"0": {"key": ["/drag/"], "comment": "a", "stikcy": 1}}})
    engine = pickle.loads(pickle.dumps(Engine(book)))
    assert engine.books[0].notes[0].entry == 0
    assert pickle.loads(pickle.dumps(engine.scan("dragon"))).explain("a").key == "/drag/"


def test_content_blocks_do_not_run_together():
    content = [
        {"type": "text", "text": "a"},
        {"type": "image_url"},
        {"type": "text", "text": "dragon"},
    ]
    assert fired(Engine(BOOK).scan([{"role": "user", "content": content}])) == ["Dragon"]


def test_the_vocabulary_and_pattern_are_those_that_tiktoken_pins(monkeypatch):
    assert hashlib.sha256(tokens.vocabulary()).hexdigest() in inspect.getsource(
        openai_public.o200k_base
    )
    monkeypatch.setattr(openai_public, "load_tiktoken_bpe", lambda *_, **__: {})
    assert openai_public.o200k_base()["pat_str"] == tokens.PATTERN


@pytest.mark.parametrize(("content", "cost"), [("hello world", 3), ("<|endoftext|>", 7)])
def test_the_cost_is_exact_and_counts_a_line_break(content, cost):
    assert (
        Engine(Lorebook(entries=[Entry(constant=True, content=content)])).scan("x").tokens == cost
    )


@pytest.mark.parametrize("run", [" ", "\n", "a", "!", "龍"])
def test_a_huge_run_of_one_character_is_counted(run):
    assert tokens.count_o200k(run * 1_100_000 + "x") > 1000


def test_lone_surrogates_and_special_tokens_are_harmless():
    entries = [
        entry("odd\ud800", "\ud800", "/\udc00/", content="a\ud800<|endoftext|>"),
        entry("later", "dragon"),
    ]
    result = Engine(Lorebook(entries=entries)).scan("\ud800 <|endoftext|> dragon")
    assert len(result.activated) == 2
    assert result.text("before").encode().startswith("a\ufffd<|endoftext|>".encode())


def test_a_chain_of_5000_entries_runs_to_its_end():
    links = [Entry(uid=i, keys=[f"k{i}"], content=f"k{i + 1}") for i in range(5000)]
    assert len(engine_of(*links, budget=10**6).scan("k0").activated) == 5000


def test_a_book_contrived_to_scan_for_minutes_is_cut_off():
    waiting = (entry(f"n{i}", "x", delay_until_recursion=i + 1) for i in range(2000))
    result = engine_of(entry("first", "x"), *waiting, budget=10**9).scan("x")
    assert result.warnings == ["the scan was cut off after 103 passes"]  # 200,000 second looks
    assert len(result.activated) > 50


def test_a_key_at_the_end_of_a_10_mb_message_is_found():
    engine = engine_of(
        entry("plain", "dragon"), entry("regex", r"/\bdrag\w+/"), entry("noise", "ab")
    )
    assert fired(engine.scan("abc " * 2_500_000 + "dragon")) == ["plain", "regex"]


def test_compose_places_depth_lore_by_chat_messages():
    spots = [
        (0, "system"),
        (1, "system"),
        (1, "user"),
        (1, "assistant"),
        (8, "user"),
        (9, "system"),
    ]
    engine = engine_of(
        *(
            entry(f"{d}{r}", constant=True, position=4, depth=d, role=r, content=f"{d} {r}")
            for d, r in spots
        )
    )
    call = {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}
    history = [
        {"role": "system", "content": "summary"},
        *chat("a"),
        call,
        {"role": "tool", "content": "t"},
        Message("b", "assistant"),
    ]
    prompt = engine.scan(history, scene=Scene(authors_note="note")).compose(history)
    assert [m["content"] for m in prompt] == [
        "summary",
        "9 system",
        "8 user",
        "note",
        "a",
        "1 assistant",
        "1 user",
        "1 system",
        None,
        "t",
        "b",
        "0 system",
    ]
    assert [m["role"] for m in prompt].count("system") == 1


def test_recursion_reads_what_the_build_did_not_read_ahead(monkeypatch):
    monkeypatch.setattr("wi_core.index.catalog.READ_AHEAD", 5)
    engine = engine_of(entry("inn", "inn", content="A dragon."), entry("dragon", "dragon"))
    assert engine._catalog.readings == {}
    assert engine.scan("inn").explain("dragon").via == "world.inn"


def test_the_hosts_collector_and_regex_cache_are_left_alone(monkeypatch):
    monkeypatch.delattr(gc, "disable")
    hosts = regex.compile("the host's own pattern")
    engine = Engine(Lorebook.from_dict({"entries": [{"keys": ["/a{900}/"], "content": "b"}]}))
    assert engine.scan("a" * 900).activated
    assert regex.compile("the host's own pattern") is hosts


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: Engine(Lorebook(), settings={"scan_depth": 4}), r"Settings\(scan_depth=4\)"),
        (lambda: Engine(Lorebook(), settings={}), "Settings"),
        (lambda: Engine(Lorebook(), count_tokens="o200k"), "a function"),
        (lambda: Engine("book.json"), "Lorebook.load"),
        (lambda: Engine(ROOT / "book.json"), "Lorebook.load"),
        (lambda: Engine({"entries": []}), "Lorebook.load"),
        (lambda: Engine(None), "Lorebook.load"),
        (lambda: Lorebook(entries=Entry()), "a list of entries"),
        (lambda: Lorebook.load({"entries": []}), "from_dict"),
        (lambda: Settings.from_book("book.json"), "Lorebook.load"),
        (lambda: engine_of().scan("x", scene={"user": "Ada"}), "Scene"),
        (lambda: engine_of().check(scene={"user": "Ada"}), "Scene"),
        (lambda: engine_of().graph(scene={}), "Scene"),
        (lambda: engine_of().replay([], scene="Ada"), "Scene"),
        (lambda: engine_of().scan("x", force=[entry("a")]), "ids or titles"),
        (lambda: engine_of().scan("x", similar=[("a", 0.5)]), "ids or titles"),
        (lambda: engine_of().scan("x", rng=7), "random.Random"),
        (lambda: engine_of().scan("x", trigger=["swipe"]), "'normal'"),
        (lambda: engine_of().scan("x").explain(entry("a")), "id or title"),
    ],
)
def test_a_wrong_type_is_told_what_to_pass(call, advice):
    with pytest.raises(TypeError, match=advice):
        call()
