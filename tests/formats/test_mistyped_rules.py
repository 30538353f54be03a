"""A rule that cannot be read never leaves its entry open, and costs the other entries nothing."""

import json

import pytest

from helpers import fired, never_warns
from test_tables import as_csv, as_xlsx
from wi_core import Engine, Lorebook, LorebookError, Scene, Settings

SECRET, OPEN = ({"comment": name, "key": ["inn"], "content": name} for name in ("Secret", "Open"))
MISTYPED = [
    ("character_filters", {"names": ["Mira"]}),
    ("charcter_filters", {"names": ["Mira"]}),
    ("character_filter_names", ["Mira"]),
    ("character_filter", {"name": "Mira"}),
    ("character_filter", {"names": ["Ada"], "exclude": True}),
    ("character_filter", "Mira"),
    ("condition", "is_staff"),
    ("Conditions:", "stage = 3"),
    ("wehn", "is_staff"),
    ("hwen", "is_staff"),
    ("if", False),
    ("enable", False),
    ("Enabled?", "no"),
    ("enabled", "flase"),
    ("active", False),
    ("disabeld", True),
    ("trigger", "continue"),
    ("trigers", ["mine"]),
    ("dealy", 3),
    ("Delay (messages)", 3),
    ("delay", "soon"),
    ("secondary_key", "cellar"),
    ("exclude_keys", "inn"),
    ("selectiveLogic", "nand"),
    ("probabilty", 0),
    ("probability", "never"),
    ("probability", -1),
    ("exatc", True),
    ("exact", "ture"),
    ("decorators", "@@dont_activte"),
    ("decorators", "@@dont-activate"),
    ("decorators", "@@activate_only_after three"),
    ("decorators", "@@exclude_keys: inn"),
]
OWN_NAMES = {"character_filter", "enabled", "delay", "selectiveLogic", "probability", "exact"}
EVERYDAY = [
    ("character", "Mira"),
    ("Characters", ["Mira"]),
    ("charcter", "Mira"),
    ("filter", {"names": ["Mira"]}),
    ("only_for", "Mira"),
    ("secondary", ["cellar"]),
    ("chance", 0),
    ("requires", "stage > 3"),
    ("visible", False),
]
HARMLESS = [
    ("enable", True),
    ("disabeld", False),
    ("dealy", 0),
    ("probabilty", 100),
    ("condition", ""),
    ("character", ""),
    ("chance", 100),
    ("visible", True),
    ("change", 0),
    ("charter", "Mira"),
    ("rules", "No running"),
    ("active", "1990 to 1995"),
    ("trigger", "A creature steps on the plate"),
    ("characterFilterExclude", False),
    ("decorators", "@@instruct_depth 3"),
    *((name, 3) for name in ["then", "where", "decay", "relay", "extract", "edition", "table"]),
    *((name, "x") for name in ["tags", "names", "status", "profitability", "disability", "fi"]),
]


def cell(value):
    return value if isinstance(value, str) else json.dumps(value)


def table(name, value):
    return [
        ["term", "keys", "text", name],
        ["Secret", "inn", "Secret", cell(value)],
        ["Open", "inn", "Open"],
    ]


def notes(file, name, value):
    file("---\nkeys: inn\n---\nOpen", "Open.md")
    return file(
        f"---\nkeys: inn\n{json.dumps(name)}: {json.dumps(value)}\n---\nSecret", "Secret.md"
    ).parent


def world(name, value):
    rows = [SECRET | ({} if name == "enabled" else {"disable": False}) | {name: value}, OPEN]
    return {"entries": dict(enumerate(rows))}


SOURCES = {
    "list": lambda file, name, value: file({"entries": [SECRET | {name: value}, OPEN]}),
    "world": lambda file, *rule: file(world(*rule)),
    "csv": lambda file, *rule: file(as_csv(table(*rule)), "book.csv"),
    "xlsx": lambda file, *rule: file(as_xlsx(table(*rule)), "book.xlsx"),
    "notes": notes,
}


def shown(book, **scene):
    return sorted(fired(Engine(book).scan("inn", scene=Scene(**scene))))


