import re

import pytest

from helpers import engine_of, fired, never_warns
from wi_core import Lorebook, LorebookError

NOTES = {
    "People/Hodd.md": "---\naliases: [the innkeeper]\nsticky: 2\nrole: Cook\n---\r\nHe serves "
    "[[People/Old King#Youth|his majesty]] {{user}}.![[face.png]] %%todo%% `[[1, 2]]`",
    "People/Old King.md": "\ufeffHe is old. [[../../outside]]",
    "Empty.md": "",
    ".obsidian/hidden.md": "Hidden.",
    "face.png": "not a note",
}


@pytest.fixture
def vault(tmp_path):
    for name, text in NOTES.items():
        (path := tmp_path / "vault" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    (tmp_path / "outside.md").write_text("A secret.")
    (tmp_path / "vault" / "link.md").symlink_to(tmp_path / "outside.md")
    (tmp_path / "vault" / "up").symlink_to(tmp_path)
    return tmp_path / "vault"


def test_a_note_is_an_entry_and_a_link_triggers_its_note(vault):
    book = Lorebook.load(vault)
    assert (book.name, [e.uid for e in book]) == (
        "vault",
        ["People/Hodd", "People/Old King"],
    )
    hodd = book["Hodd"]
    assert (hodd.keys, hodd.sticky, hodd.role) == (("Hodd", "the innkeeper"), 2, "system")
    assert hodd.content == "Hodd: He serves his majesty {{user}}.  `[[1, 2]]`"
    assert fired(engine_of(*book).scan("Ask the innkeeper.")) == ["Hodd", "Old King"]
    assert "'link.md' leads outside the folder" in book.notes[0]
    assert "'up' is a link to a folder" in book.notes[1]
    assert "empty notes were left out: 'Empty.md'" in book.notes[2]


@pytest.mark.parametrize("name", ["book.json", "book.yaml", "book.csv"])
def test_it_is_saved_whole(vault, name):
    Lorebook.load(vault).save(vault.parent / name)
    assert Lorebook.load(vault.parent / name) == Lorebook.load(vault)


def test_a_wrong_note_is_named_and_too_many_are_refused(vault):
    with pytest.raises(LorebookError, match="the limit is 2"):
        Lorebook.load(vault, max_entries=2)
    (vault / "Bad.md").write_text("---\na: [\n---\n")
    assert "Bad.md: its front matter was not read" in Lorebook.load(vault).notes[2]


def test_in_one_file_each_heading_is_an_entry(file):
    text = "# Glossary\r\n\r\n## **Refund** ##\r\nMoney.\r\n```\r\n# code\r\n```\r\n"
    text += "\r\nParcel\r\n---\r\nA box."
    book = Lorebook.load(file(text, "terms.md"))
    assert [(e.uid, e.keys, e.content) for e in book] == [
        ("Refund", ("Refund",), "Glossary > Refund\nMoney.\n```\n# code\n```"),
        ("Parcel", ("Parcel",), "Glossary > Parcel: A box."),
    ]


COMMENTED = {
    "A%%he lies 50% of the time%%B": "AB",
    f"A%%{'secret ' * 2000}%%B": "AB",
    "A<!-- secret -->B%%[[Secret]]%%C<!-- [[Secret]] -->": "ABC",
    "A\n%%\n\n# Secret\n\nsecret\n%%\nB": "A\n\nB",
    "A <!--\n\n# Secret\n\n    secret -->B %%secret%%": "A B",
    "A\n%%secret\n\n# Secret\nsecret": "A",
    "A\n\n- > <!-- secret\n\nsecret": "A\n\n- >",
    "Use %%time here.\n\nB %% secret %% C": "Use %%time here.\n\nB  C",
    "Use %%time here.\n\n%%\nsecret\n%%\nC": "Use %%time here.\n\n\nC",
    "A %%one\ntwo%%. B %%three\nfour %%C": "A . B C",
    "A %% one\n\ntwo %%B": "A B",
    "Type <!-- first.\n\nB<!-- secret -->": "Type <!-- first.\n\nB",
    "A\n\n<!-- secret\n": "A",
    "A%% <!-- %%B<!-- %% -->C": "ABC",
    "A\n\n[//]: # (secret)\n[comment]: <> (secret)": "A",
    "- A\n    - B%%secret\n\nsecret%%C\n- D%%secret%%": "- A\n    - BC\n- D",
    "> A%%secret\n> secret%%B\n>\n> C%%secret\n\n%%D": "> AB\n>\n> CD",
    "> " * 30 + "A%%secret%%": "> " * 30 + "A",
    "<div>\n<!-- secret -->\n</div>": "<div>\n\n</div>",
    "A\n\n\t%%secret%%": "A",
    "A\n\n    %%secret\n\n    secret%%\n\nB": "A\n\n    \n\nB",
    "A\n\n\t%%\nsecret\n\nsecret\n%%\nB": "A\n\n\t\nB",
    "A\n\n\tB\n\t%% secret %%\n\tc %% d": "A\n\n\tB\n\t\n\tc %% d",
    "- A\n\n\t\t%%secret%%": "- A",
    "A\n\n    %%time\n\nB\n\n%%\nsecret\n%%": "A\n\n    %%time\n\nB",
    "<div>\n\n    <!-- secret -->\n</div>": "<div>\n\n    \n</div>",
    "<ul><ul></ul>\n\n\tA\n\tB<!--\n\nsecret -->\n</ul>": "<ul><ul></ul>\n\n\tA\n\tB\n</ul>",
    "[a]: b '%%secret%%'": "[a]: b ''",
    "A ` B\n\n%%secret%%\n\n`C`": "A ` B\n\n\n\n`C`",
    "A ` B\n%%secret%%\n`C`": "A ` B\n\n`C`",
    "A \\` %%secret%% `": "A \\`  `",
    "A%%`%% `%%` %%secret%% `B`": "A `%%`  `B`",
    "%%\n```\n%%\nA\n```\n%%B%%\n```\n%%secret%%": "A\n```\n%%B%%\n```",
}
CODE = [
    "Use %%time or <!-- here.\n\n```\n%%time\na --> b\n```",
    "Use %%time in a cell.\n\nIt is quick.",
    "Use %%time in a cell.\n\nOr use %%bash, or `%%sh`.",
    "A comment starts with <!-- in HTML.\n\nIt is quick.",
    "Both <code>%%time</code> and <code>%%bash</code>, as in <code><!-- a --></code>.",
    "| A | B |\n|---|---|\n| %%time | %%bash |\n| <!-- | c |",
    "`%%a%%` and ``<!-- ` [[b]]``",
    "`a\nb %% [[c]]`",
    "```\n%%a%% [[b]]\n\n<!--\n```",
    "~~~mermaid\n%% a [[b]]\n~~~",
    "    %%a%% [[b]]\n    <!-- c -->",
    "A\n\n\t%%time\n\tx = a %% b %% c\n\n\t%%timeit",
    "A\n\n    %token B\n\n    %%\n    b: B;\n    %%",
    "<div>\n\n    %%time [[b]]\n\n</div>\n\n    <!-- more -->",
    "A <div> tag:\n\n    <div>\n\n    <!-- c -->",
    "- A\n\n  ~~~\n  %% a\n  ~~~",
    "```\n" + "%% a\n" * 2001 + "```",
]


@pytest.mark.parametrize("is_folder", [True, False])
@pytest.mark.parametrize("text", [*COMMENTED, *CODE], ids=lambda text: text[:40])
def test_comments_are_left_out_and_code_stays(text, is_folder, file):
    path = file(text if is_folder else f"# Inn\n\n{text}", "Inn.md")
    passages = Lorebook.load(path.parent if is_folder else path).entries
    shown = "\n".join(re.sub(r"^Inn(: |\n)", "", passage.content) for passage in passages)
    assert (shown, passages[0].hidden_keys) == (COMMENTED.get(text, text), ())


def test_comments_in_headings_and_titles(file):
    [inn] = Lorebook.load(file("# Inn %%secret%% <!-- secret -->\nWarm.", "book.md"))
    assert (inn.uid, inn.comment, inn.keys) == ("Inn", "Inn", ("Inn",))
    path = file("---\ntitle: Inn %%secret%%\naliases: Bar %%a, b%%\n---\nWarm.", "book.md")
    [inn] = Lorebook.load(path.parent)
    assert (inn.comment, inn.keys) == ("Inn", ("book", "Inn", "Bar"))


def test_a_comment_above_the_front_matter_does_not_lift_its_rules(file):
    [inn] = Lorebook.load(file("<!-- Mine -->\n---\nwhen: a\n---\nWarm.", "Inn.md"))
    assert (inn.when, inn.content) == ("a", "Inn: Warm.")


def test_an_unclosed_comment_is_noted(file):
    with pytest.warns(UserWarning, match="left out: 1 unclosed comment"):
        assert "never closed" in Lorebook.load(file("Warm.\n%% Or is it?", "Inn.md")).notes[0]


@pytest.mark.parametrize(
    ("exclude", "left"),
    [
        ((), "a templates/b templates/c/d x/templates/e"),
        ("templates", "a"),
        (["templates/**"], "a"),
        (["/templates/"], "a x/templates/e"),
        (["**/a.md", "c/*"], "templates/b x/templates/e"),
        (["templates/**/b.md", "e.*"], "a templates/c/d"),
    ],
)
@never_warns
def test_only_exclude_keeps_a_page_out(exclude, left, tmp_path):
    for name in ("a", "templates/b", "templates/c/d", "x/templates/e"):
        (path := tmp_path / f"{name}.md").parent.mkdir(parents=True, exist_ok=True)
        path.write_text("Write {{title}} or <% name %>.")
    assert [each.uid for each in Lorebook.load(tmp_path, exclude=exclude)] == left.split()


def test_loading_warns_once_with_the_counts(vault):
    (vault / "Off.md").write_text("---\ndelay: soon\n---\nLater.")
    with pytest.warns(UserWarning, match="book 'vault'") as heard:
        Lorebook.load(vault)
    assert [(str(warning.message), warning.filename) for warning in heard] == [
        (
            "book 'vault': 1 entry stays off for a rule that cannot be read; "
            "left out: 1 link, 1 linked folder, 1 empty note. Its .notes have the details",
            __file__,
        )
    ]
