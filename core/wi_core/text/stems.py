"""Keys that match other forms of their words, by Snowball's stemmers."""

import re
import threading
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import product
from typing import Any

import regex
import Stemmer

from wi_core.text.keys import Folding, LiteralKey, Passage, UnicodeFolding
from wi_core.text.languages import MOST_SAMPLED, in_full, languages_of, suited_to
from wi_core.text.strings import UNSPACED, encodable
from wi_core.text.words import EVERYDAY

_CACHED_WORDS = 50_000
_SHORT_CHAT = 64  # messages, which are quickly indexed again
_SHORT_STEM = 4  # letters. So short a stem is often a word of its own, as in Manning or Reading.
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{UNSPACED}]]"
_HYPHEN = r"[\-\u00ad\u2010\u2011]"
# A word, or any other single character. Punctuation stays, so "sign. In" is not "sign in".
_TOKEN = regex.compile(rf"{_LETTER}+(?:_++{_LETTER}+)*|(?!{_HYPHEN})[^\s_]", regex.V1)
_INNER_HYPHEN = regex.compile(rf"(?<=\p{{L}}){_HYPHEN}(?=\p{{L}})")
# In other scripts a mark makes another letter, as in й.
_ACCENT = regex.compile(r"(?<=[\p{Latin}\p{Greek}е])\p{Mn}+|(?<=\p{Cyrillic})\u0301")
# Writers of Arabic often leave out the hamza, the dots of two final letters, and the vowel signs.
_ARABIC = str.maketrans("أإآٱى", "ااااي", "\u0640\u0670" + "".join(map(chr, range(0x64B, 0x653))))
# The endings that leave a word the same word, in languages whose stemmers cut off far more.
_INFLECTIONS = {
    "english": "[eisy]*(?:ings?|ed)?",
    "french": "(?:aux|ale?s?|[esx]*)",
    "german": "[emnrs]*",
    "italian": "h?[aeio]*",
    "portuguese": "(?:ais|al|ns|m|[aeos]*)",
    "spanish": "[aeos]*",
}


class Stemming:
    """Adds a text's stems to the form of it that the index searches.

    With `same_word`, Operator matches "operators" but not "operating", which has the same stem.
    """

    def __init__(self, exact: Folding, languages: tuple[str, ...], same_word: bool = False) -> None:
        self.exact, self._languages, self._same_word = exact, languages, same_word
        self._stemmers = [_stemmer(language, same_word) for language in languages]

    def __reduce__(self) -> tuple[Any, ...]:
        return Stemming, (self.exact, self._languages, self._same_word)

    def passage(self, text: str) -> Passage:
        passage = self.exact.passage(text)
        passage.loose += "".join(self.forms(text))
        return passage

    def key(self, text: str, case_sensitive: bool, whole_words: bool) -> LiteralKey:
        if (
            whole_words
            and not case_sensitive
            and any(map(str.isalpha, text))
            and not self._is_name(text)
        ):
            return StemmedKey(text, self)
        return LiteralKey(text, self.exact, case_sensitive, whole_words)

    def _is_name(self, key: str) -> bool:
        """Whether it is one English word that stemming would turn into another, as Ares is.

        A capital may only mean that the key is a title, so Refund and Containers are still stemmed.
        """
        if not (key.isascii() and key.isalpha() and "english" in self._languages):
            return False
        stem = _stemmer("english", self._same_word)(word := key.lower())
        is_cut_short = (
            key[0].isupper() and len(stem) <= _SHORT_STEM and stem not in (word, word[:-1])
        )
        return is_cut_short or (stem in EVERYDAY and (key[0].isupper() or word not in EVERYDAY))

    def forms(self, text: str) -> list[str]:
        """Its stems in each language, with that language's own control character around each.

        "e-mail" has to meet both "e mail" and "email". A stemmer needs the accents that a typist
        may leave out, so a word is stemmed both with and without them.
        """
        text = encodable(UnicodeFolding.passage(text).caseless)
        spellings = {text, _INNER_HYPHEN.sub("", text)}
        spellings |= set(map(_unaccented, spellings))
        forms = set()
        for spelling, (number, stem) in product(spellings, enumerate(self._stemmers)):
            edge = f"\x02{number}\x03"
            forms.add(edge.join(["\x04", *map(stem, _TOKEN.findall(spelling)), "\x04"]))
        return sorted(forms)

    def term(self, word: str) -> str:
        """The one form under which BM25 counts a word."""
        word = _unaccented(word).translate(_ARABIC)
        word = word[:-1] + "ة" if word.endswith("ه") and "persian" not in self._languages else word
        languages = suited_to(word, self._languages)
        term = min([_stemmer(language, False)(word) for language in languages], key=len)
        # Here a word's capital is lost, so any word that might be a name like Manning stays whole.
        return (
            word if term.isascii() and len(term) < _SHORT_STEM and word[len(term) + 2 :] else term
        )