def assert_is_off_for_good(book, folder):
    assert (shown(book), book["Secret"].enabled) == (["Open"], False)
    assert any("it is switched off, as" in note for note in book.notes)
    for name in ("saved.json", "saved.yaml", "saved.csv"):
        book.save(folder / name)
        assert Lorebook.load(folder / name) == book


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(("name", "value"), MISTYPED + EVERYDAY)
def test_a_mistyped_rule_switches_its_entry_off(source, name, value, file, tmp_path):
    book = Lorebook.load(SOURCES[source](file, name, value))
    is_own_name = name in OWN_NAMES or str(value).startswith(("@@dont-", "@@activate", "@@excl"))
    if source in ("world", "notes") and not is_own_name:  # There, any other name is data.
        assert shown(book) == ["Open", "Secret"]
        book.save(tmp_path / "saved.json")
        assert not json.loads((tmp_path / "saved.json").read_bytes())["entries"]["0"]["disable"]
        assert shown(Lorebook.load(tmp_path / "saved.json")) == ["Open", "Secret"]
        return
    assert_is_off_for_good(book, tmp_path)
    secret = book["Secret"]
    kept = [*secret.extra.values(), *secret.extra.get("oddValues", {}).values(), *secret.decorators]
    assert value in kept or cell(value) in kept


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(("name", "value"), HARMLESS)
def test_what_hides_nothing_leaves_it_on(source, name, value, file):
    assert shown(Lorebook.load(SOURCES[source](file, name, value))) == ["Open", "Secret"]


@pytest.mark.parametrize(
    "rule",
    [
        "character_filter:\n  names: [Mira]",
        "characterFilter: null\n  character_filter: {names: [Mira]}",
        "character_filter: {names: [Ada]}\n  is_exclude: true",
        "enabled: false\n  disable: false",
        "extra: Mine\n  condition: is_staff",
        "enabled:false:",
        "extra: {when: stage > 3}",
        "extra: {enabled: false}",
        "extra: {characterFilter: {names: [Mira]}}",
        "delay: 0\n  extra: {delay: 3}",
        "rules: {when: stage > 3}",
    ],
)
def test_a_rule_in_the_wrong_place(rule, file):
    book = Lorebook.load(file(f"entries:\n- {OPEN}\n- comment: Secret\n  keys: inn\n  {rule}"))
    assert (shown(book), book["Secret"].enabled) == (["Open"], False)


@pytest.mark.parametrize(
    ("name", "value"), [*EVERYDAY, ("Condition", "Used"), ("Inactive", "no"), ("Active", "no")]
)
@never_warns
def test_an_everyday_name_is_data_in_a_plain_table_or_note(name, value, file, tmp_path):
    rows = Lorebook.from_records([{"term": "inn", "text": "Warm.", name: cell(value)}])
    note = file(f"---\n{name}: {json.dumps(value)}\n---\nWarm.", "inn.md")
    for book in (rows, Lorebook.load(note), Lorebook.load(note.parent)):
        assert shown(book) == ["inn"]
        assert [book.save(tmp_path / saved) for saved in ("a.json", "a.yaml", "a.csv")] == [[]] * 3


@pytest.mark.parametrize(
    ("name", "value"),
    [("Triggers", "Pollen"), ("Delay", "2 days"), ("When", "Every Monday"), ("Constant", "9.81")],
)
def test_a_plain_table_whose_column_cannot_be_that_field_is_refused(name, value, file):
    path = file(as_csv([["Name", "Description", name], ["inn", "Warm.", value]]), "a.csv")
    with pytest.raises(LorebookError, match=f"columns={{'{name}': 'metadata'}}"):
        Lorebook.load(path)
    book = Lorebook.load(path, columns={name: "metadata"})
    assert (shown(book), book.extra) == (["inn"], {"plain_text": True})
    assert book.save(path.with_name("b.yaml")) == []
    assert (
        value
        in Lorebook.load(path, columns={name: "content", "Description": "content"})["inn"].content
    )
    note = file(f"---\n{name}: {value}\n---\nWarm.", "inn.md")
    assert shown(Lorebook.load(note.parent, columns={name: "metadata"})) == ["inn"]


