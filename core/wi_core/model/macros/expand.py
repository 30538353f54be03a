"""Running the macros of one scan."""

import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from wi_core.errors import brief
from wi_core.model.chance import Chance, NoChance
from wi_core.model.conditions.evaluate import UNSET, Evaluation
from wi_core.model.conditions.syntax import ConditionError
from wi_core.model.macros import logic
from wi_core.model.macros.branches import Expression, condition_of, value_of
from wi_core.model.macros.syntax import (
    COMPARISONS,
    SCENE_MACROS,
    SETTING_MACROS,
    Macro,
    MacroError,
    MacroLimitError,
    Template,
    parse,
)
from wi_core.model.variables import as_number, as_text, from_text

if TYPE_CHECKING:
    from wi_core.scene import Scene

MAX_GROWTH = 1_000_000  # characters that macros may produce in one text
MAX_SCAN_GROWTH = 32_000_000  # and in all the texts of one scan
MAX_DICE = 100
_DICE = re.compile(r"(?:([0-9]{0,3})d)?([0-9]{1,9})([+-][0-9]{1,9})?", re.IGNORECASE)
_SPACING = {"newline": "\n", "space": " "}
_DEFAULT_NAMES = {"user": "User", "char": "Assistant"}


@dataclass(slots=True)
class Expansion:
    """One text with its macros run, and what they did on the side."""

    owner: str
    outlets: Mapping[str, str] | None
    text: str = ""
    hidden_keys: list[str] = field(default_factory=list)
    assigned: dict[str, str | None] = field(default_factory=dict)  # None unsets a variable
    growth: int = 0
    said: Callable[[str], bool] = lambda key: False
    is_testing: bool = False  # A condition is being worked out.

    @property
    def feed(self) -> str:
        """The text as recursion sees it."""
        return "\n".join([self.text, *self.hidden_keys])


