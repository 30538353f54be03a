"""What is fixed for the length of one scan."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from wi_core.chance import Chance, NoChance, Rng
from wi_core.errors import brief
from wi_core.macros.expand import Macros
from wi_core.scan.catalog import Catalog
from wi_core.scan.chat import Chat
from wi_core.scan.clock import Clock, MessageCount, read_clock
from wi_core.scan.state import read_state
from wi_core.scan.timers import Timers
from wi_core.scene import Scene

REST = 10  # messages for which a regex key rests after it has timed out
_empty_scene = cache(Scene)


@dataclass(slots=True)
class Turn:
    catalog: Catalog
    scene: Scene
    trigger: str
    clock: Clock
    seed: int
    timers: Timers
    resting: dict[str, int]
    forced: set[int]
    similar: list[int]
    chance: Chance
    macros: Macros
    warnings: list[str]


def begin_turn(
    catalog: Catalog,
    chat: Chat,
    *,
    state: Mapping[str, Any] | None = None,
    scene: Scene | None = None,
    trigger: str = "normal",
    force: Iterable[str] = (),
    similar: Iterable[str] = (),
    message_count: MessageCount = None,
    rng: Rng | None = None,
) -> Turn:
    if scene is not None and not isinstance(scene, Scene):
        raise TypeError(f"scene must be a Scene, not {brief(scene)}")
    scene = scene or _empty_scene()
    before = read_state(state)
    clock = read_clock(chat, before, message_count, trigger)
    seed = catalog.settings.seed
    if seed is None:
        seed = before["seed"] if before else int.from_bytes(os.urandom(6))  # exact in any JSON
    chance = Chance(seed, clock.n, rng) if catalog.settings.randomness else NoChance()
    rests = before["resting"] if before else {}
    warnings = list(catalog.warnings)
    return Turn(
        catalog=catalog,
        scene=scene,
        trigger=trigger,
        clock=clock,
        seed=seed,
        timers=Timers(catalog, before["timers"] if before else {}, clock.n),
        resting={key: since for key, since in rests.items() if since <= clock.n <= since + REST},
        forced={catalog.directory[name] for name in _names(force)},
        similar=_similar_ranks(catalog, similar, warnings) if similar else [],
        chance=chance,
        macros=Macros(scene, chance),
        warnings=warnings,
    )


def _names(names: Iterable[str]) -> Iterable[str]:
    return [names] if isinstance(names, str) else names


def _similar_ranks(catalog: Catalog, similar: Iterable[str], warnings: list[str]) -> list[int]:
    """A vector store may still hold entries that were deleted from the book."""
    found = {name: catalog.directory.get(name) for name in _names(similar)}
    unknown = (name for name, rank in found.items() if rank is None)
    warnings += [f"similar entry {brief(name)} is in no book, and was ignored" for name in unknown]
    return list(dict.fromkeys(rank for rank in found.values() if rank is not None))
