"""A character card, made ready for a chat."""

import dataclasses
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from wi_core.errors import errors_naming
from wi_core.formats import PathLike
from wi_core.lorebook import Lorebook
from wi_core.model.macros.expand import preview
from wi_core.scene import AuthorsNote, Scene, note_of
from wi_core.text.strings import joined

_ORIGINAL = re.compile(r"\{\{\s*original\s*\}\}", re.IGNORECASE)
_START = re.compile(r"<START>", re.IGNORECASE)
# Providers want the user to speak first, so these stand in where the character does.
NEW_CHAT, NEW_EXAMPLE = "[The chat begins.]", "[An example of how you speak.]"


@dataclass(frozen=True, kw_only=True)
class Character:
    """A card's texts with their macros expanded, its `book`, and its `scene`.

    `system` has its system prompt, description, personality and scenario, and the user's persona.
    `examples` are OpenAI-style messages. `post_history` is also the scene's Author's Note, at
    depth 0, so it follows the history in any prompt that is made with that scene.
    """

    scene: Scene
    book: Lorebook
    system: str
    greetings: list[str]
    examples: list[dict[str, str]]
    post_history: str

    @classmethod
    def from_card(
        cls, path: PathLike, *, system: str = "", post_history: str = "", **scene: Any
    ) -> Self:
        """Reads a card in JSON, PNG or CHARX. Other keywords, such as `user`, go to its `Scene`.

        `system` and `post_history` are your own texts. The card's replace them, and may put them
        back with `{{original}}`.
        """
        from wi_core.formats.apps import card
        from wi_core.formats.files import read_data

        own = Scene.from_card(path, **scene)
        with errors_naming(path):
            texts = card.texts_of(data := read_data(Path(path)))
        has_book = card.recognises(data)
        book = Lorebook.load(path, scope="character") if has_book else Lorebook(scope="character")

        def expanded(text: str) -> str:
            return preview(re.sub(r"\r\n?", "\n", text), own).text.strip()

        instructions = _in_place_of(system, texts["system_prompt"])
        parts = instructions, own.description, own.personality, own.scenario, own.persona
        last_word = _in_place_of(post_history, texts["post_history_instructions"])
        return cls(
            scene=_with_last_word(own, last_word),
            book=book,
            system="\n\n".join(filter(None, map(expanded, parts))),
            greetings=list(map(expanded, texts["greetings"])),
            examples=[
                {"role": role, "content": text}
                for block in _START.split(expanded(texts["mes_example"]))
                for role, text in _exchanges(block, expanded("{{user}}"), expanded("{{char}}"))
            ],
            post_history=expanded(last_word),
        )

    def opening(self, greeting: int = 0) -> list[dict[str, str]]:
        """The history with which a chat starts: one of its greetings, if it has any."""
        said = [NEW_CHAT, self.greetings[greeting]] if self.greetings else []
        roles = ("user", "assistant")
        return [{"role": role, "content": text} for role, text in zip(roles, said, strict=False)]


def _in_place_of(original: str, cards: str) -> str:
    return _ORIGINAL.sub(lambda _: original, cards) if cards.strip() else original


def _with_last_word(scene: Scene, text: str) -> Scene:
    if not text.strip():
        return scene
    note = note_of(scene) or AuthorsNote("")
    note = dataclasses.replace(note, text=joined(note.text, text), depth=0)
    return dataclasses.replace(scene, authors_note=note)


def _exchanges(block: str, user: str, char: str) -> Iterator[tuple[str, str]]:
    """The roles take turns, from the user's to the character's."""
    speaker = rf"^ *({re.escape(user)}|{re.escape(char)}) *[:：]"
    opening, *rest = re.split(speaker, block, flags=re.MULTILINE)
    asked, answer = "", ""
    # A block with no speakers is the character's. Otherwise, what precedes them sets the scene.
    first = (user if rest else char, opening)
    for name, text in [first, *zip(rest[::2], rest[1::2], strict=True), (user, "")]:
        if name != char and answer:
            yield from [("user", asked or NEW_EXAMPLE), ("assistant", answer)]
            asked, answer = "", ""
        if name == char:
            answer = joined(answer, text.strip())
        else:
            asked = joined(asked, text.strip())
