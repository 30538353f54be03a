"""What a mistyped word may have been meant as."""

from string import ascii_lowercase

from wi_core.text.tokens import count_o200k

_SHORTEST, _LONGEST = 5, 24  # letters. A shorter word is one edit away from too many others.


def other_readings(word: str) -> list[str]:
    """None for a common word, or a small book would read "plant" as its own word "plank".

    The tokenizer's vocabulary serves as the dictionary: a common word is one token.
    """
    is_short_plural = len(word) == _SHORTEST - 1 and word.endswith("s")  # as in "gpus"
    if not (word.isascii() and word.isalpha()):
        return []
    if not (is_short_plural or _SHORTEST <= len(word) <= _LONGEST):
        return []
    if any(count_o200k(f" {form}") == 1 for form in (word, word.capitalize())):
        return []
    return [word[:-1]] if is_short_plural else _one_edit_from(word)


def _one_edit_from(word: str) -> list[str]:
    """With two letters swapped, or one added, dropped or changed. The first is seldom wrong."""
    cuts = [(word[:place], word[place:]) for place in range(1, len(word) + 1)]
    return [
        *(head + tail[1] + tail[0] + tail[2:] for head, tail in cuts[:-2]),
        *(head + letter + tail for head, tail in cuts for letter in ascii_lowercase),
        *(head + tail[1:] for head, tail in cuts[:-1]),
        *(head + letter + tail[1:] for head, tail in cuts[:-1] for letter in ascii_lowercase),
    ]
