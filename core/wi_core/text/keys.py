"""The three kinds of key: literal text, a regular expression, and one that has macros.

A literal key and a text are both folded before they are compared, so that case and the like make
no difference. Each dialect folds in its own way.
"""

import string
import unicodedata
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Protocol

from wi_core.text.strings import REGEX_KEY, code_units, is_spaced_letter, span_in

_ASCII_WORD = frozenset(string.ascii_letters + string.digits + "_")


@dataclass(slots=True, eq=False)
class Passage:
    """A text in the forms that keys are sought in."""

    text: str  # for regex keys
    normal: str  # for case-sensitive keys
    caseless: str  # for other keys
    loose: str  # for the index: a match in either of those is a match here too


class UnicodeFolding:
    """Equal however it was typed, and whole words in every script that has them."""

    @staticmethod
    def passage(text: str) -> Passage:
        normal = text
        if not text.isascii():
            normal = unicodedata.normalize("NFKC", text).replace("‘", "'").replace("’", "'")
        caseless = normal.casefold()
        return Passage(text, normal, caseless, caseless)

    @staticmethod
    def joins(text: str, index: int, step: int) -> bool:
        """Whether a word goes on from here. `old_vault` is one word, but `_vault_` is italics."""
        while 0 <= index < len(text) and text[index] == "_":
            index += step
        return 0 <= index < len(text) and is_spaced_letter(text[index])

    @staticmethod
    def guarded_edges(key: str) -> tuple[bool, bool]:
        return is_spaced_letter(key[0]), is_spaced_letter(key[-1])


class AsciiFolding:
    """SillyTavern's: nothing is normalised, and only ASCII makes words."""

    @staticmethod
    def passage(text: str) -> Passage:
        caseless = text.lower()
        return Passage(text, text, caseless, caseless if text.isascii() else text.casefold())

    @staticmethod
    def joins(text: str, index: int, step: int) -> bool:
        return 0 <= index < len(text) and text[index] in _ASCII_WORD

    @staticmethod
    def guarded_edges(key: str) -> tuple[bool, bool]:
        is_one_word = len(key.split()) == 1
        return is_one_word, is_one_word


Folding = UnicodeFolding | AsciiFolding


if TYPE_CHECKING:  # These are slow to load, so they wait for a book that has a regex key.
    import regex

    from wi_core.text.javascript.tree import Pattern

MAX_UNROLLED = 5000
# Stands before each message in the text that regex keys run on. No one types it, so a key can
# use it to stay within one speaker's words, as in /\x01Ada:[^\x01]*fire/.
MARK = "\x01"


class LiteralKey:
    __slots__ = (
        "_folding",
        "_guards",
        "_sought",
        "as_passage",
        "case_sensitive",
        "needles",
        "text",
    )

    def __init__(
        self, text: str, folding: Folding, case_sensitive: bool, whole_words: bool
    ) -> None:
        self.text, self.case_sensitive, self._folding = text, case_sensitive, folding
        if text.isascii():  # Most keys are, and a book has thousands to fold.
            normal, caseless = text, (loose := text.lower())
        else:
            forms = folding.passage(text)
            normal, caseless, loose = forms.normal, forms.caseless, forms.loose
        self.needles: tuple[str, ...] = (loose,)
        self.as_passage: Passage | None = None  # A term has its own text, to seek shorter ones in.
        self._sought = sought = normal if case_sensitive else caseless
        self._guards = folding.guarded_edges(sought) if whole_words else (False, False)

    def is_in(self, passage: Passage) -> bool:
        return self.find(passage) is not None

    def count_in(self, passage: Passage) -> int:
        count = end = 0
        while span := self.find(passage, end):
            count, end = count + 1, span[1]
        return count

    def last_end(self, passage: Passage) -> int:
        end = 0
        while span := self.find(passage, end):
            end = span[1]
        return end

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """Where it stands in the text as it was typed."""

        def folded(part: str) -> str:
            forms = self._folding.passage(part)
            return forms.normal if self.case_sensitive else forms.caseless

        passage, end = self._folding.passage(text), 0
        while span := self.find(passage, end):
            yield span_in(text, span, folded)
            end = span[1]

    def find(self, passage: Passage, start: int = 0) -> tuple[int, int] | None:
        """Where it stands, in the form of the passage that it is compared with."""
        text, sought = passage.normal if self.case_sensitive else passage.caseless, self._sought
        (guards_start, guards_end), joins = self._guards, self._folding.joins
        while (start := text.find(sought, start)) >= 0:
            end = start + len(sought)
            is_joined = guards_start and joins(text, start - 1, -1)
            if not (is_joined or (guards_end and joins(text, end, 1))):
                return start, end
            start += 1
        return None


