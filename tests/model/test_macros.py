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
        ("{{group}} {{groupNotMuted}} {{charIfNotGroup}} {{notChar}}", "Mira Mira Mira Ada"),
        ("a{{if group}}b{{/if}}{{if {{group}} }}c{{/if}}", "ac"),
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


@pytest.mark.parametrize(("settings", "later"), [({}, "[yes]"), ({"keep_variables": False}, "[]")])
def test_only_an_activated_entrys_setvar_lasts(settings, later):
    engine = engine_of(
        entry("sets", "set", content="{{setvar::x::yes}}"),
        entry("cut", "set", content="{{setvar::x::no}}" + "." * 99),
        entry("reads", "set", "other", content="[{{getvar::x}}]"),
        budget=50,
        **settings,
    )
    assert [result.text("before") for result in talk(engine, "set", "other")] == ["[yes]", later]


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
    assert [m["content"] for m in result.compose(history, system_at_depth="system")] == [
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
        ("[{{if yes}}\n  a\n    b\n{{/if}}]", "[a\n  b]"),
        ("{{if .gold > 9}}a{{else}}{{if .gold == 5.0}}b{{/if}}{{/if}}", "b"),
        ("{{if .trap}}a{{/if}} {{.trap}}", "a {{user}}::x"),
        ("{{getvar gold}}{{.gold}}{{$gold}}{{getglobalvar::gold}}", "5555"),
        ("{{addvar::gold::2}}{{incvar::gold}} {{decvar::gold}} {{incvar::new}}", "8 7 1"),
        (
            "{{.x = 1}}{{.x += 2.5}}{{.x -= 1}}{{.x}} {{.x++}} {{.x--}} {{.x >= 2}}",
            "2.5 3.5 2.5 true",
        ),
        ("{{.s = a}}{{.s += b}}{{.s}} {{.s != ab}}", "ab false"),
        ("a{{//}}secret {{.gold++}}{{///}}b{{.gold}}c", "ab5c"),
        ("{{// {{user}} lies}}a{{random::{{//}}b{{///}}c}}", "ac"),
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
        ("{{hasvar::gold}} {{hasvar::no}} {{if hasvar::no}}a{{else}}b{{/if}}", "true false b"),
        ("{{.gold || 0}} {{.no || 0}} {{.z = 0}}{{.z || 7}} {{.z ?? 7}} {{.no ?? 7}}", "5 0 7 0 7"),
        ("{{.gold ??= 1}} {{.new ??= 1}} {{.new}}", "5 1 1"),
        ("{{setglobalvar::x::1}}{{incglobalvar::x}} {{addglobalvar::x::2}}{{.x}}", "2 4"),
        ("a{{space}}b{{newline::2}}c{{deletevar::gold}}{{hasvar gold}}", "a b\n\ncfalse"),
        ("{{setvar x}}{{user}} and\nmore{{/setvar}}[{{.x}}]", "[Ada and\nmore]"),
        ("{{if .gold::a::b}}{{if .no::c}}{{if getvar::gold}}d{{/if}}", "a::bd"),
        ("[{{#if .gold}} a {{/if}}{{#if .no}}b{{else}} c{{/if}}]", "[ a  c]"),
        ("{{equal::a::a}}{{notequal::a::a}}{{greater::10::9}}{{less::{{.no}}::1}}", "1011"),
        ("{{#if {{equal::{{.gold}}::5}}}}a{{/if}}{{#if {{greater::{{.no}}::0}}}}b{{/if}}", "a"),
        ("{{? {{getvar::no}}+1}} {{? 1&0}} {{? 1|0}}", "1 0 1"),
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


WORLD = Scene(
    char="Mira",
    variables={"stage": 2, "x": True, "y": False, "at": "inn", "bag": ["key"], "trap": "1 or 1"},
)


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("stage >= 3", False),
        ("stage >= 2", True),
        (".x and .y", False),
        (".x or .y", True),
        (".y || .unset", False),
        (".x && !.y", True),
        ("not .y", True),
        ("not .x", False),
        ("y", False),
        ("x", True),
        ("unset", False),
        ("!unset", True),
        (".unset != 3", False),
        (".stage > 1 and .y", False),
        (".stage > .unset", False),
        (".stage < limit", False),
        (".at == inn", True),
        (".at == inn or .y", False),
        ('"key" in bag', True),
        ('"map" in .bag', False),
        ("roll >= 3", False),
        ("{{getvar::stage}} >= 3", False),
        ("{{getvar::stage}} == 2", True),
        ('"{{char}}" == "Mira"', True),
        ("{{getvar::trap}} == 1", False),
        ('said("hello")', True),
        ('said("bye")', False),
    ],
)
@pytest.mark.parametrize("opening", ["if", "#if"])
def test_an_expression_means_what_it_means_in_when(opening, condition, holds):
    content = "{{" + f"{opening} {condition}" + "}}yes{{else}}no{{/if}}"
    result = engine_of(entry("it", "hello", content=content)).scan("hello", scene=WORLD)
    assert result.text("before") == ("yes" if holds else "no")


