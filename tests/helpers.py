import os
from pathlib import Path

import pytest

from cases import SHARED
from wi_core import Engine, Entry, Lorebook, Message, Position, Scene, Settings

ROOT = Path(__file__).resolve().parents[1]
SALTMERE = ROOT / "examples" / "saltmere.yaml"
CHINESE = ROOT / "examples" / "sleeping-dragon.zh.yaml"
# The collector may close an earlier test's SQLite connection during any test.
never_warns = pytest.mark.filterwarnings(
    "error", "ignore::ResourceWarning", "ignore:Exception in thread .*_connection_worker_thread"
)


def needs(available, reason):
    """Skips the test, except in CI, where everything has to be there."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def needs_shared(available=True):
    if not SHARED.exists():
        pytest.skip("the real lorebooks and SillyTavern, in ../shared, are not here")
    needs(available, "SillyTavern needs node and npm")


def entry(title, *keys, **fields):
    return Entry(**{"comment": title, "keys": keys, "content": f"<_{title}_>", **fields})


def engine_of(*entries, **settings):
    """Tokens are characters here."""
    return Engine(Lorebook(entries=entries), settings=Settings(**settings), count_tokens=len)


def fired(result):
    return [activation.entry.comment for activation in result.activated]


def chat(*texts):
    """The user speaks first, and then they take turns."""
    return [Message(text, ("user", "assistant")[i % 2]) for i, text in enumerate(texts)]


def talk(engine, *texts, **options):
    """The results of a chat in which only the user's words are given."""
    results, state = [], None
    for text in texts:
        results.append(engine.scan(text, state=state, **options))
        state = results[-1].state
    return results


EVERYWHERE = engine_of(
    *(
        entry(place, "x", content=place, position=place, depth=1, outlet_name="o")
        for place in Position
    )
)


def hostile_views(attack):
    fields = {"comment": attack, "content": f"{attack} x", "group": attack, attack: 1}
    rows = [
        {"keys": [attack], "position": "outlet", "outlet_name": attack, **fields},
        {"keys": ["x", f"{attack}，"], "uid": attack, "content": "{{" + attack + "}}"},
        {"keys": [attack], "secondary_keys": [f"{attack}!"], "comment": f"{attack}!"},
    ]
    engine = Engine(Lorebook.from_dict({"entries": rows}, name=attack))
    result = engine.scan(attack, scene=Scene(user=attack), similar=[f"?{attack}"])
    shown = [engine.books[0], engine.books[0][attack], result, engine.replay([attack])]
    return [*shown, engine.graph(), engine.check(), engine.scan("").diff(result)]
