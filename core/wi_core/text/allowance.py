"""The time that the regex keys of one scan may take between them."""

import time
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from wi_core.errors import brief
from wi_core.text.keys import RegexKey
from wi_core.text.strings import fingerprint

if TYPE_CHECKING:
    import regex

SECONDS = 1.0
SECONDS_PER_CHARACTER = 1e-6  # on top, so that a huge message does not make a sound key "slow"
# Each search may take this share of what is left, so that slow keys leave time for the rest.
_SHARE = 0.25
_SPENT = 0.002
_OUT_OF_TIME = "some regex keys were skipped: this scan's time for them ran out"


def pause_id(key_text: str) -> str:
    return f"{fingerprint(key_text):08x}"


class Allowance:
    def __init__(self, paused: Collection[str] = ()) -> None:
        self.timed_out: list[str] = []
        self.warnings: dict[str, str] = {}  # by a key's text
        self._paused = paused
        self._left = SECONDS
        self._longest = 0

    def search(self, key: RegexKey, text: Callable[[], str]) -> "regex.Match[str] | None":
        """`text` is a function because building a long text counts as the key's time too."""
        if key.text in self.warnings:
            return None
        if self._paused and pause_id(key.text) in self._paused:
            self._skip(key, "timed out earlier in this chat, and is paused")
        elif self._left <= _SPENT:
            self.warnings[key.text] = _OUT_OF_TIME
        else:
            started = time.thread_time()
            try:
                return self._run(key, key.subject(text()))
            finally:
                self._left -= time.thread_time() - started
        return None

    def _run(self, key: RegexKey, subject: str) -> "regex.Match[str] | None":
        if len(subject) > self._longest:
            self._left += (len(subject) - self._longest) * SECONDS_PER_CHARACTER
            self._longest = len(subject)
        try:
            # The timeout counts all threads' time, so the others are made to wait.
            return key.compiled().search(subject, concurrent=False, timeout=self._left * _SHARE)
        except (TimeoutError, MemoryError):
            self.timed_out.append(pause_id(key.text))
            self._skip(key, "timed out, and is paused for some turns of this chat")
        return None

    def _skip(self, key: RegexKey, why: str) -> None:
        self.warnings[key.text] = f"regex key {brief(key.text)} {why}"
