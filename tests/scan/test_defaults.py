"""The budget, the books' own wishes and the frameworks, for someone who sets no options."""

import dataclasses

import pytest

from cases import SHARED
from helpers import engine_of, entry, fired, needs_shared
from wi_core import Engine, Lorebook, Scene, Settings

LARGE = entry("large", constant=True, content="." * 2999)


@pytest.mark.parametrize("selection", ["order", "relevance"])
def test_constants_go_first(selection):
    entries = entry("keyed", "x", order=900), entry("constant", constant=True, order=1)
    assert fired(engine_of(*entries, budget=15, selection=selection).scan("x")) == ["constant"]


def test_a_real_book_never_drops_its_constant():
    needs_shared()
    engine = Engine(book := Lorebook.load(SHARED / "lorebooks" / "st-zenless-338.json"))
    [constant] = [f"{book.name}.{each.uid}" for each in book if each.constant and each.enabled]
    assert all(constant in engine.scan(each.keys[0]) for each in book if each.keys)


def test_an_entry_larger_than_the_budget_costs_only_itself():
    result = engine_of(
        entry("huge", "x", content="." * 99, order=900), entry("a", "x"), budget=50
    ).scan("x")
    assert (fired(result), result.overflowed) == (["a"], False)
    assert result.warnings == [
        "entry 'world.huge' was left out: it needs 100 tokens, and the whole budget is 50"
    ]


def test_constants_come_on_top_of_the_default_budget():
    rivals = [
        entry(n, constant=True, group="g", content="." * size) for n, size in (("a", 9), ("b", 99))
    ]
    idle = (
        entry("off", constant=True, enabled=False),
        entry("free", constant=True, ignore_budget=True),
    )
    engine = engine_of(LARGE, *rivals, *idle, entry("keyed", "x"))
    assert engine.settings.budget == engine.scan("x").budget == 2048 + 3000 + 100
    assert {"large", "keyed"} < set(fired(engine.scan("x")))
    card = engine_of(entry("card", constant=True, content="{{description}}"))
    assert "card" in card.scan("x", scene=Scene(description="." * 5000))


@pytest.mark.parametrize(
    "given",
    [
        {"budget": 2048},
        {"max_context": 8192},
        {"budget_percent": 25},
        {"budget_cap": 0},
        {"dialect": "sillytavern"},
    ],
)
def test_what_the_caller_set_wins_even_if_it_is_the_default(given):
    assert engine_of(LARGE, **given).scan("x").budget == 2048


def test_equal_settings_behave_alike():
    assert Settings() != Settings(max_context=8192)
    engine = engine_of(LARGE)
    assert Engine(engine.books, settings=engine.settings, count_tokens=len).scan("x").budget == 5048
    assert (
        Engine([], settings=dataclasses.replace(Settings(), max_context=400)).scan("x").budget
        == 100
    )


def test_a_book_that_forbids_recursion_is_obeyed_unless_the_caller_says_otherwise():
    closed = Lorebook(name="closed", entries=[entry("b", "b")], extra={"recursive_scanning": False})
    books = [Lorebook(entries=[entry("a", "a", content="b c"), entry("c", "c")]), closed]
    result = Engine(books).scan("a")
    assert (fired(result), Engine(closed).settings.recursive) == (["a", "c"], False)
    assert "recursive_scanning: false" in result.explain("b").detail
    assert "b" in Engine(books, settings=Settings(recursive=True)).scan("a")


@pytest.mark.parametrize("stemming", [(), "english"])
@pytest.mark.parametrize(
    ("text", "matches"),
    [("the _vault_.", True), ("__vault__", True), ("old_vault", False), ("vault__2", False)],
)
def test_underscores_are_italics_unless_they_join_words(text, matches, stemming):
    assert ("a" in engine_of(entry("a", "vault"), stemming=stemming).scan(text)) == matches
