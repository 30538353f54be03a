"""Finding an entry again after its book has changed.

An entry with no uid and no title of its own takes its place in the list as its id. Once another
is inserted ahead of it, that id names a stranger. So a chat's state keeps a few checksums beside
each id, and a timer goes to the entry that they fit.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from wi_core.index.compiled import CompiledEntry
from wi_core.text.strings import fingerprint

# Checksums of the entry's name and of its text, and how many entries of its book had that name.
Identity = Sequence[int]


class Identities:
    def __init__(self, entries: Iterable[CompiledEntry]) -> None:
        self._by_name: dict[int, list[CompiledEntry]] = defaultdict(list)
        self._by_text: dict[int, list[CompiledEntry]] = defaultdict(list)
        self._checksums: dict[CompiledEntry, tuple[int, int]] = {}
        for entry in entries:
            name, text = self._checksums[entry] = _checksums(entry)
            self._by_name[name].append(entry)
            self._by_text[text].append(entry)

    def of(self, entry: CompiledEntry) -> list[int]:
        """Empty for an entry of other books."""
        if entry not in self._checksums:
            return []
        name, text = self._checksums[entry]
        return [name, text, len(self._by_name[name])]

    def find(self, entry_id: str, identity: Identity) -> CompiledEntry | None:
        """The entry as it was, or else with its text edited, or else with its name edited."""
        name, text, count = identity
        namesakes, same_text = self._by_name.get(name, []), self._by_text.get(text, [])
        if count == 1 == len(namesakes):  # as on nearly every turn
            return namesakes[0]
        unchanged = [entry for entry in namesakes if self._checksums[entry][1] == text]
        # If a namesake has come or gone, the name alone cannot tell an edit from a deletion.
        edited = namesakes if len(namesakes) == count else []
        for entries in (unchanged, edited):
            at_its_id = [entry for entry in entries if entry.id == entry_id]
            if at_its_id or len(entries) == 1:
                return (at_its_id or entries)[0]
        return next((entry for entry in same_text if entry.id == entry_id), None)


def _checksums(entry: CompiledEntry) -> tuple[int, int]:
    """Its name is its title or, if it has none, its keys of both kinds."""
    written = entry.written
    book = entry.id.removesuffix(str(written.uid))
    name = written.comment or "\n".join([*written.keys, *written.secondary_keys])
    return fingerprint(book + name), fingerprint(book + written.content)
