"""The terms that BM25 counts: words, or pairs of characters where words have no spaces."""

import re
from array import array
from collections.abc import Callable, Sequence
from itertools import filterfalse

import regex

from wi_core.text.chinese import PARTICLES, characters_in, lone_characters, simplified
from wi_core.text.keys import UnicodeFolding
from wi_core.text.strings import UNSPACED

Term = int  # of 64 bits, so that a book's terms pack into arrays. It holds only in this process.
WITHIN: Term = -1  # No hash has this value.
Stem = Callable[[str], str] | None
# Words that say nothing of the topic. A small book is too little text to tell them by counting.
_EVERYDAY_WORDS = """
a about above actually after again against all almost already also always am an and another any
anyone anything are aren around as at away back be because been before being best better between bit
both but by bye came can cannot come could couldn d day did didn do does doesn doing don done down
during each else even ever every few find fine first for from get give go going good goodbye got
great had has hasn have haven having he hello help her here hers herself hey hi him himself his how
i if in into is isn it its itself just know last let like little ll look looking m made make many
may maybe me mean might more most much must my myself need never new next no nor not nothing now of
off oh ok okay on once one only or other our out over own please quite re really right s said same
say see shall she should so some someone something sorry still such sure t take tell than thank
thanks that the their them then there these they thing things think this those though through time
to today too two under until up upon us use ve very want was wasn way we well were what when where
whether which while who whom whose why will with within without won would wouldn yeah yes yet you
your yours yourself

aber auch auf aus bei bin bitte danke das dass dem den der des du ein eine einem einen einer er es
für habe hallo ich ihr im ist kann mein meine mich mir mit nach nicht noch oder sich sie sind und
von wie wir zu zum zur

au aux avec bonjour ce cette dans de elle en est et il je la le les mais merci moi ne nous ou pas
que qui quoi sont sur tu un une vous

al como con del el ella está gracias hola las lo los mi muy para pero por qué se su una y yo

а бы был в вы да для же за и из к как меня мне мы на не нет но о он она они от по привет с спасибо
так то ты у что это я
"""
EVERYDAY = frozenset(_EVERYDAY_WORDS.split())
_PARTICLES = re.compile(f"[{PARTICLES}]")
_ASCII_WORDS = str.maketrans({chr(code): " " for code in range(128) if not chr(code).isalnum()})
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]"
# A word may end as C++ and C# do, or go on as a version number does.
_WORD = regex.compile(rf"{_LETTER}+(?:(?<=\d)(?:\.\d+)+|\+\+(?!\p{{L}})|#(?!\w))?", regex.V1)
_HAS_SIGNS = re.compile(r"\.\d|\+\+|#")
_PLURAL_ACRONYM = re.compile(r"s(?<=[A-Z]{2}s)\b")
_VERSION_SIGN = re.compile(r"v(?<!\wv)(?=\d+\.\d)")
_HUMP = re.compile(r"[A-Z](?:(?<=[a-z].)|(?<=[A-Z].)(?=[a-z]{2}))")  # in getUser, or HTTPServer
_CAMEL_CASE = re.compile(r"\b[a-z]{2,}+[A-Z][A-Za-z\d]*", re.ASCII)
_PASCAL_CASE = r"\b(?!Ma?c[A-Z])[A-Z][a-z\d]*+[A-Z]++[a-z]{2}[A-Za-z\d]*"
_IDENTIFIER = re.compile(f"{_CAMEL_CASE.pattern}|{_PASCAL_CASE}", re.ASCII)
# The range of common Han characters is there for speed, since a property is slow to look up.
_UNSPACED_RUN = regex.compile(rf"([一-鿿[[{UNSPACED}]&&[\p{{L}}\p{{M}}]]]+)", regex.V1)


def terms_of(text: str, stem: Stem = None) -> list[Term]:
    """`stem` gives the form under which a word is counted."""
    words, runs = _parts(text)
    return [*map(hash, map(stem, words) if stem else words), *(_pairs(runs) if runs else ())]


def all_terms_of(text: str, stem: Stem = None) -> list[Term]:
    """What a text is found by: its terms, then any that stand within them, after `WITHIN`.

    So "config map" finds ConfigMap, and one Han character finds the pairs that have it.
    """
    terms, parts = terms_of(text, stem), _parts_of_identifiers(text, _IDENTIFIER)
    only_within = set(terms_of(parts, stem)).difference(terms) if parts else ()
    within = [*only_within, *map(ord, characters_in(text))]
    return [*terms, WITHIN, *within] if within else terms


def last_resorts(text: str, stem: Stem) -> dict[Term, str]:
    """What else a question may ask for: words of one Han character, and those in an identifier.

    One that begins with a capital is more often a name, and YouTube does not ask for a tube.
    """
    parts = _parts_of_identifiers(text, _CAMEL_CASE)
    lone = {ord(simplified(typed)): typed for typed in lone_characters(text)}
    return lone | spellings(parts, stem) if parts else lone


def spellings(text: str, stem: Stem) -> dict[Term, str]:
    """Each term of the text, as it was last written."""
    words, runs = _parts(text)
    pairs = (run[start : start + 2] for run in runs for start in range(len(run)))
    return {term: typed for typed in (*words, *pairs) for term in terms_of(typed, stem)}


def _parts(text: str) -> tuple[list[str], list[str]]:
    """Its telling words, and its stretches of scripts without spaces."""
    text = _PLURAL_ACRONYM.sub("", text)
    if text.isascii() and not _HAS_SIGNS.search(text):
        words, runs = text.lower().translate(_ASCII_WORDS).split(), []
    else:
        parts = _UNSPACED_RUN.split(UnicodeFolding.passage(text).caseless)
        words = _WORD.findall(_VERSION_SIGN.sub("", " ".join(parts[::2])))
        runs = _PARTICLES.sub(" ", " ".join(parts[1::2])).split()
    return list(filterfalse(EVERYDAY.__contains__, words)), runs


def _parts_of_identifiers(text: str, identifier: re.Pattern[str]) -> str:
    if not _HUMP.search(text):
        return ""
    return _HUMP.sub(r" \g<0>", " ".join(identifier.findall(text)))


def _pairs(runs: list[str]) -> Sequence[int]:
    """Each two neighbours' bytes, read as one number, which is far quicker than making a text."""
    encoded = [run.encode("utf-16-le") for run in simplified(" ".join(runs)).split()]
    from_either = encoded + [run[2:] for run in encoded]
    pairs = bytearray().join([run[: len(run) // 4 * 4] for run in from_either])
    # A dict goes by a number's low bits, so both characters need some there.
    pairs[1::4], pairs[2::4] = pairs[2::4], pairs[1::4]
    return array("I", pairs)
