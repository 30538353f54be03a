"""All that one turn is given beside its books and its state, checked and looked up."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from wi_core.chat.calls import TRIGGERS, MessageCount, Origin
from wi_core.chat.history import History
from wi_core.errors import brief, expect, likely
from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.model.chance import Chance, Rng
from wi_core.scene import Scene


class Hit(NamedTuple):
    """An entry that a vector search found."""

    id: str
    text: str = ""  # that the store holds for it, if we were shown it
    is_one_passage: bool = False  # It cannot stand for a whole note.


Verdict = Callable[[CompiledEntry], str]  # what the vector search did for an entry that it missed


class Request(NamedTuple):
    history: History
    scene: Scene
    trigger: str = "normal"
    message_count: MessageCount = "auto"
    forced: tuple[CompiledEntry, ...] = ()
    similar: tuple[CompiledEntry, ...] = ()  # best first
    verdict: Verdict | None = None
    amending: tuple[CompiledEntry, ...] = ()  # a journal's facts whose entries are active
    why_withheld: Callable[[str], str] | None = None  # as a `Situation` has it
    warnings: tuple[str, ...] = ()
    rng: Rng | None = None
    chance: type[Chance] = Chance
    seed: int | None = None  # for a chat that has no state yet
    origin: Origin = "withheld"
    documents: tuple[str, ...] = ()
    retrieved: tuple[str, ...] = ()  # passages that can trigger entries
    window: int | None = None  # how many of the newest chat messages are sent, if not all
    is_chained: bool = False
    may_lag: bool = False  # An adapter stored the state, and it may have missed some turns.
    char_varies: bool = False  # Other characters may have taken the earlier turns.
    is_replayed: bool = False  # It is an earlier turn, played again to rebuild the state.


def request_of(
    catalog: Catalog,
    history: History,
    scene: Scene,
    trigger: str = "normal",
    force: Iterable[str] = (),
    hits: Iterable[Hit] = (),
    **more: Any,
) -> Request:
    expect(isinstance(trigger, str), "trigger to be a text, such as 'normal'", trigger)
    if force != ():
        more["forced"] = tuple([catalog[name] for name in names_in(force, "force")])
    warnings = () if trigger in TRIGGERS else unknown_trigger(catalog, trigger)
    if hits:
        found = {hit.id: _entry_meant(hit, catalog, history) for hit in hits}
        # A vector store may still hold entries that were deleted from the book.
        gone = (brief(name) for name, entry in found.items() if entry is None)
        warnings += tuple(f"similar entry {name} is in no book, and was ignored" for name in gone)
        entries = (entry for entry in found.values() if entry and not entry.fields.exact)
        more["similar"] = tuple(dict.fromkeys(entries))
    return Request(history, scene, trigger, warnings=warnings, **more)


def _entry_meant(hit: Hit, catalog: Catalog, history: History) -> CompiledEntry | None:
    """A store may hold one vector for a whole note. A hit on it means its most fitting passage.

    The note's first passage has the same id, so only the stored text tells the two apart.
    """
    entry = catalog.get(hit.id)
    if hit.is_one_passage or (entry and hit.text.endswith(entry.content)):
        return entry
    whole = entry.id if entry else hit.id
    if not (passages := [each for part in catalog.parts for each in part.wholes.get(whole, ())]):
        return entry
    from wi_core.scan.scores import Topic  # Only a book of documents needs it.

    topic = Topic(catalog, [history.query(catalog)])
    return max([*filter(None, [entry]), *passages], key=topic.wording)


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
