"""Running the macros of one scan."""

import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from wi_core.chance import Chance, NoChance
from wi_core.macros import logic
from wi_core.macros.syntax import SCENE_MACROS, SETTING_MACROS, if_condition, parse
from wi_core.macros.tree import Macro, MacroLimitError, Template
from wi_core.model.variables import as_text
from wi_core.scene import Scene

MAX_GROWTH = 1_000_000  # characters that macros may produce in one text
MAX_SCAN_GROWTH = 32_000_000  # and in all the texts of one scan
MAX_DICE = 100
_DICE = re.compile(r"(?:([0-9]{0,3})d)?([0-9]{1,9})([+-][0-9]{1,9})?", re.IGNORECASE)
_FIXED = {"comment": "", "noop": "", "newline": "\n"}
_DEFAULT_NAMES = {"user": "User", "char": "Assistant"}


@dataclass(slots=True)
class Expansion:
    """One text with its macros run, and what they did on the side."""

    owner: str
    outlets: Mapping[str, str] | None
    text: str = ""
    hidden_keys: list[str] = field(default_factory=list)
    assigned: dict[str, str] = field(default_factory=dict)
    growth: int = 0

    @property
    def feed(self) -> str:
        """The text as recursion sees it."""
        return "\n".join([self.text, *self.hidden_keys])


class Macros:
    """`variables` are the scene's, unless others are given. `assigned` is what was set since."""

    def __init__(
        self, scene: Scene, chance: Chance, variables: Mapping[str, Any] | None = None
    ) -> None:
        self.assigned: dict[str, str] = {}
        self._scene, self._chance = scene, chance
        self._variables = scene.variables if variables is None else variables
        self._draws: dict[tuple[str, int], int] = {}
        self._growth = 0

    def expand(self, text: str, owner: str, outlets: Mapping[str, str] | None = None) -> Expansion:
        """`owner` names the text, so that it draws the same however often a scan expands it."""
        expansion = Expansion(owner, outlets)
        expansion.text = self._render(parse(text), expansion)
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
        return _trimmed(list(map("".join, stretches)))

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
        if name in _FIXED:
            return _FIXED[name]
        arguments = [self._render(argument, expansion).strip() for argument in macro.arguments]
        if name in ("random", "pick", "roll"):
            return self._drawn(macro, arguments, expansion.owner)
        if name in SETTING_MACROS:
            return self._assign(name, arguments[0], "::".join(arguments[1:]), expansion)
        if name == "compare":
            variable, sign, other = arguments
            other = re.sub(r"""\A(["'])(.*)\1\Z""", r"\2", other)
            return str(logic.compared(self._read(variable, expansion), sign, other)).lower()
        return self._of_one_text(name, "::".join(arguments), expansion)

    def _of_one_text(self, name: str, text: str, expansion: Expansion) -> str:
        match name:
            case "outlet":
                return (expansion.outlets or {}).get(text, "")
            case "getvar":
                return self._read(text, expansion)
            case "?":
                return logic.calculated(text, lambda variable: self._read(variable, expansion))
            case "hidden_key":
                expansion.hidden_keys.append(text)
                return ""
        return text[::-1] if name == "reverse" else text

    def _read(self, variable: str, expansion: Expansion) -> str:
        scopes = (expansion.assigned, self.assigned, self._variables)
        for scope in scopes:
            if variable in scope:
                return as_text(scope[variable])
        value: Any = self._variables
        for name in variable.split("."):  # as in player.alive
            value = value.get(name) if isinstance(value, Mapping) else None
        return as_text(value)

    def _assign(self, name: str, variable: str, value: str, expansion: Expansion) -> str:
        is_step = name in ("incvar", "decvar")
        if name != "setvar":
            old = self._charge(self._read(variable, expansion), expansion)
            value = logic.added(
                old, "1" if is_step else value, -1 if name in ("subvar", "decvar") else 1
            )
        expansion.assigned[variable] = value
        return value if is_step else ""

    def _branch(self, macro: Macro, expansion: Expansion) -> str:
        """Only the branch that is taken runs."""
        then, otherwise = macro.branches
        text = self._render(then if self._holds(macro, expansion) else otherwise, expansion)
        return textwrap.dedent(text.replace("\r\n", "\n")).strip()

    def _holds(self, macro: Macro, expansion: Expansion) -> bool:
        if macro.name == "if":
            is_inverted, condition = if_condition(macro)
            return logic.is_truthy(self._render(condition, expansion)) != is_inverted
        words = [self._render(argument, expansion).strip() for argument in macro.arguments]
        if macro.name == "#if":
            return logic.is_true_in_risu(words[0])
        return logic.risu_when(words, lambda variable: self._read(variable, expansion))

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
        return str(
            bonus + once(lambda: sum(choice(sides, f"{place}/{n}") + 1 for n in range(dice)))
        )


def preview(text: str, scene: Scene) -> Expansion:
    """A text outside any scan: first choices, and as typed if it is past a limit."""
    try:
        return Macros(scene, NoChance()).expand(text, owner="")
    except MacroLimitError:
        return Expansion("", None, text)


def _trimmed(stretches: list[str]) -> str:
    if len(stretches) == 1:
        return stretches[0]
    first, *middle, last = stretches
    return first.rstrip("\r\n") + "".join(s.strip("\r\n") for s in middle) + last.lstrip("\r\n")
