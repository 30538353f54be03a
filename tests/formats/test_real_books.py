"""Other people's files, and SillyTavern itself. Both are kept outside the project, in ../shared."""

import csv
import json

import pytest

from cases import (
    SHARED,
    case_from_keys,
    engine_for,
    has_peer,
    outcome,
    peer_turns,
    play,
    without_repeated_uids,
)
from helpers import needs_shared, never_warns
from wi_core import Engine, Lorebook, LorebookError, Scene, Settings

FOLDER = SHARED / "lorebooks"


def counts():
    if not FOLDER.exists():
        return {"st-absent": "0", "chat-absent": "0"}
    with (FOLDER / "SOURCES.tsv").open(encoding="utf-8") as table:
        return {row["file"]: row["entries"] for row in csv.DictReader(table, delimiter="\t")}


COUNTS = counts()
CHATS = [name for name in COUNTS if name.startswith("chat-")]
BOOKS = [name for name in COUNTS if name not in CHATS]
WORLDS = [name for name in BOOKS if name.startswith(("st-", "chub-"))]


@pytest.fixture(autouse=True)
def _shared():
    needs_shared()


@pytest.mark.parametrize("name", BOOKS)
def test_it_loads_whole_and_its_keys_fire_their_entries(name):
    book = Lorebook.load(FOLDER / name)
    assert len(book) + sum("is a folder" in note for note in book.notes) == int(COUNTS[name])
    engine = Engine(book, settings=Settings(recursive=False, budget=10**9, randomness=False))
    reasons = [
        engine.scan(" ".join([key, *entry.secondary_keys]), message_count=99)
        .explain(f"{book.name}.{entry.uid}")
        .reason
        for entry in book
        for key in entry.keys
        if key[0] != "/" and "{{" not in key
    ]
    assert "no_match" not in reasons
    assert "key" in reasons or all(entry.constant or not entry.keys for entry in book)


@pytest.mark.parametrize("file_format", ["sillytavern", "yaml"])
@pytest.mark.parametrize("name", BOOKS)
def test_load_save_load_gives_an_equal_book(name, file_format, tmp_path):
    book = Lorebook.load(FOLDER / name)
    book.save(tmp_path / "saved", format=file_format)
    assert Lorebook.load(tmp_path / "saved") == book


def peer_outcomes(case):
    needs_shared(has_peer())
    return [{**turn, "ms": None} for turn in peer_turns(case)]


@pytest.mark.parametrize("name", WORLDS)
def test_the_sillytavern_dialect_activates_what_sillytavern_does(name):
    case = without_repeated_uids(case_from_keys(FOLDER / name, turns=20))
    ours = [outcome(result)["activated"] for result in play(case, engine_for(case, "sillytavern"))]
    assert any(ours)
    assert ours == [turn["activated"] for turn in peer_outcomes(case)]


@pytest.mark.parametrize("name", WORLDS)
def test_a_saved_world_keeps_every_field_and_is_the_same_to_sillytavern(name, tmp_path):
    Lorebook.load(FOLDER / name).save(tmp_path / "saved.json")
    before, after = (json.loads(p.read_bytes()) for p in (FOLDER / name, tmp_path / "saved.json"))
    assert after == {"name": after["name"]} | before
    cases = [case_from_keys(path, turns=8) for path in (FOLDER / name, tmp_path / "saved.json")]
    assert peer_outcomes(cases[0]) == peer_outcomes(cases[1])


@pytest.mark.parametrize("name", CHATS)
def test_a_chat_is_no_book_but_replays(name):
    with pytest.raises(LorebookError, match="chat log"):
        Lorebook.load(FOLDER / name)
    assert len(Engine(Lorebook()).replay(FOLDER / name).results) == 1


def test_a_real_card_gives_a_scene():
    assert Scene.from_card(FOLDER / "ccv3-seraphina.png").char == "Seraphina"


@pytest.mark.parametrize("name", BOOKS)
@never_warns
def test_loading_switches_nothing_off(name):
    warnings = Engine(Lorebook.load(FOLDER / name)).scan("").warnings
    assert [warning for warning in warnings if warning.startswith("left out")] == []
