"""Regex keys against a real JavaScript engine, and against patterns that explode."""

import gc
import json
import random
import shutil
import subprocess
import sys

import pytest

from helpers import engine_of, entry, fired, needs, talk
from wi_core import Scene
from wi_core.text import allowance
from wi_core.text.javascript.characters import case_variants
from wi_core.text.keys import AsWritten, LiteralKey, RegexKey, UnicodeFolding, plain_key

# V8 tries a failed `u` pattern again from the middle of a surrogate pair. The standard does not.
ORACLE = """
const starts = (text, flags) => flags.includes('y') ? [0]
  : (flags.includes('u') ? [...text] : text.split(''))
    .reduce((a, c) => [...a, a.at(-1) + c.length], [0]);
const answers = JSON.parse(require('fs').readFileSync(0, 'utf8')).map(([source, flags, texts]) => {
  let pattern;
  try { pattern = new RegExp(source, flags.includes('y') ? flags : flags + 'y'); }
  catch { return null; }
  return texts.map(text => starts(text, flags)
    .some(i => { pattern.lastIndex = i; return pattern.test(text); }));
});
console.log(JSON.stringify(answers));
"""
PIECES = [
    r"a",
    r"a",
    r"b",
    r"b",
    r"A",
    r"k",
    r"s",
    r"i",
    r"é",
    r"К",
    r"к",
    r"ß",
    r"ſ",
    r"İ",
    r"龍",
    r"🐉",
    r"-",
    r"_",
    r"1",
    r".",
    r".",
    r"^",
    r"$",
    r"|",
    r"|",
    r"(",
    r"(",
    r"(",
    r")",
    r")",
    r")",
    r"(?:",
    r"(?=",
    r"(?!",
    r"(?<=",
    r"(?<!",
    r"(?<n>",
    r"\k<n>",
    r"\k",
    r"*",
    r"+",
    r"?",
    r"*?",
    r"+?",
    r"??",
    r"{2}",
    r"{1,2}",
    r"{2,}",
    r"{,2}",
    r"{2,1}",
    r"{",
    r"}",
    r"{e}",
    r"[",
    r"]",
    r"[^",
    r"[^]",
    r"[]",
    r"[a-z]",
    r"[^a]",
    r"[\w-]",
    r"[\d-a]",
    r"[^\W]",
    r"[\b]",
    r"[z-a]",
    r"[🐉]",
    r"[[:alpha:]]",
    r"[\s\S]",
    r"[^\P{L}]",
    r"\w",
    r"\W",
    r"\d",
    r"\D",
    r"\s",
    r"\S",
    r"\b",
    r"\B",
    r"\1",
    r"\2",
    r"\8",
    r"\0",
    r"\01",
    r"\n",
    r"\cJ",
    r"\c",
    r"\x61",
    r"\x6",
    r"\u0061",
    r"\u{61}",
    r"\u{1F409}",
    r"\ud83d",
    r"\ud83d\udc09",
    r"\p{L}",
    r"\P{Lu}",
    r"\p{Ll}",
    r"\p{Han}",
    r"\p{Script=Han}",
    r"\p{Emoji}",
    r"\A",
    r"\Z",
    r"\h",
    r"\K",
    r"\-",
    r"\.",
    r"\/",
    r"(?P<n>",
    r"(?i)",
    r"(?#",
    r"(?>",
    r"++",
    r"(a)",
    r"(a|b)",
    r"(a)?",
    r"(?:(a)|b)+",
    r"(a*)",
    r"[К-к]",
]
ALPHABET = "aaabbABkKsSiIéÉКкßſİı\u212a龍🐉🐊\ud83d-_1٣ \xa0\x1c\ufeff\n\r\u2028\x01\\c{}e:]pL"


def cases(seed, count):
    rng = random.Random(seed)
    for _ in range(count):
        source = "".join(rng.choices(PIECES, k=rng.randint(1, 6)))
        flags = "".join(flag for flag in "gimsuy" if rng.random() < (0.1 if flag in "gy" else 0.35))
        letters = [ALPHABET, "ab", source + "ab"]
        yield (
            source,
            flags,
            ["".join(rng.choices(rng.choice(letters), k=rng.randint(0, 6))) for _ in range(20)],
        )


def ours(source, flags, texts):
    key = plain_key(f"/{source}/{flags}", AsWritten(UnicodeFolding()), False, True)
    if isinstance(key, LiteralKey):
        return None
    found = [bool(key.compiled().search(key.subject(text))) for text in texts]
    for text in (
        text for text, matched in zip(texts, found, strict=True) if matched and key.needles
    ):
        assert any(needle in text.casefold() for needle in key.needles), (source, flags, text)
    return found


