"""Strategies for small books and chats in which everything collides."""

import random

from hypothesis import strategies as st

_WORDS = ["ant", "bee", "cat", "dog", "elk"]
_FLAGS = ["constant", "ignore_budget", "group_override", "use_group_scoring", "exclude_recursion"]
_OPTIONAL = {
    "selective_logic": range(4),
    "group": ["g", "h", "g, h", "h, i"],
    "order": range(1, 4),
    "probability": [0, 50],
    **dict.fromkeys(["sticky", "cooldown", "delay", "delay_until_recursion"], range(4)),
    **dict.fromkeys(_FLAGS, (False, True)),
}


def _row(seed):
    """Hypothesis takes longer to draw each field than a test takes, so it draws only a seed."""
    rng = random.Random(seed)

    def words(most):
        return rng.choices(_WORDS, k=rng.randint(0, most))

    optional = {name: rng.choice(values) for name, values in _OPTIONAL.items()}
    optional["secondary_keys"] = words(2)
    share = rng.random()
    chosen = {name: value for name, value in optional.items() if rng.random() < share}
    return {"keys": words(2), "content": " ".join(words(4)), **chosen}


DIALECTS = st.sampled_from(["standard", "sillytavern"])
WORDS = st.sampled_from(_WORDS)
PROSE = st.lists(WORDS, max_size=4).map(" ".join)
ROWS = st.lists(st.integers(0, 2**32).map(_row), min_size=1, max_size=12)
