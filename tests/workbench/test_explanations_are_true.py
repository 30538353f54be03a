"""On random books and chats, each explanation is held against a plain reading of the texts."""

import re
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import chat
from random_books import DIALECTS, PROSE, ROWS
from wi_core import Engine, Lorebook, Settings

SETTINGS = st.fixed_dictionaries(
    {
        "dialect": DIALECTS,
        "budget": st.sampled_from([12, 30, 999, 999]),
        "recursive": st.booleans(),
        "scan_depth": st.integers(1, 2),
        "max_recursion_steps": st.integers(0, 3),
        "max_similar": st.integers(0, 2),
    }
)


class Witness:
    """What can be said of one scan without asking the engine why."""

    def __init__(self, book, options, texts, similar, result, before):
        self.options, self.texts, self.hits, self.result = options, texts, similar, result
        self.entries = {f"world.{entry.uid}": entry for entry in book}
        self.active = {activation.id: activation.entry for activation in result.activated}
        self.timers = before["timers"] if before else {}
        self.in_chat = set(" ".join(texts[-options["scan_depth"] :]).split())
        is_exact = options["dialect"] == "standard"  # In the other, entries that were cut feed too.
        feeders = self.active if is_exact or not result.overflowed else self.entries
        self.anywhere = self.in_chat | {w for e in feeders.values() for w in e.content.split()}

    def confirm(self, why):
        entry = self.entries[why.id]
        assert why.activated == (why.id in self.active)
        if why.key:
            text = self.entries[why.via].content if why.via else self.texts[why.message - 1]
            assert why.key in set(entry.keys) & set(text.split())
            assert why.via or len(self.texts) - why.message < self.options["scan_depth"]
        assert getattr(self, why.reason)(entry, why), str(why)

    def key(self, entry, why):
        return why.key

    def constant(self, entry, why):
        return entry.constant

    def sticky(self, entry, why):
        return len(self.texts) <= self.timers[why.id]["activated"] + entry.sticky

    def cooldown(self, entry, why):
        return entry.cooldown and why.id in self.timers

    def delay(self, entry, why):
        return len(self.texts) <= entry.delay

    def probability(self, entry, why):
        return entry.probability < 100

    def awaiting_recursion(self, entry, why):
        return entry.delay_until_recursion

    def excluded_from_recursion(self, entry, why):
        is_in_chat = self.in_chat & set(entry.keys) or entry.constant
        return entry.exclude_recursion and (entry.delay_until_recursion or not is_in_chat)

    def group(self, entry, why):
        group, winner = re.search(r"in group '(\w)', '(.*?)'", why.detail).groups()
        is_rival = winner != why.id and group in entry.group and group in self.entries[winner].group
        return is_rival and (winner in self.active or "already active" not in why.detail)

    def budget(self, entry, why):
        if figures := re.search(r"needs (\d+) tokens?, with (\d+) of", why.detail):
            assert int(figures[2]) <= int(figures[1]) == len(entry.content) + 1
        return self.result.overflowed or len(entry.content) + 1 > self.result.budget

    def secondary_keys(self, entry, why):
        keys, listed = set(entry.secondary_keys), re.search(r"found: (.*?)\)", why.detail)[1]
        found = set(re.findall(r"'(\w+)'", listed))
        assert keys & self.in_chat <= found <= keys & self.anywhere
        return {"and_any": not found, "and_all": found < keys, "not_any": found}.get(
            entry.selective_logic, found == keys
        )

    def no_match(self, entry, why):
        if "recursion is off" in why.detail:
            return why.via and not self.options["recursive"]
        if ended := re.search(r"ended after (\d+)", why.detail):
            return why.via and int(ended[1]) >= self.options["max_recursion_steps"] > 0
        if "max_similar" in why.detail:
            return self.hits.index(why.id) >= self.options["max_similar"]
        return not (entry.constant or self.anywhere & set(entry.keys)) or self.result.overflowed

    def similar(self, entry, why):
        return f"number {self.hits.index(why.id) + 1}" in why.detail


def test_each_explanation_is_true_of_what_its_entry_was_shown():
    reasons = Counter()

    @settings(max_examples=800)
    @given(ROWS, SETTINGS, st.lists(PROSE, min_size=1, max_size=4), st.sets(st.integers(0, 11)))
    def check(rows, options, texts, picks):
        book, state = Lorebook.from_dict({"entries": rows}), None
        engine = Engine(book, settings=Settings(seed=1, **options), count_tokens=len)
        similar = [f"world.{pick}" for pick in picks if pick < len(rows)]
        for n in range(1, len(texts) + 1):
            result = engine.scan(chat(*texts[:n]), state=state, similar=similar)
            witness, state = Witness(book, options, texts[:n], similar, result, state), result.state
            for why in map(result.explain, witness.entries):
                witness.confirm(why)
                reasons[why.reason] += 1

    check()
    assert len(reasons) == 13
