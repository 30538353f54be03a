"""From what a vector search found to the entries that it stands for."""

from collections.abc import Iterable
from typing import NamedTuple

from wi_core.chat.history import History
from wi_core.index.catalog import Catalog


class Hit(NamedTuple):
    id: str
    text: str = ""  # that the store holds for it, if we were shown it


def ids_meant(catalog: Catalog, history: History, hits: Iterable[Hit]) -> list[str]:
    """A store may hold one vector for a whole note. A hit on it means its most fitting passage.

    The note's first passage has the same id, so only the stored text tells the two apart.
    """
    ids, topic = [], None
    for name, text in hits:
        entry = catalog.get(name)
        whole = entry.id if entry else name
        passages = [each for part in catalog.parts for each in part.wholes.get(whole, ())]
        if passages and not (entry and text.endswith(entry.content)):
            from wi_core.scan.scores import Topic  # Only a book of documents needs it.

            topic = topic or Topic(catalog, [history.query(catalog.settings)])
            name = max([*filter(None, [entry]), *passages], key=topic.wording).id
        ids.append(name)
    return ids
