"""Short texts on which a pattern backtracks for ages, if any are easy to find."""

from collections.abc import Iterator

from wi_core.text.javascript.tree import CharacterSet, Group, Node, Pattern, Repeat, walk

_ROUNDS = 60
_MAX_PROBES = 20


def probes(pattern: Pattern) -> Iterator[str]:
    """For each open-ended repeat: a match up to it, many rounds of it, and then a mismatch."""
    repeats = [node for node in walk(pattern.root) if isinstance(node, Repeat)]
    open_ended = [repeat for repeat in repeats if repeat.most is None or repeat.most > 10]
    for repeat in open_ended[:_MAX_PROBES]:
        rounds = (_sample(repeat.body) or "a")[:50] * _ROUNDS
        yield _lead_up(pattern.root, repeat) + rounds + "\n\0!"


def _lead_up(node: Node, target: Repeat) -> str:
    if node is target:
        return ""
    if isinstance(node, Repeat):
        return _lead_up(node.body, target)
    for branch in node.branches if isinstance(node, Group) else []:
        for index, child in enumerate(branch):
            if any(inner is target for inner in walk(child)):
                return "".join(map(_sample, branch[:index])) + _lead_up(child, target)
    return ""


def _sample(node: Node) -> str:
    """A text that the node is likely to match."""
    match node:
        case str():
            return node
        case CharacterSet():
            has_letter = any(low <= ord("a") <= high for low, high in node.ranges)
            return "a" if has_letter or node.negated or not node.ranges else chr(node.ranges[0][0])
        case Repeat():
            return _sample(node.body) * max(1, node.least)
        case Group(look=""):
            return "".join(map(_sample, node.branches[0]))
    return ""
