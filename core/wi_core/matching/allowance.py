"""The time that the regex keys of one scan may take between them."""

import time
from collections.abc import Callable, Collection

import regex

from wi_core.errors import brief
from wi_core.matching.keys import RegexKey
from wi_core.model.text import fingerprint

SECONDS = 1.0
SECONDS_PER_CHARACTER = 1e-6  # on top, so that a huge message does not make a sound key "slow"
# Each search may take this share of what is left, so that slow keys leave time for the rest.
_SHARE = 0.25
_SPENT = 0.002


def rest_id(key: RegexKey) -> str:
    return f"{fingerprint(key.text):08x}"


class Allowance:
    def __init__(self, resting: Collection[str] = ()) -> None:
        self.timed_out: list[str] = []
        self.warnings: dict[object, str] = {}
        self._resting = resting
        self._left = SECONDS
        self._longest = 0

    def search(self, key: RegexKey, text: Callable[[], str]) -> regex.Match[str] | None:
        """`text` is a function because building a long text counts as the key's time too."""
        if key in self.warnings:
            return None
        if self._resting and rest_id(key) in self._resting:
            self._skip(key, "timed out earlier in this chat, and is resting")
        elif self._left <= _SPENT:
            self.warnings[None] = "some regex keys were skipped: this scan's time for them ran out"
        else:
            started = time.thread_time()
            try:
                return self._run(key, key.subject(text()))
            finally:
                self._left -= time.thread_time() - started
        return None

    def _run(self, key: RegexKey, subject: str) -> regex.Match[str] | None:
        if len(subject) > self._longest:
            self._left += (len(subject) - self._longest) * SECONDS_PER_CHARACTER
            self._longest = len(subject)
        try:
            # The timeout counts all threads' time, so the others are made to wait.
            return key.compiled().search(subject, concurrent=False, timeout=self._left * _SHARE)
        except (TimeoutError, MemoryError):
            self.timed_out.append(rest_id(key))
            self._skip(key, "timed out, and will rest for some turns of this chat")
        return None

    def _skip(self, key: RegexKey, why: str) -> None:
        self.warnings[key] = f"regex key {brief(key.text)} {why}"
