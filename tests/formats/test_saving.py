import json
import os
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import CHINESE, SALTMERE, entry
from packing import card, charx, png, text_chunk
from wi_core import Entry, Lorebook, LorebookError

FORMATS = ["sillytavern", "yaml"]


@pytest.mark.parametrize("file_format", FORMATS)
@pytest.mark.parametrize("path", [SALTMERE, CHINESE])
def test_load_save_load_gives_an_equal_book(path, file_format, tmp_path):
    book = Lorebook.load(path)
    book.save(tmp_path / "saved", format=file_format)
    assert Lorebook.load(tmp_path / "saved") == book


AWKWARD = ["no", "1.10", "null", "~", "{{user}}", "@@x", ", ", ": ", "#", " ", "\n", "\r", "\x85"]
TEXTS = st.lists(st.sampled_from([*AWKWARD, "\ud800"]) | st.text(max_size=2), max_size=4).map(
    "".join
)
ENTRIES = st.builds(
    Entry,
    comment=TEXTS,
    keys=st.lists(TEXTS, max_size=3),
    content=TEXTS,
    order=st.floats(-1e9, 1e9),
    delay_until_recursion=st.integers(0, 3),
    extra=st.dictionaries(st.just("mine"), TEXTS | st.lists(TEXTS | st.none() | st.floats(-9, 9))),
)


@pytest.mark.parametrize("file_format", FORMATS)
@settings(max_examples=150)
@given(entries=st.lists(ENTRIES, max_size=3))
def test_any_book_reads_back_equal(entries, file_format, tmp_path_factory):
    book, path = Lorebook(entries=entries), tmp_path_factory.getbasetemp() / file_format
    book.save(path, format=file_format)
    assert Lorebook.load(path) == book


def test_a_world_file_keeps_every_field_and_an_edit_changes_only_its_own(file):
    row = {"uid": 3, "key": ["a"], "content": "@@activate\n{{user}}", "role": None, "mine": [1]}
    data = {"name": "w", "originalData": {"x": 1}, "entries": {"5": row}}
    path = file(data)
    Lorebook.load(path).save(path)
    assert json.loads(path.read_text()) == data
    Lorebook.load(path).edit(3, sticky=2).save(path)
    assert json.loads(path.read_text())["entries"] == {"5": row | {"sticky": 2}}


def test_a_chub_field_with_no_twin_keeps_its_name(file):
    row = {"uid": 1, "key": ["a"], "keys": ["a"], "content": "", "case_sensitive": True}
    path = file({"entries": {"1": row}})
    Lorebook.load(path).save(path)
    assert json.loads(path.read_text())["entries"] == {"1": row}


def test_what_sillytavern_cannot_use_is_reported(tmp_path):
    book = Lorebook(entries=[entry("a", priority=1, decorators=["@@depth 2"])])
    assert book.save(tmp_path / "a.yaml") == []
    assert book.save(tmp_path / "a.json") == [
        "entry 'a': priority is saved, but SillyTavern ignores it",
        "entry 'a': @@depth is saved, but SillyTavern ignores it",
    ]