class Macros:
    """`variables` are the scene's, unless others are given. `assigned` is what was set since.

    With `is_strict`, as in the standard dialect, a condition may be an expression, and a text
    whose conditions cannot be worked out raises `MacroError`.
    """

    def __init__(
        self,
        scene: "Scene",
        chance: Chance,
        variables: Mapping[str, Any] | None = None,
        *,
        is_strict: bool = True,
    ) -> None:
        self.assigned: dict[str, str | None] = {}
        self._scene, self._chance, self._is_strict = scene, chance, is_strict
        self._variables = scene.variables if variables is None else variables
        self._draws: dict[tuple[str, int], int] = {}
        self._growth = 0

    def expand(
        self,
        text: str,
        owner: str,
        outlets: Mapping[str, str] | None = None,
        said: Callable[[str], bool] = lambda key: False,
    ) -> Expansion:
        """`owner` names the text, so that it draws the same however often a scan expands it.

        `said` tells a condition whether a key matches.
        """
        expansion = Expansion(owner, outlets, said=said)
        try:
            expansion.text = self._render(parse(text), expansion)
        except ConditionError as error:
            raise MacroError(f"a condition in its text cannot be worked out: {error}") from None
        return expansion

    def commit(self, expansion: Expansion) -> None:
        """Only an activated entry's `setvar` lasts."""
        self.assigned.update(expansion.assigned)

    def _render(self, template: Template, expansion: Expansion) -> str:
        stretches: list[list[str]] = [[]]  # the text between one {{trim}} and the next
        for piece in template:
            if isinstance(piece, str):
                stretches[-1].append(piece)
            elif piece.name == "trim":
                stretches.append([])
            elif piece.branches:
                stretches[-1].append(self._branch(piece, expansion))
            else:
                stretches[-1].append(self._charge(self._value(piece, expansion), expansion))
        return _trimmed(list(map("".join, stretches))) if stretches[1:] else "".join(stretches[0])

    def _charge(self, value: str, expansion: Expansion) -> str:
        expansion.growth += len(value)
        if expansion.growth > MAX_GROWTH:
            raise MacroLimitError(f"its macros produce more than {MAX_GROWTH:,} characters")
        if self._growth + len(value) > MAX_SCAN_GROWTH:
            raise MacroLimitError(f"this scan's macros exceed {MAX_SCAN_GROWTH:,} characters")
        self._growth += len(value)
        return value

    def _value(self, macro: Macro, expansion: Expansion) -> str:
        name = macro.name
        if name in SCENE_MACROS:
            return getattr(self._scene, name) or _DEFAULT_NAMES.get(name, "")
        if name is None or (name == "outlet" and expansion.outlets is None):
            return "{{" + self._render(macro.body, expansion) + "}}"
        if name in ("comment", "noop"):
            return ""
        if name in ("||", "??", "||=", "??="):
            return self._or_default(macro, expansion)
        if name == "?":
            return self._calculated(macro.arguments[0], expansion)
        arguments = [self._render(argument, expansion).strip() for argument in macro.arguments]
        if name in ("random", "pick", "roll"):
            return self._drawn(macro, arguments, expansion.owner)
        if name in SETTING_MACROS:
            return self._assign(name, arguments[0], "::".join(arguments[1:]), expansion)
        if name == "compare" or name in COMPARISONS:
            return self._compared(name, arguments, expansion)
        return self._of_one_text(name, "::".join(arguments), expansion)

    def _of_one_text(self, name: str, text: str, expansion: Expansion) -> str:
        match name:
            case "outlet":
                return (expansion.outlets or {}).get(text, "")
            case "getvar":
                return self._read(text, expansion)
            case "hasvar":
                return as_text(self._variable(text, expansion) is not UNSET)
            case "newline" | "space":
                return _SPACING[name] * min(int(as_number(text or "1") or 0), MAX_GROWTH + 1)
            case "hidden_key":
                expansion.hidden_keys.append(text)
                return ""
        return text[::-1] if name == "reverse" else text

    def _variable(self, name: str, expansion: Expansion) -> Any:
        """Its value as it stands now, or `UNSET`. Dots lead into it, as in player.alive."""
        for assigned in (expansion.assigned, self.assigned):
            if name in assigned:
                return UNSET if (text := assigned[name]) is None else from_text(text)
        first, *inner = [name] if name in self._variables else name.split(".")
        value = self._variables.get(first, UNSET)
        for step in inner:
            value = value.get(step, UNSET) if isinstance(value, Mapping) else UNSET
        return value

    def _read(self, name: str, expansion: Expansion) -> str:
        value = self._variable(name, expansion)
        return "" if value is UNSET else as_text(value)

    def _assign(self, name: str, variable: str, value: str, expansion: Expansion) -> str:
        is_step = name in ("incvar", "decvar")
        if name not in ("setvar", "deletevar"):
            old = self._charge(self._read(variable, expansion), expansion)
            sign = -1 if name in ("subvar", "decvar") else 1
            value = logic.added(old, "1" if is_step else value, sign)
        expansion.assigned[variable] = None if name == "deletevar" else value
        return value if is_step else ""

    def _or_default(self, macro: Macro, expansion: Expansion) -> str:
        """`||` falls back when the variable is false, and `??` only when it is unset."""
        [variable], default = map(str, macro.arguments[0]), macro.arguments[1]
        value = self._variable(variable, expansion)
        is_or = macro.name in ("||", "||=")
        is_false = is_or and not logic.is_truthy(self._read(variable, expansion))
        if not (is_false or value is UNSET):
            return as_text(value)
        text = self._render(default, expansion).strip()
        if macro.name in SETTING_MACROS:
            expansion.assigned[variable] = text
        return text

    def _compared(self, name: str, arguments: list[str], expansion: Expansion) -> str:
        if name in COMPARISONS:
            left, right, *_ = *arguments, ""
            return str(int(logic.risu_compared(left, COMPARISONS[name], right)))
        variable, sign, other = arguments
        if expansion.is_testing and self._variable(variable, expansion) is UNSET:
            return "false"  # As in `when`, no comparison with an unset variable holds.
        other = re.sub(r"""\A(["'])(.*)\1\Z""", r"\2", other)
        return as_text(logic.compared(self._read(variable, expansion), sign, other))

    def _calculated(self, formula: Template, expansion: Expansion) -> str:
        """In arithmetic, a macro that comes to nothing is 0."""
        parts = (x if isinstance(x, str) else self._render((x,), expansion) or "0" for x in formula)
        result = logic.calculated(typed := "".join(parts), lambda x: self._read(x, expansion))
        if result is None and expansion.is_testing:
            raise ConditionError(f"{brief(typed.strip())} is no formula")
        return result or ""

    def _branch(self, macro: Macro, expansion: Expansion) -> str:
        """Only the branch that is taken runs."""
        was_testing, expansion.is_testing = expansion.is_testing, self._is_strict
        holds = self._holds(macro, expansion)
        expansion.is_testing = was_testing
        text = self._render(macro.branches[0 if holds else 1], expansion)
        if macro.name == "#if" and not _is_risus(macro):  # SillyTavern's keeps its white space.
            return text
        return textwrap.dedent(text.replace("\r\n", "\n")).strip()

    def _holds(self, macro: Macro, expansion: Expansion) -> bool:
        if macro.name == "#when":
            words = [self._render(argument, expansion).strip() for argument in macro.arguments]
            return logic.risu_when(words, lambda variable: self._read(variable, expansion))
        condition = condition_of(macro) if self._is_strict else value_of(macro)
        if isinstance(condition, Expression):
            return self._evaluated(condition, expansion)
        text = self._render(condition.text, expansion)
        is_true = logic.is_true_in_risu(text) if _is_risus(macro) else logic.is_truthy(text)
        return is_true != condition.is_inverted

    def _evaluated(self, condition: Expression, expansion: Expansion) -> bool:
        def value(name: str) -> Any:
            if macro := condition.quoted_macros.get(name):
                return self._render((macro,), expansion)
            if macro := condition.macros.get(name):
                return from_text(text) if (text := self._render((macro,), expansion)) else UNSET
            return self._variable(condition.variables.get(name, name), expansion)

        return bool(Evaluation(value, expansion.said).of(condition.tree))

    def _drawn(self, macro: Macro, arguments: list[str], owner: str) -> str:
        def once(draw: Callable[[], int]) -> int:
            if (owner, macro.number) not in self._draws:
                self._draws[owner, macro.number] = draw()
            return self._draws[owner, macro.number]

        place, choice = f"{owner}/{macro.number}", self._chance.choice
        if macro.name == "pick":
            return arguments[self._chance.fixed_choice(len(arguments), place)]
        if macro.name == "random":
            return arguments[once(lambda: choice(len(arguments), place))]
        formula = _DICE.fullmatch("::".join(arguments).replace(" ", ""))
        if formula is None:
            return ""
        dice, sides, bonus = int(formula[1] or 1), int(formula[2]), int(formula[3] or 0)
        if not (0 < dice <= MAX_DICE and sides):
            return ""
        total = once(lambda: sum(choice(sides, f"{place}/{n}") + 1 for n in range(dice)))
        return str(bonus + total)


def preview(text: str, scene: "Scene") -> Expansion:
    """A text outside any scan: first choices, and nothing if its macros cannot be run."""
    try:
        return Macros(scene, NoChance()).expand(text, owner="")
    except MacroError:
        return Expansion("", None)


def unconditional(text: str, scene: "Scene") -> str:
    """The part of a text that everyone may read: a preview, less every branch and variable."""
    try:
        return _Unconditional(scene, NoChance(), {}).expand(text, owner="").text
    except MacroError:
        return ""


class _Unconditional(Macros):
    def _branch(self, macro: Macro, expansion: Expansion) -> str:
        return ""

    def _or_default(self, macro: Macro, expansion: Expansion) -> str:
        return ""


def _is_risus(macro: Macro) -> bool:
    """Two programs have `#if`. RisuAI's tests a word or a macro in braces, never `.x`."""
    typed = str(macro.arguments[0][0]).strip()
    return macro.name == "#if" and (not typed or typed.isalnum()) and typed not in SCENE_MACROS


def _trimmed(stretches: list[str]) -> str:
    first, *middle, last = stretches
    return first.rstrip("\r\n") + "".join(s.strip("\r\n") for s in middle) + last.lstrip("\r\n")
