"""For each code, a book that has the mistake and its nearest neighbour that does not."""

import re

import pytest

from helpers import CHINESE, ROOT, SALTMERE, engine_of, entry
from wi_core import Engine, Lorebook, Scene, Settings

LONG = "x" * 60
# code, the fields of a wrong entry, and what has to change to put it right
CASES = [
    ("star-key", {"keys": ["refund*"]}, {"keys": ["*sighs*"]}),
    ("no-group", {"until_replaced": True}, {"group": "place"}),
    ("unrun-code", {"content": "<% a %>"}, {"content": "{{if .a}}b{{/if}}"}),
    ("invalid-condition", {"when": "a = 1"}, {"when": "a == 1"}),
    ("never-fires", {"keys": []}, {"vectorized": True}),
    ("never-fires", {"probability": 0}, {"use_probability": False}),
    ("never-fires", {"delay_until_recursion": 1, "exclude_recursion": True}, {"enabled": False}),
    ("never-fires", {"secondary_keys": ["dragon"], "selective_logic": 2}, {"selective_logic": 0}),
    ("invalid-regex", {"keys": ["/(dragon/"]}, {"keys": ["/(dragon)/"]}),
    ("invalid-regex", {"keys": ["/drag(on)?/x"]}, {"keys": ["/roll"]}),
    ("slow-regex", {"keys": ["/(a|aa)+$b/"]}, {"keys": ["/(a|b)+c/"]}),
    ("slow-regex", {"keys": ["/z{1000000}/"]}, {"keys": ["/z{10}/"]}),
    ("common-key", {"keys": ["the"]}, {"secondary_keys": ["dragon"]}),
    ("common-key", {"keys": ["的"]}, {"keys": ["龍"]}),
    ("common-key", {"keys": ["e"], "match_whole_words": False}, {"match_whole_words": True}),
    ("common-key", {"keys": ["{{user}}"]}, {"keys": ["{{user}}'s sword"]}),
    ("joined-keys", {"keys": ["龍，巢穴"]}, {"keys": ["龍", "巢穴"]}),
    ("constant-budget", {"constant": True, "content": LONG}, {"content": "short"}),
    ("oversized-entry", {"content": "x" * 100}, {"content": "x" * 99}),
    ("cascade", {"content": f"lair {LONG}"}, {"prevent_recursion": True}),
    ("ignore-budget", {"content": LONG * 2, "ignore_budget": True}, {"content": LONG}),
    ("idle-sticky", {"sticky": 1}, {"sticky": 2}),
    ("unnamed-outlet", {"position": "outlet"}, {"outlet_name": "quest"}),
    ("unknown-macro", {"content": "{{usr}}"}, {"content": "{{user}}"}),
    ("macro-limit", {"content": "{{x" * 17 + "}}" * 17}, {"content": "{{random::{{user}}}}"}),
    ("load-note", {"cooldwn": 2}, {"cooldwn": None}),
    ("dialect", {"cooldown": 2}, {"cooldown": 0}),
    ("dialect", {"priority": 5}, {"priority": 100}),
    ("dialect", {"keys": ["café"]}, {"match_whole_words": False}),
    ("dialect", {"scan_depth": 0}, {"scan_depth": 1}),
    ("dialect", {"decorators": ["@@depth 2"]}, {"decorators": ["@@activate"]}),
]


def check(fields, **book):
    rows = [{"comment": "It", "keys": ["dragon"], "content": "Lore."} | fields]
    rows.append({"comment": "Lair", "keys": ["lair"], "content": LONG})
    book = Lorebook.from_dict({"entries": rows, **book})
    return Engine(book, settings=Settings(budget=100), count_tokens=len).check()


@pytest.mark.parametrize(("code", "wrong", "right"), CASES)
def test_a_code_fires_on_its_mistake(code, wrong, right):
    [found] = [found for found in check(wrong) if found.code == code]
    assert (found.entry, found.title) == ("world.It", "It")
    assert f"Fix: {found.fix}." in str(found)


@pytest.mark.parametrize(("code", "wrong", "right"), CASES)
def test_a_code_is_silent_once_that_is_put_right(code, wrong, right):
    assert code not in [found.code for found in check(wrong | right)]


def test_the_docs_list_exactly_these_codes():
    text = (ROOT / "docs" / "workbench.md").read_text("utf-8").split("| Code |")[1].split("\n\n")[0]
    assert set(re.findall(r"^\| `(.+?)`", text, re.MULTILINE)) == {code for code, _, _ in CASES}


@pytest.mark.parametrize("path", [SALTMERE, CHINESE])
def test_the_examples_are_clean(path):
    assert Engine(Lorebook.load(path)).check() == []


def test_a_book_that_names_its_dialect_is_not_told_about_the_other():
    assert check({"cooldown": 2}, dialect="standard") == []


def test_errors_come_first_and_only_they_fail():
    report = check({"sticky": 1, "position": "outlet"})
    assert [found.severity for found in report] == ["error", "warning", "info"]
    assert report.has_errors
    assert not check({"sticky": 1}).has_errors


def test_a_key_that_is_a_speakers_name_is_common_only_in_that_scene():
    engine = engine_of(entry("Mira", "Mira"))
    assert [found.code for found in engine.check(scene=Scene(char="Mira"))] == ["common-key"]
    assert engine.check() == []


def test_hundreds_of_findings_print_as_a_few_lines():
    report = engine_of(*(entry(f"e{i}", f"k{i}，b") for i in range(300))).check()
    assert sum(found.code == "joined-keys" for found in report) == 300
    assert len(str(report).splitlines()) < 12
