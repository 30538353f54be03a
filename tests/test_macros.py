import pytest

from cases import FixedRoll
from helpers import chat, engine_of, entry, fired, talk
from wi_core import AuthorsNote, Scene

SCENE = Scene(
    user="Ada", char="Mira", description="D", personality="P", scenario="S", persona="U",
    variables={"gold": 5, "trap": "{{user}}::x"},
)  # fmt: skip


def expanded(content, roll=0.99, **settings):
    engine = engine_of(entry("a", constant=True, content=content), **settings)
    return engine.scan("x", scene=SCENE, rng=FixedRoll(roll)).text("before")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("{{user}} {{ CHAR }} <USER> <bot> <CHAR>", "Ada Mira Ada Mira Mira"),
        ("{{description}}{{personality}}{{scenario}}{{persona}}", "DPSU"),
        ("{{random::a::b}} {{random:a,b\\,c}} {{random: a, b}}", "b b,c b"),
        ("{{random::a::{{user}}}}", "Ada"),
        ("{{roll::2d6+3}} {{roll:6}} {{roll d20}} {{roll::1d4-1}}", "15 6 20 3"),
        ("[{{roll::two}}{{roll::0d6}}{{roll::d0}}{{roll::999d6}}]", "[]"),
        ("{{getvar::gold}}[{{getvar::unset}}]{{setvar::gold::6}}{{getvar::gold}}", "5[]6"),
        ("a{{// note {{user}} }}{{comment: note}}b{{newline}}c\n\n{{trim}}\r\nd", "ab\ncd"),
        ("a{{hidden_key:secret}}", "a"),
        (
            "{{nope}} {{nope::{{user}}}} {{user:x}} {{ {{user}} }",
            "{{nope}} {{nope::Ada}} {{user:x}} {{ Ada }",
        ),
        ('{"a": {"b": {{{user}}}}}', '{"a": {"b": {Ada}}}'),
        ("{{outlet::x}}", "{{outlet::x}}"),
        ("{{getvar::trap}} {{random::a::{{getvar::trap}}}}", "{{user}}::x {{user}}::x"),
    ],
)
def test_the_macro_table(content, expected):
    assert expanded(content) == expected


def test_without_randomness_macros_take_their_first_choice():
    assert expanded("{{random::a::b}}{{pick::c::d}}{{roll::2d6}}", randomness=False) == "ac2"


def test_pick_is_fixed_for_a_chat_and_random_is_not():
    choices = "::".join(map(str, range(1000)))
    engine = engine_of(
        entry("a", constant=True, content=f"{{{{pick::{choices}}}}} {{{{random::{choices}}}}}")
    )
    picks, draws = zip(*(r.text("before").split() for r in talk(engine, *"abcdef")), strict=True)
    assert len(set(picks)) == 1
    assert len(set(draws)) > 1
    assert len({engine.scan("a").text("before").split()[0] for _ in range(6)}) > 1


def test_only_an_activated_entrys_setvar_lasts_and_only_for_the_scan():
    engine = engine_of(
        entry("sets", "set", content="{{setvar::x::yes}}"),
        entry("cut", "set", content="{{setvar::x::no}}" + "." * 99),
        entry("reads", constant=True, content="[{{getvar::x}}]", ignore_budget=True),
        budget=50,
    )
    assert [result.text("before") for result in talk(engine, "set", "other")] == ["[yes]", "[]"]


def test_a_hidden_key_is_there_for_recursion():
    engine = engine_of(entry("a", "a", content="text{{hidden_key:b}}"), entry("b", "b"))
    assert fired(engine.scan("a")) == ["a", "b"]


def test_keys_follow_the_scene():
    engine = engine_of(
        entry("a", "{{char}}'s sword"), entry("b", "{{getvar::k}}"), entry("blank", "{{persona}}")
    )
    assert fired(engine.scan("Bo's sword", scene=Scene(char="Bo"))) == ["a"]
    assert fired(engine.scan("Bo's sword", scene=Scene(char="Al", variables={"k": "sword"}))) == [
        "b"
    ]


def test_a_secondary_key_that_comes_to_nothing_is_dropped():
    assert fired(engine_of(entry("a", "a", secondary_keys=["{{persona}}"])).scan("a")) == ["a"]


def test_messages_are_never_expanded_and_the_note_reads_outlets():
    engine = engine_of(
        entry("o", constant=True, position="outlet", outlet_name="o", content="{{outlet::o}}!"),
        entry("ada", "Ada"),
        include_names=False,
    )
    history = chat("{{user}} {{outlet::o}}")
    scene = Scene(
        user="Ada", authors_note=AuthorsNote("{{char}}: {{outlet::o}}{{outlet::no}}", depth=0)
    )
    result = engine.scan(history, scene=scene)
    assert fired(result) == ["o"]
    assert [m["content"] for m in result.compose(history)] == [
        "{{user}} {{outlet::o}}",
        "Assistant: {{outlet::o}}!",
    ]


