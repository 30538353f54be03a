"""The gates that ask which other keys were said, once a primary key has matched."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from wi_core.errors import brief
from wi_core.index.gates import Gate
from wi_core.matching.keys import Key
from wi_core.model.enums import Reason, SelectiveLogic
from wi_core.model.text import listed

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
