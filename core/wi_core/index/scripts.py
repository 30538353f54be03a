"""What makes an entry scripted. Such an entry is never guessed, so that it stays predictable."""

from wi_core.index.compiled import CompiledEntry
from wi_core.index.gates import Replies
from wi_core.macros.syntax import sets_a_variable


def script_of(entry: CompiledEntry) -> str | None:
    fields = entry.fields
    has_timer = fields.sticky or fields.cooldown or fields.delay
    scripts = {
        "exact: true": fields.exact,
        "a timer": has_timer or any(isinstance(gate, Replies) for gate in entry.gates),
        "a probability": entry.probability < 100,
        "a group": entry.groups,
        "delay_until_recursion": fields.delay_until_recursion,
        "its own scan depth": entry.scan_depth is not None,
        "a setvar": entry.has_macros and sets_a_variable(entry.content),
    }
    return next(filter(scripts.get, scripts), None)
