"""The rules that can keep an entry out. Each is a gate, which holds its test and its reason.

The scan, `explain`, `check` and the lookup tool all ask the same gates, so they cannot disagree.
An entry has only the gates that its fields call for, and most have none. They come in four kinds,
by what they need to know:

- the `Situation`, which holds for a whole scan: switches, filters, delays and cooldowns;
- how far a pass is into `Recursion`;
- which other keys were `Found`, once a primary key has matched;
- the `World` of variables, for the entry's `when`.
"""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from wi_core.errors import brief
from wi_core.model.conditions.evaluate import Evaluation
from wi_core.model.conditions.reasons import why_false
from wi_core.model.conditions.syntax import ConditionError, Malformed, parse, said_in
from wi_core.model.entry import CharacterFilter
from wi_core.model.enums import Reason, SelectiveLogic
from wi_core.scene import Scene
from wi_core.text.keys import Key
from wi_core.text.strings import counted, listed

ENDLESS = 10**15  # messages, for a timer that lasts the whole chat
UNTIL_REPLACED = -1  # in place of a sticky entry's last message
Facts = TypeVar("Facts")


class Situation(NamedTuple):
    """What stays the same for a whole scan."""

    scene: Scene
    trigger: str
    n: int  # the clock
    replies: int
    cooling: Mapping[str, int]  # by id, the last message of each running cooldown
    variables: Mapping[str, Any]
    # For a journal's facts: why the entry with this id is withheld, or nothing if it is not
    why_withheld: Callable[[str], str] | None = None


class Recursion(NamedTuple):
    """How far one pass is into recursion."""

    is_under_way: bool = False
    level: int = 0  # the highest `delay_until_recursion` that it lets in


NO_RECURSION = Recursion()


class Gate(ABC, Generic[Facts]):
    __slots__ = ()
    reason: ClassVar[Reason]

    @abstractmethod
    def is_shut(self, facts: Facts, /) -> bool: ...

    @abstractmethod
    def why(self, facts: Facts, /) -> str:
        """Why it is shut."""

    @property
    def opens_for_good(self) -> bool:
        """Whether a long enough chat is past it on every turn."""
        return False


class Disabled(Gate[Situation]):
    reason = Reason.DISABLED

    def is_shut(self, now: Situation) -> bool:
        return True

    def why(self, now: Situation) -> str:
        return "it is disabled"


class DontActivate(Disabled):
    reason = Reason.DONT_ACTIVATE

    def why(self, now: Situation) -> str:
        return "it has @@dont_activate"


@dataclass(frozen=True, slots=True)
class UnrunCode(Disabled):
    """Code decides what this entry shows, and we cannot run it."""

    reason = Reason.CONDITION
    code: str

    def why(self, now: Situation) -> str:
        return f"it has {self.code}, which cannot be run, so we cannot tell what it may show"


@dataclass(frozen=True, slots=True)
class Amends(Gate[Situation]):
    """A fact that corrects an entry would give that entry away."""

    reason = Reason.WITHHELD
    entry_id: str

    def is_shut(self, now: Situation) -> bool:
        return not now.why_withheld or bool(now.why_withheld(self.entry_id))

    def why(self, now: Situation) -> str:
        cause = now.why_withheld(self.entry_id) if now.why_withheld else "was not scanned"
        return f"it amends {brief(self.entry_id)}, which {cause}"


@dataclass(frozen=True, slots=True)
class Triggers(Gate[Situation]):
    reason = Reason.TRIGGER
    allowed: tuple[str, ...]

    def is_shut(self, now: Situation) -> bool:
        return now.trigger not in self.allowed

    def why(self, now: Situation) -> str:
        return f"it is only for {', '.join(self.allowed)}, and the trigger is {now.trigger!r}"


@dataclass(frozen=True, slots=True)
class Characters(Gate[Situation]):
    reason = Reason.CHARACTER_FILTER
    rule: CharacterFilter

    def is_shut(self, now: Situation) -> bool:
        rule, scene = self.rule, now.scene
        if rule.names and (scene.char in rule.names) == rule.is_exclude:
            return True
        is_tagged = any(tag in rule.tags for tag in scene.tags or ())
        return bool(rule.tags) and is_tagged == rule.is_exclude

    def why(self, now: Situation) -> str:
        char, tags = now.scene.char, now.scene.tags
        who = repr(char) if char else "a scene that names no character"
        tagged = f", with the tags {listed(list(map(repr, tags)), 5)}" if tags else ""
        return f"its character filter rejects {who}{tagged}"


@dataclass(frozen=True, slots=True)
class Delay(Gate[Situation]):
    reason = Reason.DELAY
    last_blocked: int

    def is_shut(self, now: Situation) -> bool:
        return now.n <= self.last_blocked

    def why(self, now: Situation) -> str:
        return f"it is delayed {until(self.last_blocked, now.n)}"

    @property
    def opens_for_good(self) -> bool:
        return True


