"""Kinds of real file that other programs write."""

import json
import random

import pytest

from cases import engine_for, has_peer, outcome, peer_turns, play
from helpers import engine_of, entry, fired, needs_shared
from packing import card, charx
from wi_core import Character, Engine, Lorebook, LorebookError, Scene, Settings

NOVELAI = {"lorebookVersion": 4, "entries": [{"text": "Fire.", "keys": ["dragon", "wyrm"]}]}
ROW = {"key": "dragon, wyrm", "content": "Fire."}
CARD = card({"keys": ["dragon", "wyrm"], "content": "Fire."}, name="shared")


@pytest.mark.parametrize(
    "content",
    [
        {"scenarioVersion": 3, "lorebook": NOVELAI},
        {"storyContainerVersion": 1, "content": {"lorebook": NOVELAI}},
        {"gamestarted": True, "worldinfo": [ROW | {"keysecondary": "unused", "folder": None}]},
        {"type": "risuModule", "lorebook": [ROW | {"insertorder": 100}]},
        b"\xff\xd8\xff\xe0 a picture" + charx(json.dumps(CARD)),
    ],
)
def test_a_book_inside_another_file_opens_and_is_not_saved_over(file, content):
    book = Lorebook.load(path := file(content))
    assert (
        Engine(book).scan("A wyrm!").text("before" if book[0].position == "before" else "after")
        == "Fire."
    )
    with pytest.raises(LorebookError, match="would destroy"):
        book.save(path)


def test_a_charx_is_not_refused_for_its_pictures(file):
    with (path := file(b"\xff\xd8\xff")).open("ab") as sparse:
        sparse.truncate(129 * 2**20)
        sparse.write(charx(json.dumps(CARD)))
    assert (len(Lorebook.load(path)), Scene.from_card(path).char) == (1, "Mira")


def test_an_odd_value_costs_its_field_or_its_entry(tmp_path):
    rows = [ROW | {"position": 10}, ROW | {"content": {"a": 1}}, "junk", ROW]
    book = Lorebook.from_dict({"entries": dict(enumerate(rows))})
    assert [(e.uid, e.position, e.enabled) for e in book] == [
        (0, "before", 1),
        (1, "before", 0),
        (3, "before", 1),
    ]
    assert book.notes[1].endswith("so the default is used")
    assert "it is switched off, as field 'content' is" in book.notes[2]
    book.save(tmp_path / "saved.json")
    assert Lorebook.load(tmp_path / "saved.json")[0].extra == {"oddValues": {"position": 10}}


def test_a_typed_book_whose_own_field_now_has_a_meaning_still_opens():
    assert (
        "the default is used"
        in Lorebook.from_dict({"entries": [ROW | {"literal": "1066"}]}).notes[0]
    )


def test_of_two_spellings_sillytaverns_counts_and_the_conflict_is_noted():
    extensions = {"excludeRecursion": True, "exclude_recursion": False}
    book = Lorebook.from_dict(card({"keys": ["a"], "position": 0, "extensions": extensions}))
    assert not book[0].exclude_recursion
    assert "'excludeRecursion' differs from 'exclude_recursion'" in book.notes[0]
    assert "reads its position as 'after'" in book.notes[1]
    engines = (Engine(book, settings=Settings(dialect=d)) for d in ("standard", "sillytavern"))
    assert [engine.scan("a").activated[0].position for engine in engines] == ["before", "after"]


WORDS = ["ant", "bee", "cat", "Dog"]
SPELLINGS = {
    ("exclude_recursion", "excludeRecursion"): [True, False],
    ("prevent_recursion", "preventRecursion"): [True, False],
    ("delay_until_recursion", "delayUntilRecursion"): [True, False],
    ("case_sensitive", "caseSensitive"): [True, False],
    ("scan_depth", "scanDepth"): [1, 3],
    ("selectiveLogic", "selective_logic"): [0, 2, 3],
    ("useProbability", "use_probability"): [True, False],
    ("probability",): [10, 100],
    ("position",): [0, 1, 4],
    ("depth",): [1, 2],
    ("order",): [1, 500],
}


