"""A parsed pattern, in the syntax of the `regex` module."""

import re

import regex

from wi_core.text.javascript import characters
from wi_core.text.javascript.analyse import opening_run
from wi_core.text.javascript.tree import (
    Anchor,
    Backreference,
    CharacterSet,
    Group,
    Node,
    Pattern,
    Ranges,
    Repeat,
    walk,
)

_ANYTHING, _NOTHING = r"(?s:.)", r"(?!)"
_NO_BOUND = 2**31  # `regex` refuses larger bounds, and no text is this long.
# Preparing to search for a literal takes cubic time that no timeout covers, so long ones are cut.
_LONGEST_LITERAL, _CUT = 64, r"(?!\A\Z)"


def translate(pattern: Pattern) -> str:
    if "y" in pattern.flags:
        return r"\A" + _Translator(pattern).node(pattern.root, backwards=False)
    return _Translator(pattern).node(_tried_once_for_each_run(pattern.root), backwards=False)


def _tried_once_for_each_run(root: Group) -> Group:
    """A branch that opens with `.*` and fails would fail again at each later character of that
    run, in quadratic time. If it matches at all, it matches from the run's start."""
    if any(isinstance(node, Backreference) for node in walk(root)):
        return root
    branches = [
        [Group([[run]], look="<!"), *branch] if (run := opening_run(branch)) else branch
        for branch in root.branches
    ]
    return Group(branches, root.number, root.look)


class _Translator:
    def __init__(self, pattern: Pattern) -> None:
        self._flags = pattern.flags
        nodes = walk(pattern.root)
        self._referenced = {node.group for node in nodes if isinstance(node, Backreference)}
        self._open: list[int | None] = []
        self._characters = 0

    def node(self, node: Node, *, backwards: bool) -> str:
        match node:
            case str():
                return self._character(node)
            case CharacterSet():
                return self._set(node)
            case Anchor():
                return self._anchor(node.kind)
            case Backreference():
                return self._backreference(node)
            case Group():
                return self._group(node, backwards=backwards)
            case Repeat():
                return self._repeat(node, backwards=backwards)

    def _case_variants(self) -> dict[str, str]:
        return characters.case_variants(unicode="u" in self._flags) if "i" in self._flags else {}

    def _character(self, character: str) -> str:
        self._characters += 1
        cut = _CUT if self._characters % _LONGEST_LITERAL == 0 else ""
        variants = self._case_variants().get(character)
        return (f"[{variants}]" if variants else _escaped(ord(character))) + cut

    def _set(self, members: CharacterSet) -> str:
        body = _listed(members.ranges) + "".join(members.properties)
        if not body:
            return _ANYTHING if members.negated else _NOTHING
        if variants := self._case_variants():
            inside = set(regex.findall(f"[{body}]", "".join(variants)))
            body += "".join(sorted({other for c in inside for other in variants[c]} - inside))
        if members.negated and members.properties:
            return f"(?:(?![{body}]){_ANYTHING})"  # `regex` gets [^\p{L}\P{L}] wrong.
        return f"[{'^' * members.negated}{body}]"

    def _anchor(self, kind: str) -> str:
        if kind in "^$":
            other = f"[^{_listed(characters.LINE_ENDS)}]"
            lines, whole = (f"(?<!{other})", r"\A") if kind == "^" else (f"(?!{other})", r"\Z")
            return lines if "m" in self._flags else whole
        if "i" in self._flags and "u" in self._flags:
            word = f"[{_listed(characters.FOLDED_WORD)}]"
            after_word, otherwise = ("!", "=") if kind == "b" else ("=", "!")
            return f"(?(?<={word})(?{after_word}{word})|(?{otherwise}{word}))"
        return f"(?a:\\{kind})"

    def _backreference(self, reference: Backreference) -> str:
        """One to a group that has not matched, or not finished matching, matches nothing at all."""
        if reference.group in self._open:
            return "(?:)"
        name = f"g{reference.group}"
        return f"(?({name})(?{'i' * ('i' in self._flags)}:(?P={name})))"

    def _group(self, group: Group, *, backwards: bool) -> str:
        backwards = "<" in group.look if group.look else backwards
        self._open.append(group.number)
        body = "|".join(
            "".join(self.node(node, backwards=backwards) for node in branch)
            for branch in group.branches
        )
        self._open.pop()
        kind = f"P<g{group.number}>" if group.number in self._referenced else group.look or ":"
        return f"(?{kind}{body})"

    def _repeat(self, repeat: Repeat, *, backwards: bool) -> str:
        body = self.node(repeat.body, backwards=backwards)
        # JavaScript forgets the captures of one round when it starts the next.
        forget = "".join(
            f"(?P<g{node.number}>)"
            for node in walk(repeat.body)
            if isinstance(node, Group) and node.number in self._referenced
        )
        most = "" if repeat.most is None or repeat.most > _NO_BOUND else repeat.most
        body = body + forget if backwards else forget + body
        return f"(?:{body}){{{repeat.least},{most}}}{'?' * repeat.lazy}"


def _escaped(code: int) -> str:
    return re.escape(chr(code)) if 32 < code < 0xD800 else f"\\U{code:08x}"


def _listed(ranges: Ranges) -> str:
    return "".join(_escaped(a) if a == b else f"{_escaped(a)}-{_escaped(b)}" for a, b in ranges)