def test_in_sillytaverns_dialect_any_text_is_true():
    assert expanded("{{if stage >= 3}}a{{/if}}{{if words}}b{{/if}}", dialect="sillytavern") == "ab"


@pytest.mark.parametrize("condition", ["at > 3", "{{? 1 +}}"])
def test_a_condition_that_cannot_be_worked_out_keeps_the_entry_out(condition):
    content = "{{if " + condition + "}}a{{else}}b{{/if}}"
    result = engine_of(entry("it", "x", content=content)).scan("x", scene=WORLD)
    assert (result.explain("it").reason, len(result.warnings)) == ("condition", 1)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("<% if (a) { %>b<% } %>", "EJS"),
        ("<%= a ? 'b' : 'c' %>", "EJS"),
        ("{% if a %}b{% endif %}", "Jinja"),
        ("{{#each a}}b{{/each}}", "#each"),
        ("{{if a}}b", "{{if}}"),
        ("{{if .a} b", "{{if"),
        ("{{if .a}}b{{else if .c}}d{{/if}}", "{{else}}"),
        ("{{if stage >= }}b{{/if}}", "malformed"),
        ("{{if the butler did it}}b{{/if}}", "malformed"),
        ("{{if {{unknown}}}}b{{/if}}", "unknown macro"),
        ("{{#each .list}}b{{/each}}", "each"),
        ("a{{//}}b", "unclosed comment"),
        ("{{//}}a{{///}}b{{//}}c", "unclosed comment"),
        ("{{if .a}}b{{//}}c{{/if}}d", "unclosed comment"),
        ("{{// a}}b{{///}}", "closes no comment"),
        ("{{// b", "unclosed braces"),
        ("{{// {{user}} lies}", "unclosed braces"),
        ("{{comment: b", "unclosed braces"),
        ("{{hidden_key:b}", "unclosed braces"),
        ("{%+ if a %}b{% endif %}", "Jinja"),
        ("{% comment %}b{% endcomment %}", "Jinja"),
        ("a {# b #}", "Jinja comment"),
        ("<% if (a) { b", "EJS"),
        ("{{- if .a }}b{{- end }}", "{{if}}"),
        ("{{ with .a }}b{{ end }}", "{{with}}"),
        ("{{~#if a~}}b{{~/if~}}", "#if"),
        ("a{{!-- b --}}", "{{!}}"),
        ("a{{/* b */}}", "{{/*}}"),
    ],
)
def test_text_whose_branches_cannot_be_told_apart_stays_out(content, named):
    engine = engine_of(entry("a", "a", content=content))
    result = engine.scan("a", force=["a"], scene=Scene(authors_note=content))
    assert (fired(result), result.compose("a")) == ([], [{"role": "user", "content": "a"}])
    assert named in result.explain("a").detail
    assert ["world.a" in result.warnings[0], named in result.warnings[1]] == [True, True]
    assert ("unrun-code", "error") in [(found.code, found.severity) for found in engine.check()]
    assert engine.search("a") == []
    as_typed = engine_of(entry("a", "a", content=content), dialect="sillytavern").scan("a")
    assert (fired(as_typed), named in as_typed.warnings[0]) == (["a"], True)


@pytest.mark.parametrize(
    ("content", "sent"),
    [("a{{//}}b", "ab"), ("a{{///}}", "a"), ("{{// b", "{{// b"), ("{{- if .y }}b",) * 2],
)
def test_sillytaverns_dialect_sends_what_follows_an_unclosed_comment(content, sent):
    assert expanded(content, dialect="sillytavern") == sent


@pytest.mark.parametrize(
    "content",
    [
        *("<%= name %>", "{{unknown::a}}", "{{iffy}}", "50% <b>{%}", "{{- .name }}", "{{range}}"),
        *("{{commentary", "Rules {#rules}", "{{!}}", "{{ a"),
    ],
)
def test_what_hides_nothing_stays_as_typed(content):
    assert expanded(content) == content


@pytest.mark.parametrize(
    "text", ["{{#provider}}b{{/provider}}", "{{#pure}}b{{/}}", "{{#format}}b", "{{elsewhere}}"]
)
def test_a_block_that_is_no_conditional_loop_or_comment_is_text(text):
    assert engine_of(entry("a", "x", content=text)).scan("x").text("before") == text
