"""Which of Snowball's languages some texts are in."""

from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

import regex

MOST_SAMPLED = 128  # texts
_OPENING = 400  # characters of each
_LEAST_SHARE = 0.1  # of the sample. Less may be a quotation, or a few foreign names.
# A script's usual language comes first. The others have to be named.
_BY_SCRIPT = {
    "Cyrillic": ("russian", "serbian"),
    "Arabic": ("arabic", "persian"),
    "Greek": ("greek",),
    "Devanagari": ("hindi", "nepali"),
    "Armenian": ("armenian",),
    "Tamil": ("tamil",),
}
_NOT_LATIN = {name for names in _BY_SCRIPT.values() for name in names} - {"serbian"}
_SCRIPT = regex.compile("|".join(rf"(?P<{script}>\p{{{script}}})" for script in _BY_SCRIPT))
_WORD = regex.compile(r"[\p{L}\p{M}]+")
# The commonest words of each language. English is first, and so wins a tie.
_COMMONEST = {
    "english": "the and of to in is a that with you are for this have what it not be my i was on",
    "german": "der die das und ist nicht ein eine einen ich mit von zu den dem im für auf sind "
    "wird werden wie wir sie mein meine habe in des",
    "french": "le la les de des du et est un une je pas que qui dans pour sur avec vous nous sont "
    "au mon il en",
    "spanish": "el la los las de del y es un una que en por para con se su mi al está son qué",
    "portuguese": "o os as de do da dos das e é um uma que em não para com se no na meu são eu",
    "italian": "il la le gli di del della e è un una che non per con sono mio nel si ho in",
    "dutch": "de het een en van is niet ik dat op met voor zijn wordt worden mijn je in",
    "swedish": "och att det är en ett som på inte jag för med av till har min",
    "polish": "w z na się nie jest że do to jak są dla od przez mój",
    "turkish": "ve bir bu için ile da de olarak çok daha ne mi değil ben benim gibi olan her var",
    "indonesian": "yang dan di ini itu dengan untuk tidak dari adalah saya akan pada",
}
_MARKERS = {language: frozenset(words.split()) for language, words in _COMMONEST.items()}


def languages_of(texts: Iterable[str]) -> frozenset[str]:
    """Give it a sample. It may find none, as in Chinese or in a list of names."""
    return _languages_of(tuple(text[:_OPENING] for text in texts))


def in_full(languages: Iterable[str]) -> tuple[str, ...]:
    """In a fixed order, and with English for Latin letters if no other language has them."""
    languages = set(languages)
    return tuple(sorted(languages if languages - _NOT_LATIN else languages | {"english"}))


def suited_to(word: str, languages: tuple[str, ...]) -> list[str]:
    """Those that are written in the word's script, or else that script's usual language."""
    if script := _script_of(word):
        return [name for name in _BY_SCRIPT[script] if name in languages] or [_BY_SCRIPT[script][0]]
    return [name for name in languages if name not in _NOT_LATIN] or ["english"]


@lru_cache(64)
def _languages_of(texts: tuple[str, ...]) -> frozenset[str]:
    lengths: Counter[str] = Counter()
    for text in texts:
        lengths[_language_of(text)] += len(text)
    least = _LEAST_SHARE * lengths.total()
    return frozenset(name for name, n in lengths.items() if n >= least or name in _NOT_LATIN) - {""}


def _language_of(text: str) -> str:
    words = set(_WORD.findall(text.lower()))
    scripts = Counter(filter(None, map(_script_of, words)))
    for script, count in scripts.most_common(1):
        if 3 * count > len(words):
            return _BY_SCRIPT[script][0]
    shared = {language: len(markers & words) for language, markers in _MARKERS.items()}
    best = max(shared, key=shared.__getitem__)
    return best if shared[best] > 1 else ""  # One word is no sign, as in Los Angeles.


def _script_of(word: str) -> str | None:
    found = None if word.isascii() else _SCRIPT.match(word)
    return found.lastgroup if found else None
