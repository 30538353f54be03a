"""A scripted chat of 12 turns, with timers, a group and recursion, and the lore of each turn."""

import re

from helpers import engine_of, entry

ENTRIES = [
    entry("inn", "inn", content="<_inn_> Its sign shows a dragon."),
    entry("dragon", "dragon", sticky=2, cooldown=4, position="at_depth", depth=1),
    entry("plague", "plague", delay=6, position="after"),
    entry("bell", "bell", cooldown=2, position="an_top"),
    entry("sun", "weather", group="sky", sticky=4, group_weight=0),
    entry("rain", "weather", group="sky", sticky=4),
    entry("storm", "thunder", group="sky", group_override=True),
]
ENGINE = engine_of(*ENTRIES, seed=1)

# The user's message, and the lore that it must get. Turn t is message 2t - 1.
TURNS = [
    ("Is there an inn? Any plague?", {"inn", "dragon"}),
    ("How is the weather?", {"dragon", "rain"}),
    ("A dragon, and thunder!", {"rain"}),
    ("The dragon has the plague.", {"rain", "plague"}),
    ("The dragon fears thunder.", {"dragon", "storm"}),
    ("Ring the bell.", {"dragon", "bell"}),
    ("Ring the bell.", set()),
    ("Ring the bell.", {"bell"}),
    ("Back to the inn.", {"inn", "dragon"}),
    ("What weather!", {"dragon", "rain"}),
    ("The inn again.", {"inn", "rain"}),
    ("Good night.", {"rain"}),
]
LORE = [lore for _, lore in TURNS]


def lore_in(prompt):
    return set(re.findall(r"<_(\w+)_>", prompt))
