import base64
import json
import zlib

import pytest

from packing import card, charx, chunk, png, text_chunk
from wi_core import Lorebook, LorebookError

GOOD = png(text_chunk(b"chara", card({"keys": ["a"], "content": "b"})))
ALIASES = "a0: &a0 [xxxxxxxx]\n" + "".join(
    f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 12)
)
BAD = {
    "empty": (" \n", "the file is empty"),
    "cut JSON": ('{"entries": [{"keys": ["a"], "cont', "the JSON is truncated"),
    "wrong JSON": ('{"entries": [1 2]}', "not valid JSON.*line 1, column 16"),
    "other JSON": ({"version": 1}, "not a lorebook: it has no 'entries', only .*version"),
    "misspelt": ({"entires": []}, "is 'entires' meant to be 'entries'"),
    "prose": ("Once upon a time.", "not a JSON or YAML lorebook"),
    "a repeated name": ('{"entries": {"0": {}, "0": {"key": []}}}', "'0' stands twice"),
    "a repeated YAML name": ("entries:\n- keys: a\n  keys: b", "twice.*line 2.*line 3"),
    "unquoted macro": ("entries:\n- content: {{user}} is here", "line 2; put text .* in quotes"),
    "a Markdown fence": ('```json\n{"entries": []}\n```', "remove the Markdown"),
    "a comment": ('// mine\n{\n"entries": []}', "JSON has no comments"),
    "a trailing comma": ('{"entries": [{},\n]}', "remove the comma"),
    "curly quotes": ('{"entries": [“a”]}', "plain ASCII"),
    "a no-break space": ("name:\u00a0a\nentries: []", "no-break space"),
    "a tab": ("entries:\n\t- keys: a", "not tabs"),
    "YAML with code": ("entries: !!python/name:os.getcwd", "not JSON or YAML"),
    "a legacy encoding": ("entries: [{keys: café}]".encode("cp1252"), "save it again as UTF-8"),
    "chat lines": ('{"user_name": "A"}\n{"mes": "hi"}', "a chat log"),
    "chat list": ([{"role": "user", "content": "hi"}], "a chat log"),
    "bookless card": ({"spec": "chara_card_v2", "data": {}}, "card with no lorebook"),
    "plain PNG": (png(), "PNG image with no character card or lorebook"),
    "cut PNG": (GOOD[:60], "the PNG is truncated"),
    "damaged PNG": (png(chunk(b"zTXt", b"chara\0\0junk")), "chara chunk is damaged"),
    "other zip": (charx("{}", "other.json"), "no card.json"),
    "cut zip": (charx("{}")[:40], "truncated or damaged"),
    "deep JSON": ("[" * 200_000, "nested too deeply"),
    "YAML aliases": (ALIASES, "aliases repeat more than the limit of 16 MB"),
    "CHARX bomb": (charx(" " * (2**24 + 1)), "limit of 16 MB"),
    "PNG bomb": (
        png(chunk(b"zTXt", b"chara\0\0" + zlib.compress(base64.b64encode(b" " * 2**25)))),
        "limit of 16 MB",
    ),
    "many entries": ({"entries": [{}] * 500_001}, "500,001 entries; the limit is 500,000"),
    "long entry": ({"entries": [{"content": "x" * 4_000_001}]}, "4,000,000 characters"),
    "wrong value": (
        {"entries": [{"comment": "Inn", "order": "soon"}]},
        r"entry 0 \('Inn'\): field 'order' is 'soon': expected a number",
    ),
    "a comment and one line": ('// mine: {"entries": []}', "starts with a comment"),
    "plain JPEG": (b"\xff\xd8\xff\xe0 a picture", "JPEG image with no character card"),
    "not finite": ('{"entries": [{"order": NaN}]}', "field 'order' is nan"),
}


@pytest.mark.parametrize("kind", BAD)
def test_the_error_names_the_file_and_the_cause(kind, file):
    content, cause = BAD[kind]
    with pytest.raises(LorebookError, match=rf"book\.dat: .*{cause}") as caught:
        Lorebook.load(file(content))
    assert len(str(caught.value).splitlines()) == 1


def test_a_missing_file_a_folder_and_a_huge_file(tmp_path):
    with (tmp_path / "huge").open("wb") as sparse:
        sparse.truncate(128 * 2**20 + 1)
    for name, cause in [("gone", "No such file"), (".", "directory"), ("huge", "limit of 128 MB")]:
        with pytest.raises(LorebookError, match=cause):
            Lorebook.load(tmp_path / name)


def test_all_wrong_entries_are_reported_together(file):
    rows = [{"position": "sideways", "sticky": -1}, {"keys": "fine"}, "text", {"depth": "deep"}]
    with pytest.raises(LorebookError) as caught:
        Lorebook.load(file(json.dumps({"entries": rows})))
    heading, *lines = str(caught.value).split("\n  ")
    assert heading.endswith("wrong values in 3 entries:")
    assert [line.rpartition(":")[0] for line in lines] == [
        "entry 0: field 'position' is 'sideways'",
        "entry 0: field 'sticky' is -1",
        "entry 2: it is 'text'",
        "entry 3: field 'depth' is 'deep'",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "entries:\n" + "- keys: a\n" * 3,
        "- keys: a\n" * 3,
        "data:\n character_book:\n  entries:\n" + "  - keys: a\n" * 3,
        "entries:\n" + "".join(f"  {n}: {{key: [a, b, c, d]}}\n" for n in range(3)),
    ],
)
def test_too_many_entries_are_refused_before_the_rest_of_the_yaml_is_read(text, file):
    assert len(Lorebook.load(file(text), max_entries=3)) == 3
    with pytest.raises(LorebookError, match="more than 2 entries"):
        Lorebook.load(file(text + "\nlast: [unclosed"), max_entries=2)