class RegexKey:
    """Parsed when the engine is built, and compiled on demand."""

    __slots__ = ("_compiled", "_flags", "_source", "needles", "needs_context", "size", "text")

    def __init__(self, text: str, source: str, flags: str) -> None:
        from wi_core.text.javascript import analyse, parser, tree

        root = parser.parse(source, flags).root
        size = analyse.unrolled_size(root)
        if size > MAX_UNROLLED:
            raise tree.PatternLimitError(f"its repeats unroll to more than {MAX_UNROLLED:,} parts")
        self.text, self._source, self._flags = text, source, flags
        self.needles = tuple({literal.casefold() for literal in analyse.required_literals(root)})
        self.needs_context = "y" in flags or analyse.needs_context(root)
        self.size = max(size, len(source))
        self._compiled: regex.Pattern[str] | None = None

    def parsed(self) -> "Pattern":
        from wi_core.text.javascript import parser

        return parser.parse(self._source, self._flags)

    def compiled(self) -> "regex.Pattern[str]":
        if self._compiled is None:
            from wi_core.text.javascript.compile import compile_bulky, compile_pattern

            if self.size > 100 + 4 * len(self._source):  # A book of these would fill the memory.
                return compile_bulky(self._source, self._flags)
            self._compiled = compile_pattern(self._source, self._flags)
        return self._compiled

    def subject(self, text: str) -> str:
        return text if "u" in self._flags else code_units(text)


@dataclass(frozen=True, slots=True)
class MacroKey:
    """Becomes another kind in each scan. A volatile one depends on more than the scene."""

    text: str
    case_sensitive: bool
    whole_words: bool
    is_volatile: bool
    needles: ClassVar[tuple[str, ...]] = ()


@dataclass(slots=True, eq=False)
class RefusedKey:
    """One that is past a limit, and so never matches."""

    text: str
    problem: str
    needles: ClassVar[tuple[str, ...]] = ()


PlainKey = LiteralKey | RegexKey | RefusedKey
Key = PlainKey | MacroKey


class Matching(Hashable, Protocol):
    """How an engine compares literal keys with texts."""

    def passage(self, text: str) -> Passage: ...

    def key(self, text: str, case_sensitive: bool, whole_words: bool) -> LiteralKey: ...


class AsWritten:
    """Keys match in the form in which they are written."""

    def __init__(self, folding: Folding) -> None:
        self._folding, self.passage = folding, folding.passage

    def key(self, text: str, case_sensitive: bool, whole_words: bool) -> LiteralKey:
        return LiteralKey(text, self._folding, case_sensitive, whole_words)


def plain_key(text: str, matching: Matching, case_sensitive: bool, whole_words: bool) -> PlainKey:
    """The key for a text that is not blank, and whose macros have been expanded."""
    if text[0] == "/" and (written := REGEX_KEY.fullmatch(text)):
        from wi_core.text.javascript.tree import InvalidPatternError, PatternLimitError

        try:
            return RegexKey(text, written[1], written[2])
        except PatternLimitError as error:
            return RefusedKey(text, str(error))
        except InvalidPatternError:
            pass
    return matching.key(text, case_sensitive, whole_words)
