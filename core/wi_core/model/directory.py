"""The names of entries: giving each a uid of its own, and finding one by its id or its title."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from wi_core.errors import UnknownEntryError, brief, expect, likely
from wi_core.model.values import as_uid


def assign_uids(wanted: Sequence[int | str | None], titles: Sequence[str]) -> list[int | str]:
    """Each entry's uid: the one it asks for, else its title if that is unique, else its index."""
    first_to_ask = {uid: index for index, uid in reversed(list(enumerate(wanted)))}
    taken = {uid for uid in wanted if uid is not None}
    title_counts = Counter(titles)
    uids: list[int | str] = []
    for index, (uid, title) in enumerate(zip(wanted, titles, strict=True)):
        if uid is None or first_to_ask[uid] != index:
            by_title = [as_uid(title)] if title and title_counts[title] == 1 else []
            spare = (f"{index}-{number}" for number in itertools.count(2))
            uid = next(u for u in itertools.chain(by_title, [index], spare) if u not in taken)
            taken.add(uid)
        uids.append(uid)
    return uids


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
        numbered = [known for known in self._ids if f"#{known.rpartition('.')[2]}" == name]
        like = numbered[:3] or resembling(str(name), [*self._titles, *self._ids])
        guesses = " or ".join(map(brief, like))  # Views show the id "book.3" as "#3".
        hint = f"; did you mean {guesses}?" if guesses else ""
        raise UnknownEntryError(f"no entry has the id or title {brief(name)}{hint}")


def resembling(typed: str, names: list[str]) -> list[str]:
    """People misspell a title, or type only its start or one of its words, in any case."""
    typed, by_folded = typed.strip().casefold()[:70], {n.casefold(): n for n in reversed(names)}
    if whole := likely(typed, by_folded):
        return [by_folded[whole]]
    if not (found := [name for name in by_folded if typed and typed in name]):
        words = {w: name for name in by_folded for w in (name[: len(typed)], *name.split())}
        found = [words[word]] if (word := likely(typed, words)) else []
    plain = [name for name in found if "." not in name] or found  # An id may repeat its title.
    return [by_folded[name] for name in sorted(plain, key=len)[:3]]
