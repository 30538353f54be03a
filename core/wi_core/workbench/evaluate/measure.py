"""How well a set-up finds the entries that labelled chats call for, and which set-up is best."""

import itertools
import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from wi_core.errors import expect
from wi_core.index.catalog import Catalog
from wi_core.index.compiled import CompiledEntry
from wi_core.model.progress import Progress
from wi_core.prompt.layouts import layout_of
from wi_core.result import ScanResult
from wi_core.text.strings import counted
from wi_core.workbench.evaluate.cases import Case
from wi_core.workbench.explain.explanation import Explanation
from wi_core.workbench.replay.turns import Scanner, played, turn_ends


class Judged(NamedTuple):
    """One labelled turn."""

    case: str
    message: int
    said: str
    wanted: int  # how many entries must fire
    misses: list[Explanation]
    unwanted: list[Explanation]
    wrong: set[str]  # the labels behind those two, which unlike ids suit any version of a book
    tokens: int
    warnings: list[str]

    @property
    def recall(self) -> float | None:
        return 1 - len(self.misses) / self.wanted if self.wanted else None


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `Engine.evaluate` found. It is true if every turn went as it must."""

    _cases: Sequence[Sequence[Judged]]
    _given: Sequence[Case] = field(compare=False)
    _catalog: Catalog = field(compare=False)

    @property
    def recall(self) -> float:
        """The share of a turn's `fires` in the prompt, averaged over the turns that have any."""
        return statistics.fmean([t.recall for t in self._turns if t.recall is not None] or [1])

    @property
    def tokens(self) -> float:
        """The mean cost of a labelled turn's lore."""
        return statistics.fmean(turn.tokens for turn in self._turns)

    @property
    def misses(self) -> list[Explanation]:
        """Why each entry that must fire did not."""
        return [why for turn in self._turns for why in turn.misses]

    @property
    def unwanted(self) -> list[Explanation]:
        """Why each entry that must not fire is in the prompt."""
        return [why for turn in self._turns for why in turn.unwanted]

    def records(self) -> list[dict[str, Any]]:
        """Rows for `pandas.DataFrame`, one for each labelled turn."""
        return [
            {
                "case": turn.case,
                "message": turn.message,
                "said": turn.said,
                "recall": turn.recall,
                "tokens": turn.tokens,
                "misses": list(map(str, turn.misses)),
                "unwanted": list(map(str, turn.unwanted)),
            }
            for turn in self._turns
        ]

    @property
    def _turns(self) -> list[Judged]:
        return [turn for case in self._cases for turn in case]

    def __bool__(self) -> bool:
        return not (self.misses or self.unwanted)

    def __repr__(self) -> str:
        return (
            f"<Evaluation of {counted(len(self._turns), 'turn')}: recall {self.recall:.2f}, "
            f"{self.tokens:,.0f} tokens a turn, {len(self.unwanted)} unwanted>"
        )

    def _repr_html_(self) -> str:
        from wi_core.workbench.evaluate.view import evaluation_html

        return evaluation_html(self)


@dataclass(frozen=True, repr=False)
class Comparison:
    """Several `evaluations` of the same cases, by the names that you give their set-ups."""

    evaluations: Mapping[Any, Evaluation]

    def __post_init__(self) -> None:
        given = self.evaluations
        is_named = isinstance(given, Mapping) and {*map(type, given.values())} == {Evaluation}
        expect(is_named, "names and evaluations, as in {'keys': engine.evaluate(cases)}", given)
        # The scene is left out, since it may be what the set-ups differ in.
        cases = [[(c.name, c.chat, c.expected) for c in each._given] for each in given.values()]
        if any(own != cases[0] for own in cases):
            raise ValueError("these evaluations are of different cases, so they cannot be compared")

    def records(self) -> list[dict[str, Any]]:
        """Rows for `pandas.DataFrame`, one for each set-up."""
        return [
            {
                "setup": name,
                "recall": e.recall,
                "tokens": e.tokens,
                "misses": len(e.misses),
                "unwanted": len(e.unwanted),
            }
            for name, e in self.evaluations.items()
        ]

    def differences(self) -> list[dict[str, Any]]:
        """The turns on which the set-ups differ. `faults` has what each one got wrong."""
        differing = []
        for turns in zip(*(each._turns for each in self.evaluations.values()), strict=True):
            if any(turn.wrong != turns[0].wrong for turn in turns):
                faults = [turn.misses + turn.unwanted for turn in turns]
                by_setup = dict(zip(self.evaluations, faults, strict=True))
                where = {"case": turns[0].case, "message": turns[0].message, "said": turns[0].said}
                differing.append(where | {"faults": by_setup})
        return differing

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {each!r}" for name, each in self.evaluations.items())

    def _repr_html_(self) -> str:
        from wi_core.workbench.evaluate.view import comparison_html

        return comparison_html(self)


def evaluate(
    catalog: Catalog, scan: Scanner, cases: Sequence[Case], progress: Progress | None
) -> Evaluation:
    ends = [_turns_to_play(catalog, case) for case in cases]
    done, total = itertools.count(1), sum(map(len, ends))

    def judged(case: Case, own: list[int]) -> Iterator[Judged]:
        for end, result in zip(own, played(scan, case.chat, case.scene, own), strict=True):
            if end in case.expected:
                yield _judged(catalog, case, end, result)
            if progress:
                progress(next(done), total)

    return Evaluation(list(map(list, map(judged, cases, ends))), cases, catalog)


def _turns_to_play(catalog: Catalog, case: Case) -> list[int]:
    """Turns with no labels are played only if they can leave something behind."""
    leave_traces = catalog.lasting or layout_of(catalog).needs_state
    others = turn_ends(case.chat[: max(case.expected)]) if leave_traces else []
    return sorted({*others, *case.expected})


def _judged(catalog: Catalog, case: Case, end: int, result: ScanResult) -> Judged:
    """The model reads all that is in the prompt, whichever turn put it there."""
    expected, wrong = case.expected[end], {}
    present = {each.id for each in (*result.activated, *result.lingering)}
    for label, must in expected.items():
        ids = _ids_meant(catalog[label])
        found = [entry_id for entry_id in ids if entry_id in present]
        if bool(found) != must:
            wrong[label] = result.explain((found or ids)[0])
    misses = [why for label, why in wrong.items() if expected[label]]
    unwanted = [why for label, why in wrong.items() if not expected[label]]
    said, wanted = case.chat[end - 1].text, sum(expected.values())
    return Judged(
        case.name, end, said, wanted, misses, unwanted, set(wrong), result.tokens, result.warnings
    )


def _ids_meant(entry: CompiledEntry) -> list[str]:
    """A note's id is that of its first passage, and stands for any of them."""
    passages = entry.passages if entry.passages and entry.passages[0] is entry else [entry]
    return [each.id for each in passages]
