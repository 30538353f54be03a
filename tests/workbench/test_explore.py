"""Comparing scans, and the widget's side in Python. test_jupyterlab.py has the browser's."""

import html
import pickle
import re
from types import SimpleNamespace

import pytest

from helpers import chat, engine_of, entry, fired
from wi_core import Engine, Message, Scene
from wi_core.index import catalog
from wi_core.workbench.explore.editor import fields_of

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
    [
        {"budget": 8},
        {"max_context": 32},
        {"scan_depth": 3},
        {"selection": "relevance"},
        {"layout": "append"},
    ],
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


def test_the_widget_cuts_what_the_application_does():
    said, system = chat(*(f"Line {n}." for n in range(61))), "Be brief. " * 20
    engine = engine_of(INN, max_context=600)
    why = engine.scan(said).prompt(said, system=system)._repr_html_().partition("figures")[2]
    typed = engine_of(INN).explore(said)
    turn(typed, max_context="600")
    assert why.splitlines()[0] not in typed._panes["prompt"]
    turn(typed, system=system)
    assert typed._experiment.last_change == "the system text changed"
    given = engine.explore(said, system=system), engine.explore([Message(system, "system"), *said])
    for explorer in (typed, *given):
        assert why.removesuffix("</div>") in explorer._panes["prompt"]
        assert "not counted" not in explorer._panes["prompt"]


def test_with_an_embedding_model_the_widget_recalls_by_meaning_and_a_replay_says_it_does_not():
    class Model:
        def embed_query(self, text):
            return [1.0, 0.0] if re.search("vet|job", text) else [0.0, 1.0]

        def embed_documents(self, texts):
            return list(map(self.embed_query, texts))

    model = Model()
    said = chat("I am a vet.", *(f"Line {n}." for n in range(99)), "My job?")
    engine = engine_of(INN, max_context=900)
    assert "close in meaning" in engine.explore(said, semantic=model)._panes["prompt"]
    assert "close in meaning" not in engine.explore(said)._panes["prompt"]
    assert "wording alone" in engine.replay(said, semantic=model)._repr_html_()
    assert "wording alone" not in engine.replay(said)._repr_html_()


def test_a_budget_that_is_not_set_follows_the_context():
    explorer = engine_of(INN).explore("inn")
    turn(explorer, max_context="400")
    turn(explorer, scan_depth="1")
    assert (explorer.settings.budget, explorer.result.budget) == (None, 100)
    turn(explorer, max_context="")
    assert explorer._experiment.last_change == "max context 400 → not set"


def test_the_widget_says_what_it_cannot_count_and_what_cannot_be_sent():
    explorer = engine_of(INN).explore(["inn", Message("Sunny.", "tool"), "Yes.", "So?"])
    assert "1 message of tools" in explorer._panes["prompt"]
    turn(explorer, system="x" * 99, max_context="90")
    assert "system text 99" in explorer._panes["prompt"]
    assert explorer._panes["error"] == ""


def drafted(explorer, entry_id="world.Inn", **typed):
    explorer._chosen = entry_id
    fields = fields_of(explorer.book[entry_id]) | typed
    explorer._drafts = explorer._drafts | {entry_id: fields}
    return fields


@pytest.mark.parametrize("field", ["keys", "secondary_keys"])
@pytest.mark.parametrize(
    ("key", "warning"),
    [
        ("inn, pub, tavern", "'inn, pub, tavern' is one key"),
        ("酒馆，客栈", "is one key"),
        ("/(inn/", "is matched as plain text, because"),
        ("tavern*", "not a wildcard"),
        *((key, "") for key in ("1,000 nights", "/a{1,2}/", "*sighs*", "{{random:a,b}}", "inn")),
    ],
)
def test_the_editor_warns_of_a_doubtful_key_before_and_after_it_is_applied(field, key, warning):
    explorer = engine_of(entry("Inn", "inn", enabled=False)).explore()
    fields = drafted(explorer, **{field: key})
    before = explorer._panes["warnings"]
    assert warning in html.unescape(before)
    assert before.count("Fix:") == bool(warning)
    explorer._on_message(explorer, {"id": "world.Inn", "fields": fields}, [])
    assert (explorer._panes["warnings"], explorer._drafts) == (before, {})


@pytest.mark.parametrize(
    ("fields", "rule", "fires"),
    [
        ({}, "it also needs one of them", True),
        ({"selective": False}, "it also needs one of them", True),
        ({"selective_logic": "not_any"}, "any one of them blocks it", False),
        ({"selective_logic": "not_all"}, "all of them together block it", False),
        ({"selective": False, "secondary_keys": ["x"]}, "they are not used", True),
    ],
)
def test_the_editor_says_what_secondary_keys_do(fields, rule, fires):
    explorer = engine_of(entry("Inn", "inn", **fields)).explore("The inn at night")
    typed = drafted(explorer, secondary_keys="night")
    explorer._on_message(explorer, {"id": "world.Inn", "fields": typed}, [])
    assert rule in explorer._panes["editor"]
    assert ("Inn" in explorer.result) == fires


def test_entries_with_edits_that_were_not_applied_are_named():
    explorer = engine_of(INN, KING).explore()
    drafted(explorer, content="New.")
    drafted(explorer, "world.King", keys="queen")
    assert re.findall("<u>(.*?)</u>", explorer._panes["edits"]) == ["Inn", "King"]
    drafted(explorer)  # as it was
    assert re.findall("<u>(.*?)</u>", explorer._panes["edits"]) == ["King"]
