"""What the caller gives a scan beside the chat, checked and looked up."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from wi_core.chance import Chance, Rng
from wi_core.errors import brief, expect, likely
from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.scene import Scene, scene_or_empty

TRIGGERS = ("normal", "continue", "impersonate", "swipe", "regenerate", "quiet")


class Cues(NamedTuple):
    scene: Scene
    forced: tuple[CompiledEntry, ...] = ()
    similar: tuple[CompiledEntry, ...] = ()  # best first
    rng: Rng | None = None
    warnings: tuple[str, ...] = ()
    chance: type[Chance] = Chance


def cues_of(
    catalog: Catalog,
    trigger: str,
    scene: Scene | None,
    force: Iterable[str],
    similar: Iterable[str],
    rng: Rng | None,
) -> Cues:
    expect(rng is None or hasattr(rng, "random"), "rng to be like random.Random(1)", rng)
    forced = tuple([catalog[name] for name in names_in(force, "force")]) if force != () else ()
    warnings = () if trigger in TRIGGERS else unknown_trigger(catalog, trigger)
    if not similar:
        return Cues(scene_or_empty(scene), forced, (), rng, warnings)
    found = {name: catalog.get(name) for name in names_in(similar, "similar")}
    # A vector store may still hold entries that were deleted from the book.
    gone = (name for name, entry in found.items() if entry is None)
    warnings += tuple(
        f"similar entry {brief(name)} is in no book, and was ignored" for name in gone
    )
    hits = tuple(dict.fromkeys(filter(None, found.values())))
    return Cues(scene_or_empty(scene), forced, hits, rng, warnings)


def unknown_trigger(catalog: Catalog, trigger: str) -> tuple[str, ...]:
    if trigger in TRIGGERS or trigger in catalog.triggers:
        return ()
    guess = likely(trigger, [*TRIGGERS, *catalog.triggers])
    hint = f"; did you mean {guess!r}?" if guess else ""
    return (f"the trigger {brief(trigger)} is not a standard one, and no entry lists it{hint}",)


def names_in(given: Iterable[str], option: str) -> list[str]:
    names: list[Any] = (
        [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    )
    for name in names:
        expect(
            isinstance(name, str | int), f"{option} to list ids or titles, as in ['Dragon']", name
        )
    return names