def test_a_column_with_one_readable_value_is_a_rule():
    rows = [{"term": "inn", "text": "x", "Delay": "soon"}, {"term": "a", "text": "x", "Delay": 2}]
    with pytest.warns(UserWarning, match="1 entry stays off"):
        book = Lorebook.from_records(rows)
    assert [(each.enabled, each.delay) for each in book] == [(False, 0), (True, 2)]
    own = Lorebook.from_records(
        [{"term": "a", "text": "x", "Triggers": "mine"}], columns={"Triggers": "triggers"}
    )
    assert own["a"].triggers == ("mine",)


def test_a_note_whose_rule_cannot_be_read_is_not_embedded(file):
    file("---\nkeys: [plot\nwhen: a\n---\nThe butler.", "Plot.md")
    assert Lorebook.load(file("See ![[Plot]]", "inn.md").parent)["inn"].content == "inn: See Plot"


@pytest.mark.parametrize(
    ("rule", "wrong", "right"), [("dealy: 3", "dealy", "delay"), ("delay: soon", "soon", "3")]
)
def test_a_rule_that_is_corrected_where_it_was_saved(rule, wrong, right, file, tmp_path):
    Lorebook.load(file(f"entries:\n- keys: inn\n  content: x\n  {rule}")).save(tmp_path / "a.yaml")
    text = (tmp_path / "a.yaml").read_text().replace(wrong, right)
    book = Lorebook.load(file(text.replace("enabled: false", "enabled: true")))
    assert (shown(book), [note.code for note in book.notes]) == ([], ["unreadable-rule"])
    assert "Move it out" in book.notes[0]


@pytest.mark.parametrize("rule", [("delay", -1), ("cooldown", -1), ("probability", 101)])
def test_a_number_out_of_range_costs_only_its_entry(rule, file, tmp_path):
    for source in ("list", "csv"):
        assert_is_off_for_good(Lorebook.load(SOURCES[source](file, *rule)), tmp_path)
    assert shown(Lorebook.load(SOURCES["world"](file, *rule))) == ["Open", "Secret"]


def test_the_note_names_the_cause_and_the_cure():
    assert Lorebook.from_records(
        [{"term": "Inn", "keys": "a", "text": "x", "Condition": "a"}]
    ).notes == (
        "entry 'Inn': it is switched off, as field 'Condition' looks like a rule; did you mean "
        "'when'? Correct it or, if it is no rule, give it another name, and see that the entry "
        "is enabled",
    )


def test_a_column_that_is_mapped_is_a_rule():
    rows = [{"term": "inn", "text": "x", "Condition": "a", "When": "Mondays"}]
    book = Lorebook.from_records(rows, columns={"Condition": "when"})
    assert (shown(book), shown(book, variables={"a": True})) == ([], ["inn"])


@pytest.mark.parametrize("source", ["csv", "xlsx"])
@pytest.mark.parametrize("error", ["#REF!", "#N/A", "#NAME?", "#BEZUG!"])
@pytest.mark.parametrize("name", ["when", "disable", "character_filter", "keysecondary", "if"])
def test_an_error_cell_in_a_rule(source, name, error, file, tmp_path):
    book = Lorebook.load(SOURCES[source](file, name, error))
    assert_is_off_for_good(book, tmp_path)
    assert book["Secret"].extra in ({"oddValues": {name: error}}, {name: error})


def test_a_formula_that_was_never_calculated(file, tmp_path):
    assert_is_off_for_good(Lorebook.load(SOURCES["xlsx"](file, "enabled", "=A9>1")), tmp_path)


@pytest.mark.parametrize("name", ["order", "Owner"])
def test_an_error_elsewhere_in_a_workbook_hides_nothing(name, file):
    assert shown(Lorebook.load(SOURCES["xlsx"](file, name, "#REF!"))) == ["Open", "Secret"]


def test_a_key_that_looks_like_an_error_is_saved_whole(tmp_path):
    book = Lorebook.from_dict({"entries": [OPEN | {"secondary_keys": ["#REF!"]}]})
    assert book.save(tmp_path / "book.csv") == []


