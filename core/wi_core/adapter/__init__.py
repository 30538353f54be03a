"""All that an adapter for a framework needs. docs/reference/adapters.md builds one.

An adapter converts messages and stores state. Every rule is on this side of the seam.
"""

from wi_core.adapter.keeper import Keeper, KeepsJournals
from wi_core.adapter.lookup import Lookup
from wi_core.adapter.options import Call, Options, PromptOptions
from wi_core.adapter.pages import InState, Pages
from wi_core.adapter.recent import Recent
from wi_core.adapter.records import Record, embeddable
from wi_core.adapter.search import retrieved
from wi_core.adapter.steps import Steps, Wait, arun, calling, run
from wi_core.adapter.turn import Host, Scanned, Turn, UnderWay
from wi_core.model.macros.syntax import OUTLET
from wi_core.prompt.messages import MessageFormat, Parts
from wi_core.prompt.placement import Placement
from wi_core.prompt.providers import Model, model_of, unwrapped

__all__ = [
    "OUTLET",
    "Call",
    "Host",
    "InState",
    "Keeper",
    "KeepsJournals",
    "Lookup",
    "MessageFormat",
    "Model",
    "Options",
    "Pages",
    "Parts",
    "Placement",
    "PromptOptions",
    "Recent",
    "Record",
    "Scanned",
    "Steps",
    "Turn",
    "UnderWay",
    "Wait",
    "arun",
    "calling",
    "embeddable",
    "model_of",
    "retrieved",
    "run",
    "unwrapped",
]
