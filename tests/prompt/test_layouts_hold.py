"""Seeded random chats with tools, trimming, retries and rewinds, under every layout."""

import itertools
import json
import random

import pytest

from helpers import engine_of, entry
from wi_core import Position, Role, Scene

WORDS = ["ant", "bee", "cat", "dog", "elk", "fox"]
CALL = {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}
RESULT = {"role": "tool", "content": "found", "tool_call_id": "1"}


def random_entry(rng, number):
    rules = [{}, {}, {"constant": True}, {"group": "g"}, {"sticky": 3}, {"probability": 50}]
    return entry(
        f"e{number}",
        rng.choice(WORDS),
        content=f"<_e{number}_>" + rng.choice(["", "", "", "{{roll:3}}"]),
        position=rng.choice([p for p in Position if p != "outlet"] + ["at_depth"] * 4),
        depth=rng.randint(0, 5),
        role=rng.choice(list(Role)),
        **rng.choice(rules),
    )


def disturb(rng, history):
    """Trims or rewinds, and says whether it did."""
    asked = [index for index, message in enumerate(history) if message["role"] == "user"]
    if len(asked) < 3 or (roll := rng.random()) > 0.2:
        return False
    del history[
        slice(rng.choice(asked[1:-1])) if roll < 0.1 else slice(rng.choice(asked[1:]), None)
    ]
    return True


def check_prompt(prompt, result, history):
    text = "\n".join(message["content"] or "" for message in prompt)
    assert all(activation.content in text for activation in result.activated)
    assert "Be brief." in text
    talk = [message for message in prompt if message["role"] != "system"]
    assert talk[-1]["role"] != "assistant"
    assert talk[0]["role"] == "user"
    for before, after in itertools.pairwise(talk):
        assert before["role"] != after["role"]
        assert ("tool_calls" in before) == (after["role"] == "tool")
    assert "<_" not in json.dumps(history)


def has_dropped_a_ruled_entry(before, result):
    """What a rule governs goes as soon as it is not active, or its text changes."""
    now = {(a.id, a.content) for a in (*result.activated, *result.lingering)}
    return any((a.id, a.content) not in now for a in (*before.activated, *before.lingering))


@pytest.mark.parametrize("layout", ["positions", "tail", "append"])
def test_active_lore_is_there_roles_alternate_and_append_only_grows(layout):
    extensions = 0
    for seed in range(60):
        rng, budget = random.Random(seed), random.Random(seed).choice([25, 200])
        engine = engine_of(*(random_entry(rng, n) for n in range(10)), layout=layout, budget=budget)
        examples = rng.choice([[], ["Q", {"role": "assistant", "content": "A"}]])
        options = {"system": "S", "examples": examples, "alternate": layout == "positions"}
        history, state, previous, last = [], None, [], None

        def send(state, engine=engine, history=history, options=options):
            scene = Scene(authors_note="Be brief.")
            is_first = [message["role"] for message in history].count("user") == 1
            count = 1 if is_first else "auto"  # A lone message would be taken for a new turn.
            result = engine.scan(history, state=state, scene=scene, message_count=count)
            check_prompt(prompt := result.compose(history, **options), result, history)
            return prompt, result

        for turn in range(14):
            has_changed = disturb(rng, history)
            history.append({"role": "user", "content": f"{rng.choice(WORDS)} {turn}"})
            prompt, result = send(state)
            assert send(result.state)[0] == prompt  # a retry
            if rng.random() < 0.3:
                history += [CALL, RESULT]
                assert send(result.state)[0] == [*prompt, CALL, RESULT]
            if layout == "append":
                assert result.tokens <= 3 * budget
                for kept in result.lingering:
                    rules = kept.entry.group, kept.entry.sticky, kept.entry.probability < 100
                    assert not any([*rules, "roll" in kept.entry.content])
                if (
                    last
                    and not (has_changed or has_dropped_a_ruled_entry(last, result))
                    and budget > 25
                ):
                    assert prompt[: len(previous)] == previous
                    extensions += 1
            history.append({"role": "assistant", "content": f"{rng.choice(WORDS)} reply {turn}"})
            state, previous, last = json.loads(json.dumps(result.state)), prompt, result
            assert "<_" not in json.dumps(state)
    assert extensions > 60 or layout != "append"
