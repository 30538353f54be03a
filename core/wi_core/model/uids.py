"""Giving every entry of a book a uid of its own."""

import itertools
from collections import Counter
from collections.abc import Sequence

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
