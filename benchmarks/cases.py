"""Running a case, in the format of the conformance file, through us or through SillyTavern."""

import json
import random
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wi_core import Engine, Lorebook, Message, ScanResult, Scene, Settings

SHARED = Path(__file__).resolve().parents[2] / "shared"
PEER = SHARED / "peer" / "sillytavern"
SLOTS = ("before", "after", "an_top", "an_bottom", "em_top", "em_bottom")
Case = dict[str, Any]


class FixedRoll:
    def __init__(self, roll: float) -> None:
        self._roll = roll

    def random(self) -> float:
        return self._roll


def engine_for(case: Case, dialect: str, count_tokens: Any = len, **options: str) -> Engine:
    books = [Lorebook.from_dict(b["file"], name=b["name"], scope=b["scope"]) for b in case["books"]]
    settings = Settings(dialect=dialect, **case["settings"], **options)
    return Engine(books, settings=settings, count_tokens=count_tokens)


def calls(case: Case) -> Iterator[tuple[list[Message], dict[str, Any]]]:
    """The messages and the options of each turn's scan."""
    scene = Scene(**case["scene"])
    chat = [
        Message(m["text"], "user" if m["name"] == scene.user else "assistant", m["name"])
        for m in case["chat"]
    ]
    for turn in case["turns"]:
        options = {name: turn[name] for name in ("trigger", "force") if name in turn}
        options |= {"scene": scene, "rng": FixedRoll(turn["roll"]), "message_count": turn["length"]}
        yield chat[: turn["length"]], options


def play(case: Case, engine: Engine) -> Iterator[ScanResult]:
    state: dict[str, Any] = {}
    for messages, options in calls(case):
        result = engine.scan(messages, state=state, **options)
        state = json.loads(json.dumps(result.state))
        yield result


def outcome(result: ScanResult) -> dict[str, Any]:
    found = {
        "activated": [activation.id for activation in result.activated],
        "at_depth": [list(block) for block in result.at_depth],
        "outlets": result.outlets,
        **{slot: result.text(slot) for slot in SLOTS},
    }
    return {name: value for name, value in found.items() if value or name == "activated"}


def has_peer() -> bool:
    return PEER.exists() and bool(shutil.which("node") and shutil.which("npm"))


def peer_turns(case: Case) -> list[dict[str, Any]]:
    """SillyTavern's result and milliseconds for each turn."""
    done = subprocess.run(
        [PEER], input=json.dumps(case) + "\n", capture_output=True, encoding="utf-8", check=True
    )
    return list(json.loads(done.stdout)["turns"])


def case_from_keys(path: Path, *, turns: int, filler: str = "") -> Case:
    """A chat about a SillyTavern world file, each message naming three of its plain keys."""
    rng, book = random.Random(0), Lorebook.load(path)
    keys = [key for entry in book for key in entry.keys if key[0] != "/"] or ["nothing"]
    texts = [f"{filler} {', '.join(rng.choices(keys, k=3))}." for _ in range(2 * turns)]
    return {
        "id": path.stem,
        "books": [{"name": "world", "scope": "global", "file": json.loads(path.read_bytes())}],
        "settings": {"scan_depth": 2, "max_context": 48_000},
        "scene": {"user": "Ada", "char": "Mira"},
        "chat": [{"name": ("Ada", "Mira")[i % 2], "text": text} for i, text in enumerate(texts)],
        "turns": [{"length": 2 * turn + 1, "roll": rng.random()} for turn in range(turns)],
    }


def without_repeated_uids(case: Case) -> Case:
    """In SillyTavern, entries with one uid hide each other. We keep both."""
    rows = case["books"][0]["file"]["entries"]
    uids = [row["uid"] for row in rows.values()]
    for slot in [slot for slot, row in rows.items() if uids.count(row["uid"]) > 1]:
        del rows[slot]
    return case
