"""All that an adapter for a framework needs. docs/adapters.md builds one.

An adapter converts messages and stores state. Every rule is on this side of the seam.
"""

from wi_core.adapter.lookup import Lookup
from wi_core.adapter.options import Call, Options, PromptOptions
from wi_core.adapter.recent import Recent
from wi_core.adapter.records import Record, embeddable
from wi_core.adapter.turn import Scanned, Turn
from wi_core.model.macros.syntax import OUTLET
from wi_core.prompt.messages import MessageFormat
from wi_core.prompt.placement import Placement
from wi_core.prompt.providers import Model, model_of

__all__ = [
    "OUTLET",
    "Call",
    "Lookup",
    "MessageFormat",
    "Model",
    "Options",
    "Placement",
    "PromptOptions",
    "Recent",
    "Record",
    "Scanned",
    "Turn",
    "embeddable",
    "model_of",
]
