"""String enums that also accept the numbers and spellings found in files."""

from enum import StrEnum, auto
from functools import cache
from typing import Self

from wi_core.text.strings import squash


class Numbered(StrEnum):
    """Members are declared in the order of SillyTavern's numbers."""

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        spellings: dict[str, Self] = cls._spellings()
        text = str(value)
        return spellings.get(text) or spellings.get(squash(text).removesuffix(".0"))

    @classmethod
    @cache
    def _spellings(cls) -> dict[str, Self]:
        return {name: member for member in cls for name in (squash(member), str(member.number))}

    @classmethod
    def by_number(cls, value: object) -> object:
        """A short cut for what nearly every file has. Anything else is left as it is."""
        return cls._spellings().get(str(value), value) if type(value) is int else value

    @property
    def number(self) -> int:
        return list(type(self)).index(self)


class Position(Numbered):
    """Where in the prompt an entry goes. Also takes the numbers 0 to 7."""

    BEFORE = auto()
    AFTER = auto()
    AN_TOP = auto()
    AN_BOTTOM = auto()
    AT_DEPTH = auto()
    EM_TOP = auto()
    EM_BOTTOM = auto()
    OUTLET = auto()


class Role(Numbered):
    """Who speaks lore that is placed in the chat. Also takes the numbers 0 to 2."""

    SYSTEM = auto()
    USER = auto()
    ASSISTANT = auto()


class SelectiveLogic(Numbered):
    """What the secondary keys must do. Also takes the numbers 0 to 3."""

    AND_ANY = auto()
    NOT_ALL = auto()
    NOT_ANY = auto()
    AND_ALL = auto()


class Reason(StrEnum):
    """Why an entry is in the prompt (the first ten), or what stopped it."""

    KEY = auto()
    CONSTANT = auto()
    STICKY = auto()
    FORCED = auto()
    SIMILAR = auto()
    DECORATOR = auto()
    RECALLED = auto()
    RELATED = auto()
    LINGERING = auto()
    AMENDS = auto()

    DISABLED = auto()
    TRIGGER = auto()
    CHARACTER_FILTER = auto()
    DELAY = auto()
    COOLDOWN = auto()
    AWAITING_RECURSION = auto()
    EXCLUDED_FROM_RECURSION = auto()
    DONT_ACTIVATE = auto()
    NO_MATCH = auto()
    SECONDARY_KEYS = auto()
    CONDITION = auto()
    BELOW_FLOOR = auto()
    GROUP = auto()
    PROBABILITY = auto()
    BUDGET = auto()
    MACRO_LIMIT = auto()
    WITHHELD = auto()
