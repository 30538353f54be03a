"""Long chats that are edited, regenerated, rewound, trimmed and restarted, against a plain model.

The model knows the whole chat, in which every message has a number of its own. A fact is in force
if all the messages of its batch are still there, and no later batch has its title.
"""

import itertools
import json
import random
import re

import pytest
from langchain_core.stores import InMemoryByteStore

import wi_core.adapter.pages
from apps import ADAPTERS
from learners import Learner, LlamaIndexLearner, Scribe, facts_in
from wi_core import Engine, Settings
from wi_core.adapter import Recent

TITLES = ("door", "gate", "lamp")


class Witness(Scribe):
    def __init__(self):
        super().__init__()
        self.batches = []

    def answer(self, prompt):
        answer = super().answer(prompt)
        read = self.text.partition("\nMessages:\n")[2]
        self.batches.append((re.findall(r"#\d+", read), dict(re.findall(r"SET (\w+)=(\w+)", read))))
        return answer


def in_force(batches, chat):
    places = {message["content"].split()[0]: place for place, message in enumerate(chat)}
    standing = [(names, facts) for names, facts in batches if places.keys() >= set(names)]
    standing.sort(key=lambda batch: places[batch[0][-1]])
    return {title: value for _, facts in standing for title, value in facts.items()}


def restart(app, monkeypatch):
    """A new adapter in a new process, with only what an application stores."""
    monkeypatch.setattr(wi_core.adapter.pages, "_lists", Recent(8))
    saver = getattr(getattr(app, "agent", None), "checkpointer", None)
    holder = next((name for name in ("lore", "chat") if hasattr(app, name)), None)
    stored, state = getattr(app, "stored", None), holder and json.dumps(getattr(app, holder).state)
    app.build()
    app.stored = stored
    if saver:
        app.agent.checkpointer = saver
    if holder:
        getattr(app, holder).state = json.loads(state)


@pytest.mark.parametrize(
    ("name", "seed", "turns"),
    [
        *(("Prompt.invoke", seed, 250) for seed in range(4)),
        ("Agent.invoke", 4, 70),
        ("NodeRetriever.invoke", 5, 150),
        ("ChatEngine.chat", 6, 40),
        ("FunctionAgent.run", 7, 40),
    ],
)
def test_the_facts_in_force_are_those_of_a_plain_model(name, seed, turns, monkeypatch):
    rng, numbers, witness = random.Random(seed), itertools.count(), Witness()
    engine = Engine([], settings=Settings(layout=("positions", "tail", "append")[seed % 3]))
    options = {"learn": (Learner, LlamaIndexLearner)[seed % 2](log=witness)}
    options |= {"store": InMemoryByteStore()} if name.startswith("Prompt") else {}
    options |= {"cache_mark": False} if name.startswith("Prompt") else {}
    app, chat, window, sizes = ADAPTERS[name](engine, **options), [], 10**6, set()

    def message(role):
        number = next(numbers)
        change = f" SET {rng.choice(TITLES)}=v{number}" * (rng.random() < 0.3)
        return {"role": role, "content": f"#{number} The door, gate and lamp?{change}"}

    for _ in range(turns):
        step, trigger, question = rng.random(), "normal", message("user")
        if step < 0.1 and chat:
            trigger, question, chat = "regenerate", chat[-2], chat[:-2]
        elif step < 0.16 and chat[4:]:
            del chat[-2 * rng.randint(1, min(12, len(chat) // 2 - 1)) :]
        elif step < 0.24 and chat[8:]:
            place = rng.randrange(max(0, len(chat) - window + 2), len(chat) - 2)
            chat[place] = message(chat[place]["role"])
        elif step < 0.3:
            window = rng.choice([6, 20, 10**6])
        elif step < 0.36:
            restart(app, monkeypatch)
        calls = len(witness.batches)
        sent = facts_in(app.say(chat[-window:], question["content"], trigger))
        assert sent == in_force(witness.batches, [*chat, question])
        assert len(witness.batches) <= calls + 1
        chat += [question, message("assistant")]
        sizes.add(len(sent))
    assert len(TITLES) in sizes
