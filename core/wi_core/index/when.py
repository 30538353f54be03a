"""The gate of an entry's `when`. It stands in every way that an entry could come."""

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from wi_core.conditions.evaluate import Evaluation
from wi_core.conditions.reasons import why_false
from wi_core.conditions.syntax import ConditionError, Malformed, parse, said_in
from wi_core.index.gates import Gate
from wi_core.matching.keys import Key
from wi_core.model.enums import Reason


class World(NamedTuple):
    variables: Mapping[str, Any]
    found: Mapping[Key, bool]  # for the keys of `said`


@dataclass(frozen=True, slots=True)
class When(Gate[World]):
    reason = Reason.CONDITION
    text: str
    tree: ast.expr
    said: Mapping[str, Key]

    def is_shut(self, world: World) -> bool:
        return self.verdict(world) is not True

    def verdict(self, world: World) -> bool | str:
        """Whether it holds, or else what kept it from being worked out."""
        if isinstance(self.text, Malformed):
            return f"its condition is malformed: {self.text.problem}"
        try:
            return bool(self._evaluation(world).of(self.tree))
        except ConditionError as error:
            return f"its condition cannot be worked out: {error}"

    def why(self, world: World) -> str:
        verdict = self.verdict(world)
        is_broken = isinstance(verdict, str)
        return str(verdict) if is_broken else why_false(self.tree, self._evaluation(world))

    def _evaluation(self, world: World) -> Evaluation:
        return Evaluation.over(world.variables, lambda key: world.found.get(self.said[key], False))


def when_of(text: str, keys: Callable[[list[str]], tuple[Key, ...]]) -> When:
    tree = parse("false" if isinstance(text, Malformed) else text)
    texts = said_in(tree) if "said" in text else []
    return When(text, tree, dict(zip(texts, keys(texts), strict=True)))
