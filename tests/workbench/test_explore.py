"""Comparing scans, and the widget's side in Python. test_jupyterlab.py has the browser's."""

import pickle
from types import SimpleNamespace

import pytest

from helpers import engine_of, entry, fired
from wi_core import Engine, Scene
from wi_core.index import catalog

INN, KING = entry("Inn", "inn", order=2), entry("King", "king")


def titles(explanations):
    return [why.title for why in explanations]


def test_a_diff_says_what_came_went_and_changed_and_why():
    before = engine_of(INN, KING, entry("Gone", "inn"), entry("Me", "inn", content="{{user}}"))
    after = Engine(before.books[0].remove("Gone").edit("Inn", delay=9), count_tokens=len)
    diff = before.scan("inn").diff(after.scan("inn king", scene=Scene(user="Ada")))
    assert list(map(titles, (diff.came, diff.went, diff.changed))) == [
        ["King"],
        ["Gone", "Inn"],
        ["Me"],
    ]
    assert [why.reason for why in diff.went] == ["no_match", "delay"]
    assert diff.tokens == 9 - 8 - 9 - 1
    assert pickle.loads(pickle.dumps(diff)) == diff
    assert not before.scan("inn").diff(before.scan("an inn"))
    with pytest.raises(TypeError, match="another result"):
        before.scan("inn").diff("inn")


def turn(explorer, **inputs):
    explorer._inputs = {**explorer._inputs, **inputs}
    return fired(explorer.result)


@pytest.mark.parametrize(
    "knobs",
    [{"budget": 8}, {"scan_depth": 3}, {"selection": "relevance"}, {"layout": "append"}],
    ids=str,
)
def test_a_knob_gives_what_an_engine_with_that_setting_does(knobs):
    said = ["king", "Yes.", "inn"]
    explorer = engine_of(INN, KING).explore(said)
    engine = engine_of(INN, KING, **knobs)
    assert turn(explorer, **{k: str(v) for k, v in knobs.items()}) == fired(engine.scan(said))
    assert Engine(explorer.books, settings=explorer.settings).settings == engine.settings


def test_the_draws_stay_the_same_when_other_entries_come_and_go():
    coins = [entry(f"Coin {n}", "coin", probability=50) for n in range(30)]
    explorer = engine_of(entry("First", "x", probability=50, order=200), *coins).explore("coin")
    heads = fired(explorer.result)
    assert 0 < len(heads) < 30
    assert set(turn(explorer, chat=[{"text": "coin x", "role": "user"}])) - {"First"} == set(heads)


@pytest.mark.parametrize("seed", range(8))
def test_a_groups_winner_stays_when_a_loser_goes(seed):
    keys = ["rain", "snow", "hail", "fog"]
    explorer = engine_of(*(entry(k, k, group="sky") for k in keys), seed=seed).explore(
        " ".join(keys)
    )
    (winner,) = fired(explorer.result)
    for loser in set(keys) - {winner}:
        text = " ".join(key for key in keys if key != loser)
        assert turn(explorer, chat=[{"text": text, "role": "user"}]) == [winner]


def test_timers_run_through_the_chat():
    explorer = engine_of(entry("Inn", "inn", sticky=4)).explore(["inn", "Yes.", "Go on."])
    assert explorer.result.explain("Inn").reason == "sticky"


def test_only_an_edit_builds_the_index_again(monkeypatch):
    explorer = engine_of(*(entry(f"e{n}", f"k{n}") for n in range(3_000))).explore()
    monkeypatch.setattr(catalog, "Compiler", None)
    monkeypatch.setattr(catalog, "KeyIndex", None)
    knobs = {"budget": "50", "scan_depth": "1", "selection": "relevance", "layout": "tail"}
    assert turn(explorer, chat=[{"text": "k2999", "role": "user"}], **knobs) == ["e2999"]
    wording = explorer._experiment.catalog.wording
    turn(explorer, budget="60", variables="a=1")
    assert explorer._experiment.catalog.wording is wording


def test_a_refused_change_is_named_and_changes_nothing():
    explorer = engine_of(INN, dialect="sillytavern").explore("inn")
    for inputs, cause in [
        ({"selection": "relevance"}, "standard dialect"),
        ({"selection": "order", "variables": "stage"}, "name=value"),
        ({"variables": "bag=[monkey]"}, "is not JSON"),
    ]:
        assert turn(explorer, **inputs) == ["Inn"]
        assert cause in explorer._panes["error"]
    fields = {"keys": "inn", "secondary_keys": "", "content": "New."}
    explorer._on_message(explorer, {"id": "world.Inn", "fields": fields}, [])
    assert "is not JSON" in explorer._panes["error"]


def test_a_burst_of_keystrokes_is_one_change():
    explorer = engine_of(INN, KING).explore("inn king")
    for budget in ("9", "90", "9"):
        turn(explorer, budget=budget, burst=1)
    assert "0 came, 1 went" in explorer._panes["scan"]
    turn(explorer, layout="tail", burst=2)
    assert "0 came, 0 went" in explorer._panes["scan"]


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ("8 80 800 2 20 204 2048", "budget 800 → 2,048"),
        ("5 50 5 2 20 204 2048", "budget 50 → 2,048"),
        ("800 204 2048 20480", "budget 2,048 → 20,480"),
        ("204 2048", ""),
    ],
)
def test_a_half_typed_number_is_never_what_is_compared(typed, told):
    explorer = engine_of(INN, budget=2048).explore("inn")
    for budget in typed.split():
        turn(explorer, budget=budget, burst=1)
    assert explorer._experiment.last_change == told
    assert ("The last change" in explorer._panes["scan"]) == bool(told)


def test_a_vector_search_that_fails_is_named_and_changes_nothing():
    is_down = False

    def search(query):
        if is_down:
            raise ConnectionError("<down>")
        return []

    explorer = engine_of(INN, KING).explore("inn", semantic=SimpleNamespace(invoke=search))
    is_down, said = True, [{"text": "king", "role": "user"}]
    assert turn(explorer, chat=said) == ["Inn"]
    assert "ConnectionError(&#39;&lt;down&gt;&#39;)" in explorer._panes["error"]
    is_down = False
    assert turn(explorer, chat=said, burst=2) == ["King"]
    assert explorer._panes["error"] == ""


def test_the_question_is_not_folded_away_behind_its_lore():
    engine = engine_of(entry("Inn", "inn", content="la " * 2000), layout="append", budget=9000)
    prompt = engine.explore("Which inn?")._panes["prompt"]
    assert "Which inn?" in prompt
    assert "<details" not in prompt


def test_an_edit_keeps_what_was_not_touched():
    old = entry("Inn", "Smith, John", content="One.\r\nTwo.", sticky=2, decorators=["@@depth 1"])
    engine = engine_of(old, KING)
    explorer = engine.explore("pub")
    fields = {"keys": "Smith, John\npub\n Hi, you", "secondary_keys": "", "content": "One.\nTwo."}
    explorer._on_message(explorer, {"id": "world.Inn", "fields": fields}, [])
    assert explorer.book == engine.books[0].edit("Inn", keys=["Smith, John", "pub", "Hi, you"])
    assert fired(explorer.result) == ["Inn"]
    assert fired(engine.scan("pub")) == []


def test_a_mistyped_title_is_found():
    explorer = engine_of(INN, entry("Captain Rhoswen", "guard")).explore()
    explorer._query = "Roswen"
    assert "Did you mean" in explorer._panes["found"]
    assert "Captain Rhoswen" in explorer._panes["found"]
