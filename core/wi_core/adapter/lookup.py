"""What a lookup tool answers."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from wi_core.adapter.options import Call, Options
from wi_core.adapter.turn import Scanned
from wi_core.engine import Engine, shelf_of
from wi_core.lorebook import Lorebook
from wi_core.prompt.answers import for_character
from wi_core.scan.facts import block_of
from wi_core.scene import Scene, overridden
from wi_core.text.strings import cut_to, joined

NOTHING = "Nothing is known about that."


@dataclass(frozen=True, kw_only=True)
class Lookup:
    """A function from a model's query to an answer of at most `k` entries and `max_tokens`.

    `scene` says who is asking, unless the chat says otherwise. `books` are a chat's own.
    """

    engine: Engine | Callable[[], Engine]
    scene: Scene | None = None
    books: Iterable[Lorebook] | Callable[[], Iterable[Lorebook]] = ()
    k: int = 3
    max_tokens: int = 1000

    def __post_init__(self) -> None:
        Options(engine=self.engine)
        if isinstance(self.books, Iterator):  # It could be read only once.
            object.__setattr__(self, "books", tuple(self.books))

    def __call__(self, query: str, chat: Scanned | Call | None = None) -> str:
        """`chat` is the turn in which the model asks or, failing that, the options of its call.

        Without the turn, entries that depend on the chat's length, words or variables are withheld.
        An answer in a chat names the character that it is for, so that no other is sent it.
        """
        from wi_core.scan.lookup import Asker, ModelInChat, ModelInTheDark, facts_beside, look_up

        engine = Options(engine=self.engine).current_engine()
        call = chat.call if isinstance(chat, Scanned) else chat or Call()
        own = shelf_of(self.books() if callable(self.books) else self.books)
        catalog = engine._catalog_with([*own, *call.books])
        if isinstance(chat, Scanned):
            turn = chat.result._outcome
            scene = overridden(self.scene, turn.situation.scene)
            char = turn.situation.scene.char
            asker: Asker = ModelInChat(catalog, query.strip(), scene, turn)
        else:
            scene = overridden(self.scene, call.scene)
            char = scene.char
            asker = ModelInTheDark(catalog, query.strip(), scene)
        hits = look_up(asker, self.k)
        is_personal = char or any(hit.entry.character_filter for hit in hits)
        sent = partial(for_character, char=char) if chat and is_personal else str
        count, answer = engine._catalog.count_tokens, ""
        lines = [catalog[h.id].as_sent(h.content) for h in facts_beside(asker, hits, self.k)]
        while lines and count(block_of(lines)) > self.max_tokens // 2:
            lines.pop()
        room = self.max_tokens - count(sent(facts := block_of(lines))) - bool(facts)
        # Part of the best entry is a better answer than the whole of a worse one.
        for text in (hit.content for hit in hits):
            longer = f"{answer}\n\n{text}" if answer else cut_to(text, room, count)
            if count(longer) <= room:
                answer = longer
        return sent(joined(answer, facts)) if answer or facts else NOTHING
