"""For each code, a book that has the mistake and its nearest neighbour that does not."""

import re

import pytest

from helpers import CHINESE, ROOT, SALTMERE, SHARED, engine_of, entry, needs_shared
from wi_core import Engine, Lorebook, Scene, Settings

LONG = "x" * 60
UUID = "0b9f1c7e-3a52-4d6b-9c1e-5f2a8d4e7b10"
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
    ("joined-keys", {"keys": ["龍、巢穴"]}, {"keys": ["你好，世界"]}),
    ("joined-keys", {"keys": ["天地，玄黃"]}, {"content": "口令是天地，玄黃。"}),
    ("joined-keys", {"keys": ["酒吧，酒馆"]}, {"keys": ["走吧，朋友"]}),
    ("joined-keys", {"keys": ["邀请函，请柬"]}, {"keys": ["天王盖地虎，宝塔镇河妖"]}),
    ("joined-keys", {"keys": ["目的，目标"]}, {"keys": ["Hello，world"]}),
    ("joined-keys", {"keys": ["red dragon，lair"]}, {"keys": ["天地不仁，以萬物為芻狗之類"]}),
    ("private-tags", {"character_filter": {"tags": [UUID]}}, {"character_filter": {"tags": ["a"]}}),
    ("private-tags", {"character_filter": {"tags": ["1687187329443"]}}, {"enabled": False}),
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
    page = ROOT / "docs" / "reference" / "checks.md"
    text = page.read_text("utf-8").split("| Code |")[1].split("\n\n")[0]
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


def test_a_cause_is_reported_once_with_all_its_entries():
    rows = [{"keys": [f"k{i}"], "extensions": {"a": 1}, "sticky": 3} for i in range(50)]
    report = Engine(Lorebook.from_dict({"entries": rows}, name="mine")).check()
    assert len({found.message for found in report}) == len(report) > 1
    assert {len(found.entries) for found in report} == {50}
    assert "mine.0, mine.1, mine.2 and 47 more" in str(report)


def test_equal_priorities_are_no_finding():
    assert engine_of(entry("A", "k1", priority=10), entry("B", "k2", priority=10)).check() == []


def test_a_books_own_setting_is_reported_until_it_is_in_force():
    book = Lorebook.from_dict({"entries": [], "scan_depth": 7}, name="mine")
    [found] = Engine(book).check()
    assert (found.title, found.message) == ("mine", "its scan_depth is 7, which is not in force")
    assert Engine(book, settings=Settings.from_book(book)).check() == []


def test_private_tags_are_an_error_only_if_nothing_can_fire():
    def severities(scene=None, **rule):
        report = engine_of(entry("A", "k1", character_filter=rule)).check(scene=scene)
        return [found.severity for found in report]

    assert severities(tags=[UUID]) == ["error"]
    assert severities(tags=[UUID, "elf"]) == severities(tags=[UUID], is_exclude=True) == ["warning"]
    assert severities(Scene(tags=[UUID]), tags=[UUID]) == []


@pytest.mark.parametrize("name", ["st-zenless-338.json", "charbook-nightreign.json"])
def test_the_fix_for_a_real_books_cascades_clears_them(name):
    needs_shared()
    book = Lorebook.load(SHARED / "lorebooks" / name)
    recursive = Settings(recursive=True)
    [found] = [
        found for found in Engine(book, settings=recursive).check() if found.code == "cascade"
    ]
    for entry_id in found.entries:
        book = book.edit(entry_id, prevent_recursion=True)
    assert "cascade" not in [found.code for found in Engine(book, settings=recursive).check()]


@pytest.mark.parametrize("typed", ["ellen", "Elen Joe", "ELLEN JOE [MAID OF THE HOUSE]", "Elen"])
def test_a_mistyped_title_gets_a_suggestion(typed):
    book = Lorebook(entries=[entry("Ellen Joe [Maid of the house]", uid=1), entry("Rina", uid=2)])
    with pytest.raises(KeyError, match=r"did you mean 'Ellen Joe \[Maid of the house]'\?"):
        book[typed]


@pytest.mark.parametrize("field", ["constant", "ignore_budget"])
def test_one_entrys_size_is_told_apart_from_the_sum(field):
    def message(*sizes):
        entries = [entry(f"e{n}", f"k{n}", content="x" * (n - 1), **{field: True}) for n in sizes]
        report = engine_of(*entries, budget=100).check()
        return next(found for found in report if found.code.endswith("-budget")).message

    assert re.match(r"at 60 tokens, it is the largest of 3 .* take 120 ", message(20, 60, 40))
    assert re.match(r"it is the only entry .* takes 120 tokens ", message(120))


def test_advice_spells_a_field_as_the_authors_file_does(tmp_path):
    book = Lorebook(entries=[entry("It", "k1", position="outlet")])
    for name, fix in (("a.yaml", "set outlet_name"), ("a.json", "set outletName")):
        book.save(tmp_path / name)
        assert [found.fix for found in Engine(Lorebook.load(tmp_path / name)).check()] == [fix]


@pytest.mark.parametrize("quoted", ["{{ name }}", "{{#each a}}", "<% a %>", "{{x" * 17 + "}}" * 17])
def test_the_advice_for_quoted_braces_clears_the_finding(quoted):
    report = check({"content": quoted})
    assert {"`literal: true`" in found.fix for found in report} == {True}
    assert check({"content": quoted, "literal": True}) == []
