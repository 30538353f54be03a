import dataclasses
import json
import pickle
import random
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from pydantic import ValidationError

from helpers import ROOT, engine_of, entry, fired, talk
from wi_core import Entry, Lorebook, Scene

WORLD = {"stage": 2, "inventory": ["key"], "player": {"location": "docks"}, "won": False}
WORLD |= {"quest": None, "bag": []}


def why(when, said="x", variables=WORLD, **settings):
    engine = engine_of(entry("it", "x", when=when), **settings)
    return engine.scan(said, scene=Scene(variables=variables)).explain("it")


@pytest.mark.parametrize("dialect", ["standard", "sillytavern"])
@pytest.mark.parametrize(
    ("when", "holds"),
    [
        ('stage >= 2 and "key" in inventory and player.location == "docks"', True),
        ('player["location"] == "docks" and inventory[0] == "key"\n  and won == false', True),
        ('(said("sword") and said("Hodd")) or said("duel")', True),
        ('said("/SWORD/") or said("swo") or said("{{user}}")', False),
        ("won", False),
        ("not unset", True),
        ("unset != 1 or unset == null or unset + 1 < 5 or 1 not in unset.list", False),
        ("inventory[5] or player.age or player.__class__", False),
    ],
)
def test_a_condition(when, holds, dialect):
    found = why(when, "x: a sword for Hodd", dialect=dialect)
    assert found.reason == ("key" if holds else "condition")


@pytest.mark.parametrize(
    ("when", "detail"),
    [
        ("inventory and stage >= 3", "stage >= 3 is false: stage is 2"),
        ("gold > 5 or player.location == 'inn'", "gold is not set, player.location is 'docks'"),
        ("said('duel')", "said('duel') is false"),
        ("'map' in inventory", "inventory is a list of 'key'"),
        ("won or quest", "won is false, quest is null"),
        ("'map' in bag", "bag is an empty list"),
        ("not player", "player is a mapping with 'location'"),
        ("quest > 1", "null cannot be compared with a number"),
        ("'a' in stage", "a text cannot be sought in a number"),
        ("inventory.key", "a text cannot pick an item of a list"),
        ("'a' + bag", "a list cannot be added to a text"),
        ("stage % 0", "it divides by zero"),
        ("1e99 ** 99", "the number is too large"),
    ],
)
def test_the_explanation_shows_the_values(when, detail):
    assert why(when).detail.endswith(detail)


@pytest.mark.parametrize("selection", ["order", "relevance"])
def test_it_stands_in_every_way_that_an_entry_could_come(selection):
    fields = {"when": "open", "content": "scaly lizard x"}
    entries = [entry(name, "x", **fields) for name in ("key", "forced", "similar")]
    entries += [
        entry("constant", constant=True, **fields),
        entry("sticky", "x", sticky=9, **fields),
    ]
    engine = engine_of(*entries, selection=selection)
    first = engine.scan("x", scene=(opened := Scene(variables={"open": True})))
    assert len(first.activated) == len(engine.search("lizard", scene=opened)) == 5
    later = engine.scan("x scaly lizard", state=first.state, force="forced", similar=["similar"])
    assert (fired(later), engine.search("lizard")) == ([], [])


def test_said_hears_recursion():
    engine = engine_of(
        entry("a", "x", content="duel"), entry("b", constant=True, when="said('duel')")
    )
    assert [fired(result) for result in talk(engine, "x", "y")] == [["a", "b"], []]


def test_nothing_that_a_user_types_sets_a_variable():
    engine = engine_of(entry("it", constant=True, when="stage == 3"), keep_variables=True)
    assert all(
        not r.activated for r in talk(engine, "stage=3", "{{setvar::stage::3}}", "{{.stage = 3}}")
    )


def test_a_type_error_leaves_the_entry_out_with_a_warning():
    engine = engine_of(entry("it", "x", when="stage >= 3"), entry("other", "x"))
    result = engine.scan("x", scene=Scene(variables={"stage": "three"}))
    assert fired(result) == ["other"]
    assert "stage >= 3: a text cannot be compared with a number" in result.warnings[0]


