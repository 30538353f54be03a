"""How much an entry's own rules decide: nothing, for a plain constant, or too much to guess it."""

from wi_core.index.compiled import CompiledEntry
from wi_core.index.gates import Characters, Replies
from wi_core.macros.syntax import SETTING_MACROS, VARYING_MACROS, uses_any
from wi_core.model.enums import Position

_AT_THE_TOP = (Position.BEFORE, Position.AFTER, Position.EM_TOP, Position.EM_BOTTOM)


def is_plain_constant(entry: CompiledEntry) -> bool:
    """Whether it is the same, and in the same place, on every turn with one character."""
    is_gated = not all(isinstance(gate, Characters) for gate in entry.gates)
    is_conditional = is_gated or entry.when or entry.fields.delay_until_recursion
    is_by_chance = entry.groups or entry.probability < 100
    varies = entry.has_macros and uses_any(VARYING_MACROS, entry.content)
    is_on_top = entry.always_on and entry.fields.position in _AT_THE_TOP
    return bool(is_on_top) and not (is_conditional or is_by_chance or varies)


def script_of(entry: CompiledEntry) -> str | None:
    """What makes it scripted, if anything. Such an entry is never guessed."""
    fields = entry.fields
    has_timer = fields.sticky or fields.cooldown or fields.delay
    scripts = {
        "exact: true": fields.exact,
        "a timer": has_timer or any(isinstance(gate, Replies) for gate in entry.gates),
        "a probability": entry.probability < 100,
        "a group": entry.groups,
        "delay_until_recursion": fields.delay_until_recursion,
        "its own scan depth": entry.scan_depth is not None,
        "a setvar": entry.has_macros and uses_any(SETTING_MACROS, entry.content),
    }
    return next(filter(scripts.get, scripts), None)
