"""Strategies for small books and chats in which everything collides."""

from hypothesis import strategies as st

DIALECTS = st.sampled_from(["standard", "sillytavern"])
WORDS = st.sampled_from(["ant", "bee", "cat", "dog", "elk"])
PROSE = st.lists(WORDS, max_size=4).map(" ".join)
ROWS = st.lists(
    st.fixed_dictionaries(
        {"keys": st.lists(WORDS, max_size=2), "content": PROSE},
        optional={
            "secondary_keys": st.lists(WORDS, max_size=2),
            "selective_logic": st.integers(0, 3),
            "group": st.sampled_from(["g", "h", "g, h", "h, i"]),
            "order": st.integers(1, 3),
            "probability": st.sampled_from([0, 50]),
            **dict.fromkeys(
                ["sticky", "cooldown", "delay", "delay_until_recursion"], st.integers(0, 3)
            ),
            **dict.fromkeys(
                [
                    "constant",
                    "ignore_budget",
                    "group_override",
                    "use_group_scoring",
                    "exclude_recursion",
                ],
                st.booleans(),
            ),
        },
    ),
    min_size=1,
    max_size=12,
)
