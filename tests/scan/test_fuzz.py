"""Whatever a file holds, it loads and scans, or is refused with a LorebookError."""

import json
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from packing import card, charx, png, text_chunk
from wi_core import Engine, Entry, Lorebook, LorebookError
from wi_core.model.spelling import SILLYTAVERN_NAMES

CARD = card({"keys": ["a"], "content": "b"})
SEEDS = [
    *(png(text_chunk(b"chara", CARD, kind)) for kind in (b"tEXt", b"zTXt", b"iTXt")),
    charx(json.dumps(CARD)),
    json.dumps(CARD).encode(),
    b"entries:\n- &a {keys: [a], content: !!str b}\n- {<<: *a, order: 1.5}\n",
]


def soup(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=1), max_size=14).map("".join)


def outcome_of(load, source):
    try:
        engine = Engine(load(source), count_tokens=len)
    except LorebookError:
        return "refused"
    assert engine.scan("a").state["n"] == 1
    return "scanned"


def survives_a_scan(entry):
    other = Entry(comment="other", keys=["a"], content="fine", order=101)
    result = Engine(Lorebook(entries=[entry, other]), count_tokens=len).scan("a b aab")
    return result.explain("other").activated and all(
        str(result.explain(a.id)) for a in result.activated
    )


def test_damaged_files(tmp_path):
    outcomes, path = Counter(), tmp_path / "fuzzed"

    @settings(max_examples=600)
    @given(st.sampled_from(SEEDS), st.lists(st.tuples(st.integers(0, 400), st.binary(max_size=3))))
    def load(seed, edits):
        raw = bytearray(seed)
        for place, replacement in edits[:3]:
            raw[place % len(seed) : place % len(seed) + 1] = replacement
        path.write_bytes(raw)
        outcomes[outcome_of(Lorebook.load, path)] += 1

    load()
    assert min(outcomes["scanned"], outcomes["refused"]) > 10


NAMES = st.sampled_from(
    [
        *SILLYTAVERN_NAMES.values(),
        *["entries", "data", "spec", "character_book", "extensions", "extra", "keys", "keywords"],
        *[
            "entry",
            "lorebookVersion",
            "categories",
            "contextConfig",
            "insertorder",
            "useRegex",
            "0",
        ],
    ]
)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | soup("*", " & ", ",", "/")
VALUES = st.recursive(
    SCALARS, lambda v: st.lists(v, max_size=2) | st.dictionaries(NAMES, v), max_leaves=4
)
ROWS = st.dictionaries(NAMES, VALUES, max_size=3)


def test_any_value_in_any_field():
    outcomes = Counter()

    @settings(max_examples=600)
    @given(ROWS, st.lists(ROWS, max_size=2) | st.dictionaries(NAMES, ROWS, max_size=2))
    def load(heading, entries):
        outcomes[outcome_of(Lorebook.from_dict, heading | {"entries": entries})] += 1

    load()
    assert outcomes["scanned"] > 300
    assert outcomes["refused"] > 5


@settings(max_examples=600)
@given(
    soup(*"()[]{}|*+?^$.\\-ab1,", "(?<", "(?=", "(?<!", "\\k<", "\\u{", "\\p{", ">"), soup(*"imsuy")
)
def test_regex_keys(source, flags):
    assert survives_a_scan(Entry(keys=[f"/{source}/{flags[:2]}"]))


@settings(max_examples=600)
@given(
    soup(
        "{{",
        "}}",
        "::",
        ":",
        ",",
        "random",
        "pick",
        "roll",
        "setvar",
        "getvar",
        "trim",
        "1d6",
        "//",
    )
)
def test_macros(text):
    assert survives_a_scan(Entry(keys=["a", text], content=text))


@settings(max_examples=600)
@given(
    soup(
        "@@",
        "@@@",
        "\n",
        "\r",
        " ",
        "depth",
        "role",
        "exclude_keys",
        "activate_only_every",
        "0",
        "-1",
    )
)
def test_decorators(text):
    assert survives_a_scan(Entry(keys=["a"], content=f"@@{text}"))
