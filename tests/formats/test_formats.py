"""Every format is known by its content: the files here are all named book.dat."""

import json
import pickle

import pytest

from helpers import fired
from packing import card, charx, png, text_chunk
from wi_core import Engine, Entry, Lorebook, LorebookError, Scene, Settings

ROW = {"keys": ["dragon"], "content": "Big.", "name": "Dragon", "insertion_order": 7}
CARD = card(ROW)
NOVELAI = {
    "lorebookVersion": 5,
    "entries": [{"keys": ["dragon"], "text": "Big.", "displayName": "Dragon"}],
}
RISU = [{"key": "dragon", "content": "Big.", "comment": "Dragon", "insertorder": 7}]
AGNAI = {"entries": [{"keywords": ["dragon"], "entry": "Big.", "name": "Dragon", "weight": 7}]}
FILES = {
    "world": {"entries": {"0": {"key": ["dragon"], "content": "Big.", "comment": "Dragon"}}},
    "card v2": CARD,
    "card v3": card(ROW, spec="chara_card_v3"),
    "bare book": {"entries": [ROW]},
    "lorebook_v3": {"spec": "lorebook_v3", "data": {"entries": [ROW]}},
    "png": png(text_chunk(b"chara", CARD)),
    "png, after the image": png(after=text_chunk(b"chara", CARD)),
    "png, ccv3 first": png(text_chunk(b"chara", card()), text_chunk(b"ccv3", CARD)),
    "png, zTXt": png(text_chunk(b"chara", CARD, b"zTXt")),
    "png, iTXt": png(text_chunk(b"chara", CARD, b"iTXt")),
    "charx": charx(json.dumps(CARD)),
    "novelai": NOVELAI,
    "novelai png": png(text_chunk(b"naidata", NOVELAI)),
    "agnai": {"kind": "memory", **AGNAI},
    "agnai, no kind": AGNAI,
    "risu": {"type": "risu", "ver": 1, "data": RISU},
    "risu, bare": RISU,
    "typed json": {"entries": [{"keys": "dragon", "content": "Big.", "comment": "Dragon"}]},
    "typed yaml": "entries:\n- {key: dragon, content: Big., title: Dragon}",
}


@pytest.mark.parametrize("kind", FILES)
def test_it_loads_fires_and_survives_saving(kind, file, tmp_path):
    book = Lorebook.load(file(FILES[kind]))
    result = Engine(book).scan("A dragon!")
    assert (book.name, book.notes, fired(result)) == ("book", (), ["Dragon"])
    assert result.activated[0].content == "Big."
    for saved in (tmp_path / "saved.json", tmp_path / "saved.yaml"):
        assert book.save(saved) == []
        assert Lorebook.load(saved) == book


def only_entry(data):
    [entry] = Lorebook.from_dict(data)
    return entry


def test_a_world_file_is_read_by_ascending_key_and_keeps_entries_whose_uids_repeat():
    rows = {
        "10": {"uid": 1, "content": "b"},
        "9": {"uid": 1, "content": "a"},
        "x": {"content": "c"},
    }
    book = Lorebook.from_dict({"entries": rows})
    assert [(entry.uid, entry.content) for entry in book] == [(1, "a"), (10, "b"), ("x", "c")]
    assert book.notes == ("entry 10: its uid 1 was taken, so it was given another",)


def test_nulls_take_the_defaults():
    names = ("role", "scanDepth", "caseSensitive", "sticky", "cooldown", "characterFilter")
    row = dict.fromkeys(names) | {"uid": 0, "keysecondary": [""]}
    assert only_entry({"entries": {"0": row}}) == Entry(uid=0)


def test_of_chubs_twin_fields_the_live_ones_count():
    row = {"key": ["new"], "order": 1, "disable": True, "keys": ["old"], "insertion_order": 2}
    book = Lorebook.from_dict({"entries": {"0": row | {"enabled": True}}})
    assert (book[0].keys, book[0].order, book[0].enabled) == (("new",), 1, False)
    assert "entry 0: field 'keys' differs from 'key', which is the one in use" in book.notes


@pytest.mark.parametrize(
    ("position", "meant"),
    [("before_char", "before"), ("before_char_defs", "before"), ("1", "after"), (None, "after")],
)
def test_a_cards_positions_and_defaults(position, meant):
    entry = only_entry(card(ROW | {"position": position, "priority": 3, "use_regex": True}))
    assert (entry.position, entry.selective, entry.order, entry.priority) == (meant, False, 7, 3)
    assert entry.keys == ("dragon",)


def test_a_cards_extensions_win_in_either_case_style():
    extensions = {"position": 4, "case_sensitive": False, "groupWeight": 5, "mine": 1}
    row = ROW | {"position": "before_char", "case_sensitive": True, "extensions": extensions}
    entry = only_entry(card(row))
    assert (entry.position, entry.case_sensitive, entry.group_weight) == ("at_depth", False, 5)
    assert entry.extra == {"extensions": {"mine": 1}}


