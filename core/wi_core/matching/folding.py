"""How each dialect compares a literal key with a text."""

import string
import unicodedata

from wi_core.model.text import is_spaced_letter

_ASCII_WORD = frozenset(string.ascii_letters + string.digits + "_")


class Passage:
    """A text in the forms that keys are sought in."""

    __slots__ = ("caseless", "loose", "normal", "text")

    def __init__(self, text: str, normal: str, caseless: str, loose: str) -> None:
        self.text = text  # for regex keys
        self.normal = normal  # for case-sensitive keys
        self.caseless = caseless  # for other keys
        self.loose = loose  # for the index: a match in either of those is a match here too


class UnicodeFolding:
    """Equal however it was typed, and whole words in every script that has them."""

    @staticmethod
    def passage(text: str) -> Passage:
        normal = text
        if not text.isascii():
            normal = unicodedata.normalize("NFKC", text).replace("‘", "'").replace("’", "'")
        caseless = normal.casefold()
        return Passage(text, normal, caseless, caseless)

    is_word_character = staticmethod(is_spaced_letter)

    @staticmethod
    def guarded_edges(key: str) -> tuple[bool, bool]:
        return is_spaced_letter(key[0]), is_spaced_letter(key[-1])


class AsciiFolding:
    """SillyTavern's: nothing is normalised, and only ASCII makes words."""

    @staticmethod
    def passage(text: str) -> Passage:
        caseless = text.lower()
        return Passage(text, text, caseless, caseless if text.isascii() else text.casefold())

    is_word_character = staticmethod(_ASCII_WORD.__contains__)

    @staticmethod
    def guarded_edges(key: str) -> tuple[bool, bool]:
        is_one_word = len(key.split()) == 1
        return is_one_word, is_one_word


Folding = UnicodeFolding | AsciiFolding
