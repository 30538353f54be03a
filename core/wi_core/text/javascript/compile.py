"""From a pattern's source to a `regex` object, in bounded memory."""

from functools import lru_cache

import regex

from wi_core.text.javascript import parser
from wi_core.text.javascript.translate import translate


def compile_pattern(source: str, flags: str) -> regex.Pattern[str]:
    pattern = _Forgettable(translate(parser.parse(source, flags)))
    return regex.compile(pattern, regex.V0, cache_pattern=False)


compile_bulky = lru_cache(maxsize=32)(compile_pattern)


class _Forgettable(str):
    """`regex` notes the text of every pattern, cached or not. All of these share one such note."""

    __slots__ = ()

    def __hash__(self) -> int:
        return 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Forgettable)