def test_a_card_gives_a_scene_and_settings_on_request(file):
    data = card(ROW, scan_depth=5, token_budget=300, recursive_scanning=False)
    data["data"] |= {"tags": ["sea"], "extensions": {"depth_prompt": {"prompt": "Deep."}}}
    path = file(png(text_chunk(b"ccv3", data)))
    scene = Scene(user="Ada", char="Mira", tags=["sea"], depth_prompt="Deep.")
    assert Scene.from_card(path, user="Ada") == scene
    book = Lorebook.load(path)
    assert Settings.from_book(book, scan_depth=1) == Settings(
        scan_depth=1, budget=300, recursive=False
    )
    assert "token_budget is 300; it applies only through Settings.from_book" in book.notes
    with pytest.raises(LorebookError, match="not a character card"):
        Scene.from_card(file(NOVELAI))


def fires(data, text):
    return bool(Engine(Lorebook.from_dict(data)).scan(text).activated)


def novelai(**row):
    categories = [{"id": "c", "name": "Old", "enabled": False}]
    return {"lorebookVersion": 5, "categories": categories, "entries": [{"text": "t", **row}]}


def test_novelais_flags_priority_and_ampersand():
    assert fires(novelai(forceActivation=True), "anything")
    assert not fires(novelai(forceActivation=True, category="c"), "anything")
    assert only_entry(novelai(contextConfig={"budgetPriority": 400})).priority == 400
    texts = ["The Sword of the king", "king", "viking sword"]
    assert [fires(novelai(keys=["king & sword"]), text) for text in texts] == [True, False, False]
    notes = Lorebook.from_dict(novelai(searchRange=1000)).notes
    assert "entry 0: field 'searchRange' is kept but not acted on" in notes


@pytest.mark.parametrize(
    ("key", "text", "matches"),
    [
        ("drag*", "Dragons", True),
        ("drag*", "undragged", False),
        ("caf?", "café", True),
        ("caf?", "cafés", False),
        ("a.b*", "axb", False),
    ],
)
def test_agnais_wildcards(key, text, matches):
    assert fires({"entries": [{"keywords": [key], "entry": "e"}]}, text) == matches


def test_risus_commas_patterns_chance_and_folders():
    def risu(**row):
        return [{"mode": "folder", "comment": "F", "insertorder": 1}, {"content": "c", **row}]

    assert only_entry(risu(key="a, /b{1,3}/,c")).keys == ("a", "/b{1,3}/", "c")
    assert only_entry(risu(key="b{1,3}c,d", useRegex=True)).keys == ("/b{1,3}c/", "/d/")
    assert fires(risu(alwaysActive=True), "x")
    assert not fires(risu(alwaysActive=True, activationPercent=0), "x")
    assert not fires(risu(key="a", secondkey="b", selective=True), "a")
    assert "'F' is a folder, not an entry" in Lorebook.from_dict(risu()).notes


def test_a_misspelt_field_is_kept_and_noted():
    book = Lorebook.from_dict({"entries": [{"keys": "a", "stickey": 3}]})
    assert book[0].extra == {"stickey": 3}
    assert book.notes == (
        "entry 0: field 'stickey' is kept but not acted on; did you mean 'sticky'?",
    )


def test_a_note_has_a_code_whatever_words_the_file_puts_in_it():
    rows = [{"stickey": 3}, {"dealy": 3}, {"when": "a ="}, {"did you mean its condition": 1}]
    book = Lorebook.from_dict({"token_budget": 5, "entries": [r | {"keys": "a"} for r in rows]})
    codes = ["token_budget", "misspelt-field", "unreadable-rule", "malformed-condition", "other"]
    assert [note.code for note in pickle.loads(pickle.dumps(book.notes))] == codes
    found = {f.entry: f.severity for f in Engine(book).check() if f.code == "load-note"}
    assert found == {None: "info", "world.0": "warning", "world.1": "warning", "world.3": "info"}
    assert only_entry({"entries": {"0": {"order": "limited to"}}}).order == 100


CLEAN = Entry(
    uid="Café",
    comment="Café",
    keys=["café", "1984"],
    content="Un\nthé 龍",
    position="at_depth",
    selective_logic="not_any",
    order=5,
    constant=True,
)
TYPED = {
    "json": '{"entries": [{\n"comment": " Café", "keys ": [" café ", 1984], "order": " 5",\n'
    '"content": "Un\\nthé 龍", "position": "atDepth", "selectiveLogic": "NOT_ANY", '
    '"constant": "TRUE"}]}\n\n',
    "yaml": "entries:  \n- comment: Café \n  keys: café, 1984\n  order: '5'\n  content: |-\n"
    "    Un\n    thé 龍\n  position: Ａt Depth\n  selectiveLogic: 2\n  constant: Yes\n",
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("kind", TYPED)
def test_a_book_as_people_and_windows_save_it(file, kind, newline, encoding):
    book = Lorebook.load(file(TYPED[kind].replace("\n", newline).encode(encoding)))
    assert (book.entries, book.notes) == ((CLEAN,), ())


def test_yaml_leaves_words_as_they_were_typed(file):
    book = Lorebook.load(file("entries:\n- keys: [no, on, 1.10, 007, 12:30, 2024-01-02, 1.5]"))
    assert book[0].keys == ("no", "on", "1.10", "007", "12:30", "2024-01-02", "1.5")
