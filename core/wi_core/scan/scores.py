"""How much a conversation is about an entry. docs/relevance.md gives the formula."""

from collections.abc import Sequence

from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.scan.search import Source

MENTION_FADES = 0.9  # with each message
WORDING_FADES = 0.6
WORDING_MESSAGES = 6  # after which little is left of it
WORDING_WEIGHT = 3
HOP = 0.25
LEAST_FOR_A_HIT = 0.25
FIRST_KEY = 0.25  # It is the entry's name, while its other keys are often mere associations.
TOPICS = 10  # keys past the scan depth, after which no older message is recalled from
NEAREST = 10  # entries that wording alone may bring
FEWEST_WORDS = 2  # that an entry has to share, if nothing else speaks for it


def mention(age: int) -> float:
    return MENTION_FADES**age


def vector_hit(rank: int) -> float:
    """Stores score on scales of their own, so only the rank is used. It only breaks ties, since
    a model that is poor at the book's subject must not displace the other guesses."""
    return 0.001 / (rank + 1)


class Topic:
    """The wording of the last few messages, newest first."""

    def __init__(self, catalog: Catalog, messages: Sequence[Source]) -> None:
        self.texts = [message.text() for message in messages[:WORDING_MESSAGES]]
        weighted = [(text, WORDING_FADES**age) for age, text in enumerate(self.texts)]
        self.query = catalog.wording.query(reversed(weighted))

    def score(self, entry: CompiledEntry) -> float:
        return WORDING_WEIGHT * self.query.overlap(entry)[0]

    def is_related(self, entry: CompiledEntry) -> bool:
        return self.query.overlap(entry)[1] >= FEWEST_WORDS

    def nearest(self) -> list[CompiledEntry]:
        return self.query.nearest(effort=800, most=NEAREST)