class StemmedKey(LiteralKey):
    __slots__ = ("_stemming",)

    def __init__(self, text: str, stemming: Stemming) -> None:
        super().__init__(text, stemming.exact, False, True)
        self._stemming = stemming
        self.needles += tuple(form[1:-1] for form in stemming.forms(text))
        if text[-2:].isupper():  # The stemmer takes GPUs for a word like "campus".
            self.needles += tuple(form[1:-1] for form in stemming.forms(text + "s"))

    def is_in(self, passage: Passage) -> bool:
        return any(form in passage.loose for form in self.needles[1:]) or super().is_in(passage)

    def count_in(self, passage: Passage) -> int:
        """The passage has its stems once for each spelling, and `\\x04` at both ends of each."""
        spellings = passage.loose.split("\x04")[1::2]
        counts = (spelling.count(form) for spelling in spellings for form in self.needles[1:])
        return max(super().count_in(passage), *counts, 0)

    def last_end(self, passage: Passage) -> int:
        return max((end for _, end in self.spans(passage.text)), default=0)

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        tokens, longest = list(_TOKEN.finditer(text)), len(_TOKEN.findall(self.text)) + 1
        own = {f"\x04{form}\x04" for form in self.needles[1:]}
        yield from super().spans(text)
        for index, first in enumerate(tokens):
            for last in tokens[index : index + longest]:
                if own.intersection(self._stemming.forms(text[first.start() : last.end()])):
                    yield first.start(), last.end()


def stem_for_chat(languages: tuple[str, ...], texts: Sequence[str]) -> Callable[[str], str]:
    """For these languages and the chat's own. The same languages give the very same function.

    The sample changes only when the chat has doubled, so an index that rests on it lasts.
    """
    end = 1 << len(texts).bit_length() >> 1 if len(texts) > _SHORT_CHAT else len(texts)
    # An odd step takes both speakers' messages.
    found = languages_of(texts[: end : end // MOST_SAMPLED | 1])
    return _chat_stem(in_full({*languages, *found}))


@lru_cache(16)
def _chat_stem(languages: tuple[str, ...]) -> Callable[[str], str]:
    return lru_cache(_CACHED_WORDS)(Stemming(UnicodeFolding(), languages).term)


@cache
def _stemmer(language: str, same_word: bool) -> Callable[[str], str]:
    snowball, lock = Stemmer.Stemmer(language, 0), threading.Lock()  # It is not thread-safe.
    inflection = same_word and language in _INFLECTIONS and re.compile(f"{_INFLECTIONS[language]}$")

    @lru_cache(_CACHED_WORDS)
    def stem_short(word: str) -> str:
        with lock:
            stem = _unaccented(snowball.stemWord(word))
        if not inflection:
            return stem
        suffix = inflection.sub("", _unaccented(word))[len(stem) :]
        return stem + suffix.removeprefix(stem[-1:])  # A letter is doubled in "shipped".

    return lambda word: stem_short(word) if len(word) < 50 else word


def _unaccented(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))
