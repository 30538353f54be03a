"""The errors that bad input raises, and the wording that they share."""

import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class LorebookError(ValueError):
    """A book, chat file or state cannot be used. The message says where and why."""


class UnknownEntryError(LorebookError, KeyError):
    """No single entry has this id or title."""

    __str__ = LorebookError.__str__  # KeyError would put the sentence in quotes.


def brief(value: object) -> str:
    """A value as an error message shows it: quoted, escaped and short."""
    shortener = reprlib.Repr()
    shortener.maxstring = shortener.maxother = 70
    return shortener.repr(value)


def likely(name: str, known: Iterable[str]) -> str | None:
    """The known name that `name` seems to misspell."""
    import difflib

    return next(iter(difflib.get_close_matches(name[:70], list(known), n=1, cutoff=0.75)), None)


def expect(is_right: bool, wanted: str, given: object) -> None:
    """Refuses an argument of the wrong type, saying what to pass."""
    if not is_right:
        raise TypeError(f"expected {wanted}, not {brief(given)}")


@contextmanager
def errors_naming(source: object) -> Iterator[None]:
    """Puts the file's name in front of whatever goes wrong with it."""
    try:
        yield
    except LorebookError as error:
        raise LorebookError(f"{source}: {error}") from None
    except RecursionError:
        raise LorebookError(f"{source}: it is nested too deeply to read") from None
    except OSError as error:
        raise LorebookError(f"{source}: {error.strerror or error}") from error


class PromptTooLongError(ValueError):
    """The parts of a prompt that cannot be cut do not fit. `tokens` has the size of each."""

    def __init__(self, limit: int, tokens: dict[str, int]) -> None:
        super().__init__(limit, tokens)
        self.limit, self.tokens = limit, tokens

    def __str__(self) -> str:
        names = {"history": "newest turn", "system": "system text"}
        parts = ", ".join(f"{names.get(part, part)} {n:,}" for part, n in self.tokens.items() if n)
        return (
            f"the prompt may have {self.limit:,} tokens, and what cannot be cut needs more: "
            f"{parts}. Shorten one of them, or change budget or max_context in the Settings"
        )
