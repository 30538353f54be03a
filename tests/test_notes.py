import pytest

from helpers import engine_of, fired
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
        ["Empty", "People/Hodd", "People/Old King"],
    )
    hodd = book["Hodd"]
    assert (hodd.keys, hodd.sticky, hodd.role) == (("Hodd", "the innkeeper"), 2, "system")
    assert hodd.content == "He serves his majesty {{user}}.  `[[1, 2]]`"
    assert fired(engine_of(*book).scan("Ask the innkeeper.")) == ["Hodd", "Old King"]
    assert "'link.md' leads outside the folder" in book.notes[0]
    assert "field 'role' is 'Cook'" in book.notes[1]


@pytest.mark.parametrize("name", ["book.json", "book.yaml", "book.csv"])
def test_it_is_saved_whole(vault, name):
    Lorebook.load(vault).save(vault.parent / name)
    assert Lorebook.load(vault.parent / name) == Lorebook.load(vault)


def test_a_wrong_note_is_named_and_too_many_are_refused(vault):
    with pytest.raises(LorebookError, match="the limit is 2"):
        Lorebook.load(vault, max_entries=2)
    (vault / "Bad.md").write_text("---\na: [\n---\n")
    with pytest.raises(LorebookError, match=r"Bad\.md: .*line"):
        Lorebook.load(vault)


def test_in_one_file_each_heading_is_an_entry(file):
    text = "# Glossary\r\n\r\n## **Refund** ##\r\nMoney.\r\n```\r\n# code\r\n```\r\n"
    text += "\r\nParcel\r\n---\r\nA box."
    book = Lorebook.load(file(text, "terms.md"))
    assert [(e.uid, e.keys, e.content) for e in book] == [
        ("Refund", ("Refund",), "Money.\n```\n# code\n```"),
        ("Parcel", ("Parcel",), "A box."),
    ]
