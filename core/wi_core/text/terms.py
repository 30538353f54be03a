"""The keys of documents, notes and tables, which nobody chose with a scan in mind.

A term is not said when it is only a part of a longer one, as York is in New York, C in C++, or
2.1 in 2.1.4. And a term such as WHO is not the everyday word that is spelt like it.
"""

import re

from wi_core.text.keys import LiteralKey, Matching, Passage, UnicodeFolding

_SHORT = 4  # letters
_WORDS = re.compile(r"\w+|[+#]")
_GOES_ON = re.compile(r"\+\+(?![^\W\d])|#(?!\w)|(?<=\d)\.\d")


class TermFolding(UnicodeFolding):
    @staticmethod
    def joins(text: str, index: int, step: int) -> bool:
        if step < 0 and index > 0 and text[index] == "." and _GOES_ON.match(text, index):
            return True
        if step > 0 and text[index : index + 1] == "s" and text[index - 1].isupper():
            index += 1  # the plural of an acronym
        return (step > 0 and bool(_GOES_ON.match(text, index))) or UnicodeFolding.joins(
            text, index, step
        )


def term_key(
    text: str, matching: Matching, case_sensitive: bool, whole_words: bool, *, is_guessing: bool
) -> LiteralKey:
    """With `is_guessing`, wording still finds an acronym that was typed in small letters."""
    from wi_core.text.words import EVERYDAY  # Only those who have such a book load it.

    is_acronym = text.isupper() and len(text) <= _SHORT and text.isalpha()
    is_like_a_word = (text.lower() in EVERYDAY and not text.islower()) or (
        is_acronym and is_guessing
    )
    if is_like_a_word or not text[-2:].isalpha() or len(text) == 1:  # It has no other forms.
        key = LiteralKey(text, TermFolding(), case_sensitive or is_like_a_word, whole_words)
    else:
        key = matching.key(text, case_sensitive, whole_words)
    key.as_passage = matching.passage(text)
    return key


def only_parts(terms: list[LiteralKey], passage: Passage) -> set[LiteralKey]:
    """Of the terms in a passage, those that stand nowhere in it but within longer ones."""
    alone: dict[str, tuple[Passage, int]] = {}  # by a term's text, how often it stands by itself
    parts = set()
    for term in sorted(terms, key=lambda term: (-len(term.text), term.text)):
        words = len(_WORDS.findall(term.text))
        within = sum(
            times * term.count_in(longer)
            for text, (longer, times) in alone.items()
            # Another form of the same words is no longer term.
            if len(text) > len(term.text)
            and (len(_WORDS.findall(text)) > words or not text.isascii())
        )
        times = term.count_in(passage) - within
        if within and times <= 0:
            parts.add(term)
        elif term.as_passage:
            alone[term.text] = term.as_passage, times
    return parts