DOUBLING = "{{setvar::x::ab}}" + "{{setvar::x::{{getvar::x}}{{getvar::x}}}}" * 60


@pytest.mark.parametrize(
    "bomb", [DOUBLING, "{{random::" * 5000 + "}}" * 5000], ids=["size", "depth"]
)
def test_an_explosive_macro_costs_only_its_entry_key_or_note(bomb):
    engine = engine_of(entry("bomb", "x", content=bomb), entry("key", bomb), entry("good", "x"))
    result = engine.scan("x", scene=Scene(authors_note=bomb))
    assert fired(result) == ["good"]
    assert result.explain("bomb").reason == "macro_limit"
    assert len(result.warnings) == 3


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("{{if .gold}}a{{else}}b{{/if}}{{if !$gold}}a{{else}}b{{/if}}{{if .unset}}c{{/if}}", "ab"),
        (
            "{{if persona}}a{{/if}}{{if off}}b{{/if}}{{if {{getvar gold}}}}c{{/if}}",
            "ac",
        ),
        ("[{{if words}}\n  a\n    b\n{{/if}}]", "[a\n  b]"),
        ("{{if .gold > 9}}a{{else}}{{if .gold == 5.0}}b{{/if}}{{/if}}", "b"),
        ("{{if .trap}}a{{/if}} {{.trap}}", "a {{user}}::x"),
        ("{{getvar gold}}{{.gold}}{{$gold}}{{getglobalvar::gold}}", "5555"),
        ("{{addvar::gold::2}}{{incvar::gold}} {{decvar::gold}} {{incvar::new}}", "8 7 1"),
        (
            "{{.x = 1}}{{.x += 2.5}}{{.x -= 1}}{{.x}} {{.x++}} {{.x--}} {{.x >= 2}}",
            "2.5 3.5 2.5 true",
        ),
        ("{{.s = a}}{{.s += b}}{{.s}} {{.s != ab}}", "ab false"),
        ("a{{//}}secret {{.gold++}}{{///}}b{{.gold}}{{//}}c", "ab5c"),
        (r"\{\{user\}\}{{noop}}{{reverse:abc}}", "{{user}}cba"),
        ("{{#if 1}}a{{/if}}{{#if yes}}b{{/if}}{{#if {{? {{roll::500}}<=8}}}}c{{/if}}", "a"),
        ("{{#when::a::is::a}}a{{:else}}b{{/when}}{{#when::2::>::10}}a{{:else}}b{{/when}}", "ab"),
        (
            "{{#when::not::0}}a{{/}}{{#when::1::and::0}}b{{/}}{{#when::0::or::1}}c{{/}}",
            "ac",
        ),
        ("{{#when::gold::vis::5}}a{{/when}}{{#when::gold::visnot::5}}b{{/when}}", "a"),
        ("{{.on = 1}}{{#when::var::on}}a{{/when}}{{#when::a::isnot::a}}b{{/when}}", "a"),
        ("{{?provider:field.sub}}", "{{?provider:field.sub}}"),
        ("{{? (1+2)*$gold}} {{? 2^3=8}} {{? 1/4}} [{{? 1/0}}]", "15 1 0.25 []"),
        ("{{if .gold}}never closed {{/when::x}}", "{{if .gold}}never closed {{/when::x}}"),
    ],
)
@pytest.mark.parametrize("dialect", ["standard", "sillytavern"])
def test_conditionals_and_variables(content, expected, dialect):
    assert expanded(content, dialect=dialect) == expected


def test_one_argument_of_pick_is_split_at_commas():
    assert expanded("{{pick::a,b}}", randomness=False) == "a"


def test_a_branch_that_is_not_taken_sets_triggers_and_costs_nothing():
    untaken = "{{if .no}}lair {{.x = 1}}{{hidden_key:lair}}{{/if}}ok"
    engine = engine_of(entry("a", "a", content=untaken), entry("lair", "lair"), keep_variables=True)
    result = engine.scan("a")
    assert (fired(result), result.variables, result.tokens) == (["a"], {}, 3)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("<% if (a) { %>b<% } %>", "EJS"),
        ("{{#each a}}b{{/each}}", "#each"),
        ("{{if a}}b", "{{if}}"),
    ],
)
def test_code_that_is_not_run_is_named(content, named):
    engine = engine_of(entry("a", "a", content=content))
    assert named in engine.scan("a").warnings[0]
    assert engine.scan("b").warnings == []
    assert "unrun-code" in [found.code for found in engine.check()]
