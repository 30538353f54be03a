"""A pattern's structure: alternatives, groups and repeats."""

import re

from wi_core.text.javascript.characters import LINE_ENDS
from wi_core.text.javascript.reader import Reader
from wi_core.text.javascript.tree import (
    Anchor,
    Backreference,
    CharacterSet,
    Group,
    InvalidPatternError,
    Node,
    Pattern,
    PatternLimitError,
    Repeat,
    code_points,
    walk,
)

MAX_LENGTH = 2000
MAX_NESTING = 20

# `\2` is a backreference or an octal escape, depending on groups that may come later.
_OPENINGS = re.compile(r"\\.|\[(?:\\.|[^\]\\])*+\]?|(\((?!\?)|\(\?<(?![=!]))", re.DOTALL)
_PLAIN_RUN = re.compile(r"[^\\^$.*+?()[\]{}|]+(?![*+?{])")
_QUANTIFIER = re.compile(r"(?:([*+?])|\{([0-9]+)(,([0-9]*))?\})(\?)?")
_SHORT_QUANTIFIERS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_ANCHOR = re.compile(r"[$^]|\\[bB]")
_GROUP_KIND = re.compile(r"\?(?::|(<?[=!])|<([^>]*)>)")
_NUMBERED = re.compile(r"[1-9][0-9]*")
_NAMED = re.compile(r"k<([^>]*)>")


def parse(source: str, flags: str) -> Pattern:
    if len(set(flags)) < len(flags):
        raise InvalidPatternError("a flag is repeated")
    if len(source) > MAX_LENGTH:
        raise PatternLimitError(f"it is longer than {MAX_LENGTH:,} characters")
    return _Parser(source, flags).pattern()


class _Parser:
    def __init__(self, source: str, flags: str) -> None:
        openings = [opening for opening in _OPENINGS.findall(source) if opening]
        self._all_groups, self._has_names = len(openings), "(?<" in openings
        self._reader = Reader(source, flags, has_named_groups=self._has_names)
        self._flags, self._groups = flags, 0
        self._numbers: dict[str, int] = {}

    def pattern(self) -> Pattern:
        root = Group(self._branches(0))
        if self._reader.peek():
            raise InvalidPatternError("a ) closes no group")
        for node in walk(root):
            if isinstance(node, Backreference) and isinstance(node.group, str):
                if node.group not in self._numbers:
                    raise InvalidPatternError(f"no group is named {node.group!r}")
                node.group = self._numbers[node.group]
        return Pattern(root, self._flags)

    def _branches(self, nesting: int) -> list[list[Node]]:
        if nesting > MAX_NESTING:
            raise PatternLimitError(f"its groups are nested more than {MAX_NESTING} deep")
        branches: list[list[Node]] = [[]]
        while self._reader.peek() not in ("", ")"):
            if self._reader.skip("|"):
                branches.append([])
            elif run := self._reader.take(_PLAIN_RUN):
                branches[-1] += run[0]
            elif anchor := self._reader.take(_ANCHOR):
                branches[-1].append(Anchor(anchor[0][-1]))
            else:
                branches[-1].append(self._repeated(self._atom(nesting)))
        return branches

    def _atom(self, nesting: int) -> Node:
        if self._reader.look(_QUANTIFIER):
            raise InvalidPatternError("a quantifier has nothing to repeat")
        match character := self._reader.next("a character"):
            case "(":
                return self._group(nesting + 1)
            case "[":
                return self._reader.character_class()
            case "\\":
                return self._backreference() or self._reader.escape()
            case ".":
                return CharacterSet(() if "s" in self._flags else LINE_ENDS, negated=True)
            case "{" | "}" | "]" if self._reader.unicode:
                raise InvalidPatternError(f"a {character} must be escaped")
        return character

    def _group(self, nesting: int) -> Group:
        kind, number = self._reader.take(_GROUP_KIND), None
        if kind is None or kind[2] is not None:
            number = self._groups = self._groups + 1
            if kind:
                self._name_group(code_points(kind[2]), number)
        group = Group(self._branches(nesting), number, (kind and kind[1]) or "")
        self._reader.next("a )")
        return group

    def _name_group(self, name: str, number: int) -> None:
        if name in self._numbers or not name.replace("$", "_").isidentifier():
            raise InvalidPatternError(f"a group cannot be named {name!r}")
        self._numbers[name] = number

    def _backreference(self) -> Backreference | None:
        numbered = self._reader.look(_NUMBERED)
        if numbered and int(numbered[0]) <= self._all_groups:
            self._reader.take(_NUMBERED)
            return Backreference(int(numbered[0]))
        named = self._reader.take(_NAMED) if self._has_names else None
        return Backreference(code_points(named[1])) if named else None

    def _repeated(self, atom: Node) -> Node:
        quantifier = self._reader.take(_QUANTIFIER)
        if quantifier is None:
            return atom
        if isinstance(atom, Group) and atom.look and (self._reader.unicode or "<" in atom.look):
            raise InvalidPatternError("a lookaround cannot be repeated")
        least, most = _bounds(quantifier)
        if most is not None and most < least:
            raise InvalidPatternError("a quantifier's numbers are out of order")
        return Repeat(atom, least, most, lazy=bool(quantifier[5]))


def _bounds(quantifier: re.Match[str]) -> tuple[int, int | None]:
    short, least, comma, most, _ = quantifier.groups()
    if short:
        return _SHORT_QUANTIFIERS[short]
    return int(least), int(most) if most else None if comma else int(least)