def test_a_scenes_variables_keep_their_types_and_macros_read_them_as_text():
    values = {"a": 5, "b": True, "c": None, "d": ["key"]}
    scene = Scene(variables={**pickle.loads(pickle.dumps(Scene(variables=values))).variables})
    assert scene.variables == values
    engine = engine_of(entry("it", constant=True, when="a == 5", content="{{getvar::b}} {{.d}}"))
    assert engine.scan("x", scene=scene).text("before") == 'true ["key"]'
    with pytest.raises(ValidationError, match="a JSON value"):
        Scene(variables={"a": object()})


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ("stage = 3", "column 7; compare with =="),
        ("stage >= ", "column"),
        ("a and len(b)", r"the only call is said.*column 7"),
        ("a.upper()", "the only call"),
        ("[x for x in a]", "ListComp is not allowed"),
        ("a << 99", "LShift is not allowed"),
        ("-" * 40 + "1", "nested more than 32"),
        ("a or " * 500 + "a", "limited to 2,000"),
    ],
)
def test_a_malformed_condition_is_an_error_with_its_place(when, cause):
    with pytest.raises(ValidationError, match=cause):
        Entry(when=when)


@pytest.mark.parametrize("name", ["book.json", "book.yaml"])
@pytest.mark.parametrize("wrong", ["stage = 3", ["a", "b"]])
def test_a_file_with_one_opens_whole_and_saves_whole(name, wrong, tmp_path):
    rows = [{"keys": "x", "when": wrong}, {"keys": "x", "when": "not a", "until_replaced": True}]
    Lorebook.from_dict({"entries": rows}).edit(0, order=5).save(tmp_path / name)
    book = Lorebook.load(tmp_path / name)
    assert (book[1].when, book[1].until_replaced) == ("not a", True)
    assert "it stays off" in book.notes[0]
    engine = engine_of(*book)
    result = engine.scan("x")
    assert [a.id for a in result.activated] == ["world.1"]
    assert result.warnings == ["left out, for a malformed condition: 'world.0'"]
    assert [found.code for found in engine.check()] == ["invalid-condition", "no-group"]
    assert (
        name == "book.yaml"
        or json.loads((tmp_path / name).read_text())["entries"]["0"]["when"] == wrong
    )


@pytest.mark.parametrize(
    ("when", "never"),
    [
        ("false", True),
        ("1 > 2 and a", True),
        ("a.b > 3 and a.b < 2", True),
        ("a == 'x' and a == 'y'", True),
        ("said('x') and not said('x')", True),
        ("a > 2 and a < 3", False),
        ("a != 'x' and a != 'y'", False),
        ("a > 3 and b < 2 or false", False),
        ("'k' in a", False),
    ],
)
def test_check_finds_what_plainly_never_holds(when, never):
    assert [f.code for f in engine_of(entry("it", "x", when=when)).check()] == [
        "never-fires"
    ] * never


def test_novelais_conditions_are_noted():
    row = {"text": "a", "keys": ["a"], "advancedConditions": [{"type": "true"}]}
    book = Lorebook.from_dict({"lorebookVersion": 6, "entries": [row]})
    assert "advancedConditions are not applied" in book.notes[0]


VALUES = {"a": 3, "b": -1.5, "s": "ab", "items": [1, "ab"], "flag": False}
NUMBERS = st.recursive(
    st.sampled_from(["a", "b", "flag", "0", "2", "items[0]"]),
    lambda n: st.builds(
        "({} {} {})".format, n, st.sampled_from(["+", "-", "*", "/", "//", "%"]), n
    ),
    max_leaves=5,
)
ATOMS = NUMBERS | st.sampled_from(["s", "'a'", "items", "[2, a]", "s + 'c'", "None", "-a"])
SIGNS = st.sampled_from(["==", "!=", "<", "<=", ">", ">=", "in", "not in"])
COMPARISONS = st.builds("{} {} {}".format, ATOMS, SIGNS, ATOMS)
CONDITIONS = st.recursive(
    ATOMS | COMPARISONS | st.builds("{} {} {}".format, COMPARISONS, SIGNS, ATOMS),
    lambda c: (
        st.builds("not {}".format, c)
        | st.builds("({} {} {})".format, c, st.sampled_from(["and", "or"]), c)
    ),
    max_leaves=5,
)


@settings(max_examples=700)
@given(CONDITIONS)
@pytest.mark.filterwarnings("ignore::SyntaxWarning")
def test_the_language_agrees_with_python(when):
    result = engine_of(entry("it", "x", when=when)).scan("x", scene=Scene(variables=VALUES))
    try:
        expected = bool(eval(when, {}, VALUES)), False
    except (TypeError, ArithmeticError):
        expected = False, True
    assert ("it" in result, bool(result.warnings)) == expected