def javascript(asked):
    needs(shutil.which("node"), "node is not installed")
    done = subprocess.run(
        ["node", "-e", ORACLE], input=json.dumps(asked), capture_output=True, text=True, check=True
    )
    return json.loads(done.stdout)


@pytest.mark.parametrize("seed", range(4))
def test_the_translator_equals_javascript(seed):
    asked = list(cases(seed, 2500))
    answers = javascript(asked)
    assert sum(bool(answer and any(answer)) for answer in answers) > 300
    assert [
        case[:2] for case, answer in zip(asked, answers, strict=True) if ours(*case) != answer
    ] == []


@pytest.mark.parametrize("unicode", [True, False])
def test_a_required_literal_is_seen_in_every_case(unicode):
    variants = case_variants(unicode=unicode)
    assert all(len({c.casefold() for c in alike}) == 1 for alike in variants.values())


def test_no_cased_letter_lies_outside_the_table():
    cased = {
        c for c in map(chr, range(sys.maxunicode + 1)) if len(c.lower()) == 1 and c.lower() != c
    }
    assert cased <= case_variants(unicode=True).keys()


@pytest.mark.parametrize(
    ("key", "text", "fires"),
    [
        ("/дракон/i", "ДРАКОН", True),
        ("/ｏｒｃ/", "ｏｒｃ", True),
        ("/orc/", "ｏｒｃ", False),
        ("/(/", "a /(/ b", True),
        ("/a/b/", "/a/b/", True),
        ("/a/ii", "a", False),
        ("/" + "ab" * 900 + "/", "ab" * 901, True),
        (r"/\x01{{user}}:[^\x01]*?fire/", "a fire", True),
        (r"/\x01{{char}}:[^\x01]*?fire/", "a fire", False),
    ],
)
def test_keys_in_a_scan(key, text, fires):
    result = engine_of(entry("a", key)).scan(text, scene=Scene(user="Ada", char="Mira"))
    assert (bool(result.activated), result.warnings) == (fires, [])


@pytest.mark.parametrize(
    "key",
    [
        "/a{1000000}/",
        "/" + "(" * 15 + "a" + ")+" * 15 + "/",
        "/" + "(" * 500 + ")" * 500 + "/",
        "/" + "a" * 5000 + "/",
    ],
    ids=["repeats", "products", "nesting", "length"],
)
def test_a_key_past_a_limit_costs_only_itself(key):
    result = engine_of(entry("bad", key), entry("also", key, "a"), entry("good", "/a/")).scan("a")
    assert fired(result) == ["also", "good"]
    assert "never matches" in result.warnings[0]


def test_many_keys_past_a_limit_are_reported_in_a_few_warnings():
    result = engine_of(*(entry(f"n{i}", f"/a{{9999{i}}}/", "x") for i in range(50))).scan("x")
    assert result.warnings[20:] == ["and 30 more keys never match"]


SLOW, STALLING = "/(a|aa)+$/", "a" * 80 + "!"


def test_a_key_that_timed_out_rests_in_that_chat_and_then_returns(monkeypatch):
    monkeypatch.setattr(allowance, "SECONDS", 0.2)
    engine = engine_of(entry("slow", SLOW, prevent_recursion=True), entry("good", "/a!/"))
    first, *later = talk(engine, STALLING, *["aa"] * 6)
    assert fired(first) == ["good"]
    assert "timed out" in first.warnings[0]
    assert [fired(result) for result in later] == [[]] * 5 + [["slow"]]
    assert "paused" in later[0].warnings[0]
    assert fired(engine.scan("aa")) == ["slow"]


def test_slow_keys_share_one_allowance(monkeypatch):
    monkeypatch.setattr(allowance, "SECONDS", 0.1)
    slow = [entry(f"slow {i}", f"/(a|aa)+b{{0,{i}}}$/") for i in range(100)]
    result = engine_of(*slow, entry("plain", STALLING)).scan(STALLING)
    assert fired(result) == ["plain"]
    assert len(result.state["resting"]) < 30
    assert any("ran out" in warning for warning in result.warnings)


@pytest.mark.parametrize("repeat", ["", "{200}"])
def test_the_regex_keys_of_past_users_are_forgotten(repeat):
    def blocks_after(users):
        for user in users:
            RegexKey("", f"user{user}x{repeat}", "").compiled()
        gc.collect()
        return sys.getallocatedblocks()

    before = blocks_after(range(600))
    assert blocks_after(range(600, 4600)) - before < 4000