def mixed_row(rng, number):
    def some(share):
        return {
            n: rng.choice(v)
            for names, v in SPELLINGS.items()
            for n in names
            if rng.random() < share
        }

    keys = {"keys": rng.sample(WORDS, 1), "secondary_keys": rng.sample(WORDS, rng.randint(0, 1))}
    position = rng.choice(["before_char", "after_char", "before_char_defs", 0, "1"])
    usual = {"id": number, "enabled": True, "selective": True, "insertion_order": number + 10}
    content = {"content": f"{number} {rng.choice(WORDS).lower()}", "extensions": some(0.25)}
    return some(0.1) | keys | usual | content | {"position": position}


@pytest.mark.parametrize("seed", range(4))
def test_the_sillytavern_dialect_reads_any_mixture_of_spellings_as_sillytavern_does(seed):
    needs_shared(has_peer())
    rng = random.Random(seed)
    book = {"entries": [mixed_row(rng, number) for number in range(150)]}
    case = {
        "id": "spellings",
        "books": [{"name": "card", "scope": "global", "file": book, "card": book}],
        "settings": {"max_context": 100_000},
        "scene": {"user": "Ada", "char": "Mira"},
        "chat": [{"name": "Ada", "text": rng.choice([*WORDS, "dog", "-"])} for _ in range(9)],
        "turns": [{"length": length, "roll": 0.5} for length in range(1, 10)],
    }
    ours = [outcome(result) for result in play(case, engine_for(case, "sillytavern"))]
    theirs = [
        {k: v for k, v in turn.items() if k != "ms" and (v or k == "activated")}
        for turn in peer_turns(case)
    ]
    assert ours == theirs


def test_a_nickname_and_a_blank_line_before_decorators(file):
    data = card({"keys": ["a"], "content": "\r\n@@depth 2\n{{char}}"})
    data["data"]["nickname"] = "Mimi"
    result = Engine(Lorebook.load(file(data))).scan("a", scene=Scene.from_card(file(data)))
    assert result.at_depth == [(2, "system", "Mimi")]


def test_a_risu_book_does_not_scan_names():
    book = Lorebook.from_dict({"type": "risu", "data": [ROW]})
    assert not Settings.from_book(book).include_names


def test_two_cards_with_one_book_count_once(file):
    books = [Lorebook.load(file(CARD, name)) for name in ("a.json", "b.json")]
    assert len(Engine(books).scan("dragon", books=books).activated) == 1


@pytest.mark.parametrize(
    "key", ["/(?=.*dragon)(?=.*sword)/is", "/.*dragon.*sword/i", "/(.*dragon)\\s+sword/"]
)
def test_a_leading_run_is_tried_once(key):
    engine, filler = engine_of(entry("it", key)), "and so on " * 1_000
    missed = engine.scan(f"{filler} dragon")
    assert (fired(missed), missed.warnings) == ([], [])
    assert fired(engine.scan(f"{filler} dragon sword")) == ["it"]


def test_marinaras_folders_order_and_weights():
    folders = [
        {"id": "inner", "enabled": True, "parentFolderId": "outer"},
        {"id": "outer", "enabled": False, "parentFolderId": "inner"},
        {"id": "open", "enabled": True, "parentFolderId": None},
    ]
    rows = [
        {"name": "off", "folderId": "inner", "order": 0, "content": "Off."},
        {"name": "late", "folderId": "open", "order": 20, "content": "Late."},
        {"name": "early", "order": 10, "content": "{{random::a@1.5::b@0.5::c@0::d}}"},
    ]
    entries = [row | {"keys": ["x"]} for row in rows]
    export = {"type": "marinara_lorebook", "data": {"entries": entries, "folders": folders}}
    book = Lorebook.from_dict(export)
    assert book["early"].content == "{{random::a::a::a::b::d::d}}"
    assert fired(Engine(book).scan("x")) == ["early", "late"]
    assert fired(Engine(book, settings=Settings(budget=3)).scan("x")) == ["early"]


