"""The parts of a parsed pattern."""

from collections.abc import Iterator
from dataclasses import dataclass

Ranges = tuple[tuple[int, int], ...]


class InvalidPatternError(Exception):
    """JavaScript would not compile it."""


class PatternLimitError(Exception):
    """Compiling or running it could exhaust time or memory."""


@dataclass(slots=True)
class CharacterSet:
    ranges: Ranges = ()
    properties: tuple[str, ...] = ()
    negated: bool = False


@dataclass(slots=True)
class Anchor:
    kind: str  # ^ $ b B


@dataclass(slots=True)
class Backreference:
    group: int | str


@dataclass(slots=True)
class Group:
    branches: list[list["Node"]]
    number: int | None = None
    look: str = ""  # = ! <= <!


@dataclass(slots=True)
class Repeat:
    body: "Node"
    least: int
    most: int | None
    lazy: bool


Node = str | CharacterSet | Anchor | Backreference | Group | Repeat


@dataclass(slots=True)
class Pattern:
    root: Group
    flags: str


def walk(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, Repeat):
            waiting.append(node.body)
        elif isinstance(node, Group):
            waiting += [child for branch in node.branches for child in branch]


def code_points(units: str) -> str:
    return units.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
