"""What can be told about a pattern without running it."""

import itertools
import re
from collections.abc import Iterator

from wi_core.text.javascript.tree import (
    Anchor,
    CharacterSet,
    Group,
    Node,
    Repeat,
    code_points,
    walk,
)

_MAX_CLASS_SIZE = 8
# A literal must lie within one part of the scan text, and be whole characters.
_BREAKS = re.compile("[\n\x01\ud800-\udfff]")  # \x01 is the mark between two messages


def unrolled_size(node: Node) -> int:
    """The `regex` module compiles `x{n}` to n + 1 copies of x."""
    if isinstance(node, Repeat):
        return unrolled_size(node.body) * (node.least + 1)
    if isinstance(node, Group):
        return 1 + sum(unrolled_size(child) for branch in node.branches for child in branch)
    return 1


def needs_context(root: Group) -> bool:
    """Whether a match within one message could be spoilt by the text around that message."""
    return any(
        (isinstance(node, Anchor) and node.kind in "^$") or (isinstance(node, Group) and node.look)
        for node in walk(root)
    )


def opening_run(branch: list[Node]) -> CharacterSet | None:
    """The characters over which any match of the branch could be stretched to the left."""
    match branch:
        case [Repeat(CharacterSet() as run, most=None), *_]:
            return run
        case [Group(look="" | "=") as group, *rest]:
            # What follows a lookahead starts at the same place, so it has to stretch too.
            others = [rest] if group.look and rest else []
            first, *runs = map(opening_run, [*group.branches, *others])
            return first if all(run == first for run in runs) else None
    return None


def required_literals(node: Node) -> list[str]:
    """Texts of which every match contains at least one. Empty if none is known."""
    match node:
        case str():
            return [longest] if (longest := max(_BREAKS.split(node), key=len)) else []
        case Repeat(least=least) if least > 0:
            return required_literals(node.body)
        case Group(look=look) if "!" not in look:
            return _one_of([_of_branch(branch) for branch in node.branches])
        case CharacterSet(properties=(), negated=False):
            codes = (code for low, high in node.ranges for code in range(low, high + 1))
            members = list(map(chr, itertools.islice(codes, _MAX_CLASS_SIZE + 1)))
            if len(members) <= _MAX_CLASS_SIZE:
                return _one_of([required_literals(member) for member in members])
    return []


def _one_of(alternatives: list[list[str]]) -> list[str]:
    return [text for texts in alternatives for text in texts] if all(alternatives) else []


def _of_branch(branch: list[Node]) -> list[str]:
    options = [texts for node in _with_runs(branch) if (texts := required_literals(node))]
    return max(options, key=lambda texts: min(map(len, texts)), default=[])


def _with_runs(branch: list[Node]) -> Iterator[Node]:
    """The branch, with neighbouring characters joined into one text."""
    for is_text, nodes in itertools.groupby(branch, key=lambda node: isinstance(node, str)):
        if is_text:
            yield code_points("".join(map(str, nodes)))
        else:
            yield from nodes
