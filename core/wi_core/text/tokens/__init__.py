"""Exact o200k_base token counts, from a vocabulary that ships in the package."""

import base64
import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import tiktoken

# tiktoken defines this pattern only inside the function that downloads the vocabulary.
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_LEAD, _SUFFIX = r"[^\r\n\p{L}\p{N}]?", r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
PATTERN = (
    rf"{_LEAD}{_UPPER}*{_LOWER}+{_SUFFIX}|{_LEAD}{_UPPER}+{_LOWER}*{_SUFFIX}|\p{{N}}{{1,3}}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# tiktoken panics on a run of a million spaces, so a longer run than this is counted in parts.
_LONGEST_RUN = 2**17
_SPACES = re.compile(rf"\s{{2,{_LONGEST_RUN}}}")


def vocabulary() -> bytes:
    import gzip
    from importlib import resources

    return gzip.decompress((resources.files(__name__) / "o200k_base.tiktoken.gz").read_bytes())


@cache
def _encoding() -> "tiktoken.Encoding":
    import tiktoken

    lines = (line.split() for line in vocabulary().splitlines())
    ranks = {base64.b64decode(token): int(rank) for token, rank in lines}
    return tiktoken.Encoding(
        "o200k_base", pat_str=PATTERN, mergeable_ranks=ranks, special_tokens={}
    )


def count_o200k(text: str) -> int:
    encode = _encoding().encode_ordinary
    if len(text) <= _LONGEST_RUN:
        return len(encode(text))
    cuts = [run.end() for run in _SPACES.finditer(text) if len(run[0]) == _LONGEST_RUN]
    return sum(len(encode(text[a:b])) for a, b in zip([0, *cuts], [*cuts, None], strict=True))