@dataclass(frozen=True, slots=True)
class Replies(Gate[Situation]):
    """@@activate_only_after and @@activate_only_every."""

    reason = Reason.DELAY
    after: int
    every: int

    def is_shut(self, now: Situation) -> bool:
        return now.replies < self.after or now.replies % self.every != 0

    def why(self, now: Situation) -> str:
        is_early = now.replies < self.after
        due = f"at least {self.after}" if is_early else f"a multiple of {self.every}"
        return f"it needs {due} assistant messages, and there are {now.replies}"

    @property
    def opens_for_good(self) -> bool:
        return self.every == 1


@dataclass(frozen=True, slots=True)
class Cooldown(Gate[Situation]):
    reason = Reason.COOLDOWN
    entry_id: str

    def is_shut(self, now: Situation) -> bool:
        return self.entry_id in now.cooling

    def why(self, now: Situation) -> str:
        return f"it is cooling down {until(now.cooling[self.entry_id], now.n)}"


@dataclass(frozen=True, slots=True)
class AwaitsRecursion(Gate[Recursion]):
    reason = Reason.AWAITING_RECURSION
    level: int

    def is_shut(self, recursion: Recursion) -> bool:
        return self.level > recursion.level

    def why(self, recursion: Recursion) -> str:
        return f"only a recursion pass of level {self.level} can bring it in"


class ExcludedFromRecursion(Gate[Recursion]):
    reason = Reason.EXCLUDED_FROM_RECURSION

    def is_shut(self, recursion: Recursion) -> bool:
        return recursion.is_under_way

    def why(self, recursion: Recursion) -> str:
        return "it is excluded from recursion"


class RecursionForbidden(ExcludedFromRecursion):
    def why(self, recursion: Recursion) -> str:
        return "its book has recursive_scanning: false"


def first_shut(gates: tuple[Gate[Facts], ...], facts: Facts) -> Gate[Facts] | None:
    for gate in gates:
        if gate.is_shut(facts):
            return gate
    return None


def until(last: int, n: int) -> str:
    if last == UNTIL_REPLACED:
        return "until another member of its group replaces it"
    if last >= ENDLESS - 1:
        return "for the rest of the chat"
    return f"through message {last} ({counted(last - n + 1, 'message')} left, counting this one)"


Found = Mapping[Key, bool]  # each of a gate's keys, but for those whose macros come to nothing

_RULES = {
    SelectiveLogic.AND_ANY: "it also needs one of",
    SelectiveLogic.AND_ALL: "it also needs all of",
    SelectiveLogic.NOT_ANY: "it is blocked by any of",
    SelectiveLogic.NOT_ALL: "it is blocked by all of",
}


@dataclass(frozen=True, slots=True)
class KeyGate(Gate[Found]):
    reason = Reason.SECONDARY_KEYS
    keys: tuple[Key, ...]

    @property
    def opens_at_one_key(self) -> bool:
        return False

    def is_shut_by(self, *said: Key) -> bool:
        """Outside any scan: whether it would be shut if just these of its keys were said."""
        return self.is_shut({key: key in said for key in self.keys})


@dataclass(frozen=True, slots=True)
class SecondaryKeys(KeyGate):
    logic: SelectiveLogic

    def is_shut(self, found: Found) -> bool:
        match self.logic:
            case SelectiveLogic.AND_ANY:
                return bool(found) and not any(found.values())
            case SelectiveLogic.AND_ALL:
                return not all(found.values())
            case SelectiveLogic.NOT_ANY:
                return any(found.values())
            case SelectiveLogic.NOT_ALL:
                return bool(found) and all(found.values())

    def why(self, found: Found) -> str:
        return f"{_RULES[self.logic]} {quoted(self.keys)} (found: {_said(found) or 'none'})"

    @property
    def opens_at_one_key(self) -> bool:
        return self.logic is SelectiveLogic.AND_ANY


class ExcludeKeys(KeyGate):
    def is_shut(self, found: Found) -> bool:
        return any(found.values())

    def why(self, found: Found) -> str:
        return f"@@exclude_keys blocks it on {_said(found)}"


class AdditionalKeys(KeyGate):
    def is_shut(self, found: Found) -> bool:
        return not any(found.values())

    def why(self, found: Found) -> str:
        return f"@@additional_keys also needs one of {quoted(self.keys)}"


def quoted(keys: Iterable[Key]) -> str:
    return listed([brief(key.text) for key in keys], 5)


def _said(found: Found) -> str:
    return quoted(key for key, is_found in found.items() if is_found)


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
        if isinstance(verdict := self.verdict(world), str):
            return verdict
        return why_false(self.tree, self._evaluation(world))

    def _evaluation(self, world: World) -> Evaluation:
        return Evaluation.over(world.variables, lambda key: world.found.get(self.said[key], False))


def when_of(text: str, keys: Callable[[list[str]], tuple[Key, ...]]) -> When:
    tree = parse("false" if isinstance(text, Malformed) else text)
    texts = said_in(tree) if "said" in text else []
    return When(text, tree, dict(zip(texts, keys(texts), strict=True)))
