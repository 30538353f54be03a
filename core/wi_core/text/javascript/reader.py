"""Reading a pattern's single characters: escapes and `[classes]`."""

import re

from wi_core.text.javascript import characters
from wi_core.text.javascript.tree import CharacterSet, InvalidPatternError, code_points
from wi_core.text.strings import code_units

_CONTROLS = {"f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_SYNTAX = "^$\\.*+?()[]{}|/"
_PROPERTY = re.compile(r"([pP])\{([^}]*)\}")
_HEX = re.compile(r"x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})")
_PAIR = re.compile(r"u([dD][89abAB][0-9a-fA-F]{2})\\u([dD][c-fC-F][0-9a-fA-F]{2})")
_CODE_POINT = re.compile(r"u\{0*((?:10|[0-9a-fA-F])?[0-9a-fA-F]{1,4})\}")
_CONTROL_LETTER = re.compile(r"c([a-zA-Z])")
_NUL = re.compile(r"0(?![0-9])")
_OCTAL = re.compile(r"[0-3][0-7]{0,2}|[4-7][0-7]?")
_CLASS_CONTROL = re.compile(r"c([0-9_])")
_RANGE_DASH = re.compile(r"-(?!\])")


class Reader:
    def __init__(self, source: str, flags: str, *, has_named_groups: bool) -> None:
        self.unicode = "u" in flags
        self._source = source if self.unicode else code_units(source)
        self._at = 0
        self._has_named_groups = has_named_groups
        word = characters.FOLDED_WORD if self.unicode and "i" in flags else characters.WORD
        self._shorthands = {"d": characters.DIGITS, "s": characters.SPACES, "w": word}

    def peek(self) -> str:
        return self._source[self._at : self._at + 1]

    def next(self, expected: str) -> str:
        if not (character := self.peek()):
            raise InvalidPatternError(f"it ends where {expected} should be")
        self._at += 1
        return character

    def skip(self, text: str) -> bool:
        found = self._source.startswith(text, self._at)
        self._at += len(text) * found
        return found

    def look(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self._source, self._at)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := self.look(pattern):
            self._at = found.end()
        return found

    def escape(self) -> str | CharacterSet:
        """What follows a backslash."""
        if meaning := self._class_escape() or self._coded_character():
            return meaning
        if self.peek() == "c" and not self.unicode:
            return "\\"  # A `\c` with no letter is a backslash and then a c.
        character = self.next("an escaped character")
        is_reserved = self.unicode and character not in _SYNTAX
        if is_reserved or (character == "k" and self._has_named_groups):
            raise InvalidPatternError(f"\\{character} is not an escape")
        return character

    def _class_escape(self) -> CharacterSet | None:
        if self.peek() in tuple("dswDSW"):
            letter = self.next("")
            ranges = self._shorthands[letter.lower()]
            return CharacterSet(ranges if letter.islower() else characters.complement(ranges))
        if self.unicode and (found := self.take(_PROPERTY)):
            name = characters.unicode_property(found[2])
            return CharacterSet(properties=(f"\\{found[1]}{{{name}}}",))
        return None

    def _coded_character(self) -> str | None:
        if self.peek() in _CONTROLS:
            return _CONTROLS[self.next("")]
        if self.unicode and (found := self.take(_PAIR)):
            return code_points(chr(int(found[1], 16)) + chr(int(found[2], 16)))
        if found := self.take(_HEX) or (self.take(_CODE_POINT) if self.unicode else None):
            return chr(int(found[1] or found[2], 16))
        if found := self.take(_CONTROL_LETTER):
            return chr(ord(found[1]) % 32)
        found = self.take(_NUL if self.unicode else _OCTAL)
        return chr(int(found[0], 8)) if found else None

    def character_class(self) -> CharacterSet:
        """What follows a `[`."""
        negated, members = self.skip("^"), []
        while not self.skip("]"):
            first = self._class_member()
            if self.take(_RANGE_DASH):
                members += self._range(first, self._class_member())
            else:
                members.append(_as_set(first))
        ranges = tuple(span for member in members for span in member.ranges)
        properties = tuple(name for member in members for name in member.properties)
        return CharacterSet(ranges, properties, negated)

    def _class_member(self) -> str | CharacterSet:
        if not self.skip("\\"):
            return self.next("a ]")
        if self.peek() in ("b", "-"):
            return self.next("").replace("b", "\b")
        found = None if self.unicode else self.take(_CLASS_CONTROL)
        return chr(ord(found[1]) % 32) if found else self.escape()

    def _range(self, first: str | CharacterSet, last: str | CharacterSet) -> list[CharacterSet]:
        if isinstance(first, str) and isinstance(last, str):
            if first > last:
                raise InvalidPatternError("a range in a class runs backwards")
            return [CharacterSet(((ord(first), ord(last)),))]
        if self.unicode:
            raise InvalidPatternError("a range cannot start or end with a class")
        return [_as_set(first), _as_set("-"), _as_set(last)]


def _as_set(member: str | CharacterSet) -> CharacterSet:
    return CharacterSet(((ord(member),) * 2,)) if isinstance(member, str) else member
