"""Finding an entry by its id or by its title."""

from collections import defaultdict
from collections.abc import Iterable

from wi_core.errors import UnknownEntryError, brief, expect, likely


class Directory:
    """Maps the names of entries to their places in a list."""

    def __init__(self, ids_and_titles: Iterable[tuple[str, str]]) -> None:
        self._ids: dict[str, int] = {}
        self._titles: dict[str, list[int]] = defaultdict(list)
        for place, (entry_id, title) in enumerate(ids_and_titles):
            self._ids[entry_id] = place
            if title:
                self._titles[title].append(place)

    def get(self, name: str) -> int | None:
        expect(isinstance(name, str | int), "an entry's id or title", name)
        if name in self._ids:
            return self._ids[name]
        places = self._titles.get(name, ())
        return places[0] if len(places) == 1 else None

    def __getitem__(self, name: str) -> int:
        place = self.get(name)
        if place is not None:
            return place
        if name in self._titles:
            all_ids = list(self._ids)
            ids = ", ".join(brief(all_ids[place]) for place in self._titles[name][:5])
            raise UnknownEntryError(f"several entries are titled {brief(name)}; use an id: {ids}")
        guess = likely(str(name), [*self._ids, *self._titles])
        hint = f"; did you mean {brief(guess)}?" if guess else ""
        raise UnknownEntryError(f"no entry has the id or title {brief(name)}{hint}")
