import json
import os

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
@settings(max_examples=300)
@given(entries=st.lists(ENTRIES, max_size=3))
def test_any_book_reads_back_equal(entries, file_format, tmp_path_factory):
    book, path = Lorebook(entries=entries), tmp_path_factory.getbasetemp() / "any"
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


@pytest.mark.parametrize("content", ["", "entries: []", {"entries": [{"order": "wrong"}]}])
def test_a_book_or_an_empty_file_is_replaced(file, content):
    Lorebook(name="new").save(path := file(content))
    assert Lorebook.load(path).name == "new"


def test_a_pipe_is_never_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(LorebookError, match="not a file"):
        Lorebook().save(pipe, overwrite=True)
    assert pipe.is_fifo()