def test_a_failed_save_leaves_the_old_file_and_nothing_else(file, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    path = file(old := '{"entries": []}')
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(LorebookError, match="No space left"):
        Lorebook().save(path)
    with pytest.raises(LorebookError, match="the format is one of"):
        Lorebook().save(path, format="xml")
    assert [item.read_text() for item in path.parent.iterdir()] == [old]


CARD = card({"keys": ["a"], "content": "A"})
OTHER_KINDS = [
    (CARD, "a character card"),
    (png(text_chunk(b"chara", CARD)), "a character card"),
    (charx(json.dumps(CARD)), "a character card"),
    ({"spec": "chara_card_v2", "data": {"name": "No book"}}, "another kind of file"),
    ([{"role": "user", "content": "A chat."}], "another kind of file"),
    ("Dear diary", "another kind of file"),
    ("<!DOCTYPE html><p>", "a web page"),
    ({"lorebookVersion": 5, "entries": [{"keys": ["a"], "text": "A"}]}, "a NovelAI book"),
    (png(text_chunk(b"naidata", {"lorebookVersion": 5, "entries": []})), ".*a picture"),
    ({"kind": "memory", "entries": []}, "an Agnai book"),
    ([{"key": "a", "insertorder": 1}], "a RisuAI book"),
    ({"entries": [{"insertion_order": 1}]}, "a book in the format of character cards"),
    ({"spec": "lorebook_v3", "data": {"entries": []}}, "a book in the format of character cards"),
    ({"entries": [{"keys": "a"}]}, "a hand-written JSON book"),
    ("entries: [{keys: a}]", "a lorebook in YAML"),
    ({"entries": {"0": {"key": ["a"]}, "1": "To do."}}, "a book with parts that loading leaves"),
]


@pytest.mark.parametrize(("content", "kind"), OTHER_KINDS)
def test_a_file_of_another_kind_is_replaced_only_on_request(file, content, kind):
    book, path = Lorebook(entries=[entry("a")]), file(content)
    before = path.read_bytes()
    with pytest.raises(LorebookError, match=f"it is {kind}.*overwrite=True"):
        book.save(path)
    assert path.read_bytes() == before
    book.save(path, overwrite=True)
    assert Lorebook.load(path) == book


@pytest.mark.parametrize("content", ["", {"entries": []}, {"entries": {"0": {"order": "wrong"}}}])
def test_a_book_or_an_empty_file_is_replaced(file, content):
    Lorebook(name="new").save(path := file(content))
    assert Lorebook.load(path).name == "new"


@pytest.mark.parametrize(
    "text",
    [
        "# Mine\nentries: []",
        "entries: []\n# Mine",
        "entries:\n- keys: a # Mine\n  content: b",
        "entries:\n- keys: [a, # Mine\n    b]",
        "entries:\n- content: | # Mine\n    b",
        "entries:\n- content: >\n    b\n\n  # Mine\n  keys: a",
        "{entries: []} # Mine",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_comments_of_a_yaml_book_are_not_erased(file, text, encoding):
    path = file(text.encode(encoding), "book.yaml")
    with pytest.raises(LorebookError, match="it is a lorebook in YAML with comments"):
        Lorebook.load(path).add(entry("new")).save(path)
    assert path.read_text(encoding) == text


@pytest.mark.parametrize("content", ["C#", "'a # b'", '"a\n    # b"', "|\n    # Title\n    a # b"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_hash_in_a_text_is_no_comment(file, content, newline):
    path = file(f"entries:\n- content: {content}\n  keys: a\n".replace("\n", newline), "book.yaml")
    (book := Lorebook.load(path).add(entry("new"))).save(path)
    assert Lorebook.load(path) == book
    assert "#" in book[0].content


@pytest.mark.parametrize(("old", "new"), list(permutations([*FORMATS, "csv"], 2)))
def test_a_file_keeps_its_format(old, new, tmp_path):
    book, path = Lorebook(entries=[entry("a")]), tmp_path / "book.csv"
    book.save(path, format=old)
    with pytest.raises(LorebookError, match="would destroy"):
        book.save(path, format=new)
    book.add(entry("b")).save(path, format=old)
    assert len(Lorebook.load(path)) == 2


def test_what_is_typed_into_our_own_table_is_not_lost(tmp_path):
    Lorebook(entries=[entry("a", extra={"x": 1})]).save(path := tmp_path / "book.csv")
    header, row = path.read_text("utf-8-sig").splitlines()
    path.write_text(f'Owner,{header}\nAda,{row[:-2]}"Check this"\n')
    Lorebook.load(path).save(path)
    assert Lorebook.load(path)["a"].extra == {"x": 1, "Owner": "Ada", "worldinfo": "Check this"}
    path.write_text(f"Ask Ada first\n{header}\n{row}\n")
    with pytest.raises(LorebookError, match="parts that loading leaves out"):
        Lorebook.load(path).save(path)


@pytest.mark.parametrize("name", ["b.xlsx", "b.PNG", "b.md", "b.tsv", "b.charx", "b.lorebook"])
def test_a_name_that_promises_another_format_is_refused(name, tmp_path):
    book, path = Lorebook(entries=[entry("a")]), tmp_path / name
    with pytest.raises(LorebookError, match=f"cannot be saved as {path.suffix}"):
        book.save(path, overwrite=True)
    assert not path.exists()
    book.save(path, format="sillytavern")  # Earlier releases wrote this under any name.
    assert Lorebook.load(path) == book


def test_a_pipe_is_never_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(LorebookError, match="not a file"):
        Lorebook().save(pipe, overwrite=True)
    assert pipe.is_fifo()