def test_koboldai_lites_switch_and_blocking_keys():
    rows = [
        {"comment": "off", "widisabled": True},
        {"comment": "anti", "selective": True, "keyanti": "no, never", "widisabled": False},
        {"comment": "both", "selective": True, "keyanti": "no", "keysecondary": "y"},
        {"comment": "plain", "keyanti": "no"},
    ]
    story = {"worldinfo": [row | {"key": "x", "content": "Text."} for row in rows]}
    engine = Engine(Lorebook.from_dict(story))
    assert [fired(engine.scan(text)) for text in ("x", "x y", "x y no")] == [
        ["anti", "plain"],
        ["anti", "both", "plain"],
        ["plain"],
    ]


def test_marinaras_character_export_is_a_card(file):
    inner = card({"keys": ["inn"], "content": "Warm."})
    inner["data"] |= {"name": "Mira", "description": "{{char}} cooks.", "first_mes": "Hello."}
    path = file({"type": "marinara_character", "version": 1, "data": inner | {"sprites": []}})
    mira = Character.from_card(path)
    assert (mira.system, mira.greetings) == ("Mira cooks.", ["Hello."])
    assert [each.content for each in (*mira.book, *Lorebook.load(path))] == ["Warm."] * 2


@pytest.mark.parametrize(
    ("fields", "said", "fires"),
    [
        ({"keys": ["drag(on|oon)s?"]}, "Two Dragoons", True),
        ({"keys": ["drag(on|oon)s?"], "case_sensitive": True}, "Two Dragoons", False),
        ({"keys": [r"\d+/\d+"]}, "It is 3/4 full", True),
        ({"keys": ["/drag.n/"]}, "a dragon", True),
        ({"keys": ["C++"]}, "I write C++", True),
        ({"keys": ["inn"]}, "dinner", False),
        ({"keys": ["a|b"], "use_regex": False}, "b", False),
        ({"keys": ["Hodd (cook)"], "extensions": {"display_index": 0}}, "Hodd (cook)", True),
    ],
)
def test_use_regex_needs_no_slashes_unless_sillytavern_wrote_it(fields, said, fires):
    book = Lorebook.from_dict(card({"content": "x", "use_regex": True, **fields}))
    assert bool(Engine(book).scan(said).activated) is fires


ORDINARY_KEYS = [
    "Aria (mage)",
    "$100",
    "US$",
    "Sword +1",
    "Dr.",
    "[Quest]",
    "why?",
    "*sigh*",
    "^_^",
]
ORDINARY_KEYS += ["Aria | Mage", "<|end|>", r"C:\docs\bin", "page?id=3", "{{char}}'s (old) inn"]
PATTERNS = {r"\bcat\b": "a cat", "colou?r": "color", "gr[ae]y": "grey", "red.*cat": "red old cat"}
PATTERNS |= {"cat(s)?": "cats", r"Dr\. No": "Dr. No", "no{2,}": "nooo", "room [0-9]": "room 4"}


@pytest.mark.parametrize("key", [*ORDINARY_KEYS, *PATTERNS])
def test_use_regex_leaves_an_ordinary_key_alone(key):
    book = Lorebook.from_dict(card({"keys": [key], "content": "x", "use_regex": True}))
    if key in PATTERNS:
        assert Engine(book).scan(PATTERNS[key]).activated
    else:
        assert book.entries[0].keys == (key,)


def test_the_sillytavern_dialect_still_wants_the_slashes():
    book = Lorebook.from_dict(card({"keys": ["a|b"], "content": "x", "use_regex": True}))
    engine = Engine(book, settings=Settings(dialect="sillytavern"))
    assert [len(engine.scan(said).activated) for said in ("b", "a|b")] == [0, 1]