def test_the_decorators_of_a_table_are_still_rules_once_it_is_saved(file, tmp_path):
    Lorebook.load(SOURCES["csv"](file, "decorators", "@@dont_activate")).save(tmp_path / "a.json")
    book = Lorebook.load(tmp_path / "a.json")
    assert (shown(book), book["Secret"].content) == (["Open"], "Secret")


BODY = "An inn.\n# Inn\nIt is warm.\n# Cellar\nIt is cold."


def test_the_rules_of_one_markdown_file_hold_for_every_heading(file):
    text = f"---\ntitle: Mine\ncharacter_filter: {{names: [Mira]}}\nwhen: a\n---\n{BODY}"
    book = Lorebook.load(file(text, "inn.md"))
    assert shown(book, char="Mira", variables={"a": 1}) == ["Inn", "inn"]
    assert shown(book, char="Ada", variables={"a": 1}) == shown(book, char="Mira") == []
    assert book.extra == {"title": "Mine", "plain_text": True}


@pytest.mark.parametrize("body", [BODY, "An inn."])
@pytest.mark.parametrize(
    "front",
    [
        "---\nenabled: false\n---",
        "---\nenabled:false\n---",
        "---\nwhen: a\n",
        "+++\nenabled = false\n+++",
        "+++\ntitle = 'Inn'\n\n'enabled' = false\n+++",
        "---\n\twhen: stage > 3\n---",
        "---\ntitle: Inn\n\tenabled: false\n---",
        "---\ntitle: Inn\n  when: stage > 3\n---",
        "---\nenabled:\n\tfalse\n---",
        "---\nmine:\n\twhen: a\n---",
        '---\ntitle: [a\n"when": stage > 3\n---',
        '---\n{"title": "Inn, "enabled": false}\n---',
        "---\n- when: a\n---",
        "---\nwhen：a\n---",
    ],
)
def test_front_matter_that_cannot_be_read_keeps_the_file_off(front, body, file):
    book = Lorebook.load(file(f"{front}\n{body}", "inn.md"))
    assert {entry.enabled for entry in book} == {False}


@pytest.mark.parametrize(
    ("front", "is_on"),
    [
        ("\twhen: a", False),
        ("\ttitle: Mine", True),
        ('title: [a\n\t"enabled": "true"', True),
        ("title: [a\ncharacter: Mira", True),
    ],
)
def test_front_matter_that_cannot_be_read_is_no_part_of_the_text(front, is_on, file):
    book = Lorebook.load(file(f"---\n{front}\n---\nWarm.", "inn.md").parent)
    assert [(entry.content, entry.enabled) for entry in book] == [("inn: Warm.", is_on)]
    assert any("front matter was not read" in note for note in book.notes)


def test_a_rule_beside_the_entries_keeps_them_all_off():
    assert shown(Lorebook.from_dict({"when": "a", "entries": [SECRET, OPEN]})) == []


def test_another_programs_switch_for_the_whole_book_is_no_rule():
    assert shown(Lorebook.from_dict({"enabled": False, "entries": [OPEN]})) == ["Open"]


@pytest.mark.parametrize(
    ("fields", "shown_to"),
    [
        ({"characterFilterNames": ["Mira"], "characterFilterExclude": False}, ["Mira"]),
        ({"characterFilterNames": ["Mira"], "characterFilterExclude": True}, ["Hodd"]),
        ({"characterFilterNames": {"who": "Mira"}}, []),
    ],
)
def test_a_filter_written_flat_is_obeyed_in_the_standard_dialect(fields, shown_to):
    book = Lorebook.from_dict({"entries": {"0": {"key": ["inn"], "content": "Secret", **fields}}})
    scenes = [Scene(char="Mira"), Scene(char="Hodd")]
    assert [s.char for s in scenes if Engine(book).scan("inn", scene=s).activated] == shown_to
    theirs = Engine(book, settings=Settings(dialect="sillytavern")).scan("inn")
    assert bool(theirs.activated) == bool(book.entries[0].character_filter) == bool(shown_to)