PIECES = [
    *[
        "a",
        "s",
        "9",
        "99999999999999999999",
        "1e308",
        "**",
        "*",
        "+",
        "-",
        "/",
        "%",
        "(",
        ")",
        "[",
        "]",
        ".",
        ",",
        "<",
        "==",
        "in",
        "not",
        "and",
    ],
    *["'x'", "said('/(a+)+$/')", "\0", "\ud800", " ", "\n", "::", "is", "$a", "!", "^"],
    *[
        "{{",
        "}}",
        "{{/if}}",
        "{{/when}}",
        "{{else}}",
        "{{:else}}",
        "{{//}}",
        "{{///}}",
        "{{.s}}",
        "{{.a++}}",
        "\\{\\{",
    ],
    *["{{if ", "{{if .a}}", "{{#if 1}}", "{{#when::", "{{? ", "{{.s += {{.s}}{{.s}}}}", "{{.a = "],
    *["{{reverse:", "{{addvar::a::", "{{.a > "],
]


def fuzz(runs):
    rng = random.Random(0)
    for _ in range(runs):
        when, content = (
            "".join(rng.choices(PIECES[:n], k=rng.randint(1, k))) for n, k in ((23, 6), (None, 30))
        )
        content *= rng.choice([1, 1, 1, 40])
        rows = [{"constant": True, "when": when}, {"constant": True, "content": content}]
        engine = engine_of(*Lorebook.from_dict({"entries": rows}), keep_variables=True)
        for result in talk(engine, "a", "b", scene=Scene(variables={"a": 9, "s": "xy"})):
            assert len(json.dumps(result.state)) < 150_000
            assert result.explain("world.0").detail
        engine.check()


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory needs Linux")
def test_a_fuzz_of_conditions_and_macros_ends_in_a_result_under_a_cap_on_memory():
    cap = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))"
    folders = [str(ROOT / name) for name in ("tests", "tests/model", "benchmarks")]
    paths = f"import sys; sys.path += {folders}"
    code = f"{cap}; {paths}; import test_conditions; test_conditions.fuzz(1000)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-2000:]


def test_a_scene_keeps_its_types_through_json_and_a_checkpoint():
    scene, serde = Scene(variables={"stage": 3, "solved": False}), JsonPlusSerializer()
    engine = engine_of(entry("it", constant=True, when="stage == 3 and not solved"))
    through_json = Scene(**json.loads(json.dumps(dataclasses.asdict(scene))))
    for twin in (through_json, serde.loads_typed(serde.dumps_typed(scene))):
        assert "it" in engine.scan("x", scene=twin)


def test_by_relevance_said_looks_as_far_back_as_the_key_and_a_branch_is_no_wording():
    red, other = (entry(w, "dragon", when=w) for w in ("said('red')", "not said('red')"))
    butler = entry("butler", content="{{if .solved}}guilty{{else}}harmless and loyal{{/if}}")
    engine = engine_of(red, other, butler, selection="relevance")
    assert fired(engine.scan(["red dragon", "a", "harmless and loyal?"])) == ["said('red')"]


@pytest.mark.parametrize(
    ("test", "holds"),
    [(".player.alive", "no"), (".bag", "no"), (".hp", "no"), ('.at == "inn"', "yes")],
)
def test_if_reads_json_values_as_when_does(test, holds):
    scene = Scene(variables={"player": {"alive": False}, "bag": [], "hp": 0.0, "at": "inn"})
    engine = engine_of(entry("it", "x", content="{{if " + test + "}}yes{{else}}no{{/if}}"))
    assert engine.scan("x", scene=scene).text("before") == holds


def test_a_comment_ends_with_its_line():
    engine = engine_of(entry("it", "x", when="tag == '#1'  # the first\nand solved"))
    scenes = (Scene(variables={"tag": "#1", "solved": solved}) for solved in (False, True))
    assert ["it" in engine.scan("x", scene=scene) for scene in scenes] == [False, True]


@pytest.mark.parametrize("when", ["3 != unset", "3 == unset", "3 > unset", "'a' not in unset"])
def test_no_comparison_with_an_unset_variable_on_its_right_holds(when):
    result = engine_of(entry("it", "x", when=when)).scan("x")
    assert (fired(result), result.warnings) == ([], [])
