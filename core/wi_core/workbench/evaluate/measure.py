"""How well a set-up finds the entries that labelled chats call for, and which set-up is best."""

import itertools
import statistics
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from wi_core.errors import expect
from wi_core.index.catalog import Catalog
from wi_core.model.progress import Progress
from wi_core.prompt.layouts import layout_of
from wi_core.result import ScanResult
from wi_core.scene import Scene
from wi_core.text.strings import counted
from wi_core.workbench.evaluate.cases import Case, Cases, read_cases
from wi_core.workbench.evaluate.labels import Labels
from wi_core.workbench.explain.explanation import Explanation
from wi_core.workbench.explain.scores import nearest
from wi_core.workbench.replay.turns import played, turn_ends
from wi_core.workbench.searching import Searcher


class Judged(NamedTuple):
    """One labelled turn."""

    case: str
    message: int
    said: str
    wanted: int  # how many entries must fire
    # By their labels, which unlike ids suit any version of a book
    misses: dict[str, Explanation]
    unwanted: dict[str, Explanation]
    tokens: int
    warnings: list[str]

    @property
    def faults(self) -> dict[str, Explanation]:
        return self.misses | self.unwanted

    @property
    def recall(self) -> float | None:
        return 1 - len(self.misses) / self.wanted if self.wanted else None


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `Engine.evaluate` found. It is true if every turn went as it must."""

    _cases: Sequence[Sequence[Judged]]
    _given: Sequence[Case] = field(compare=False)
    _catalog: Catalog = field(compare=False)
    _scene: Scene = field(compare=False)
    _search: str = field(compare=False)  # in words

    @property
    def recall(self) -> float | None:
        """The share of a turn's `fires` in the prompt, averaged over the turns that have any.

        It is None if no turn has.
        """
        recalls = [turn.recall for turn in self._turns if turn.recall is not None]
        return statistics.fmean(recalls) if recalls else None

    @property
    def tokens(self) -> float:
        """The mean cost of a labelled turn's lore."""
        return statistics.fmean(turn.tokens for turn in self._turns)

    @property
    def misses(self) -> list[Explanation]:
        """Why each entry that must fire did not."""
        return [why for turn in self._turns for why in turn.misses.values()]

    @property
    def unwanted(self) -> list[Explanation]:
        """Why each entry that must not fire is in the prompt."""
        return [why for turn in self._turns for why in turn.unwanted.values()]

    def records(self) -> list[dict[str, Any]]:
        """Rows for `pandas.DataFrame`, one for each labelled turn."""
        return [
            {
                "case": turn.case,
                "message": turn.message,
                "said": turn.said,
                "recall": turn.recall,
                "tokens": turn.tokens,
                "misses": list(map(str, turn.misses.values())),
                "unwanted": list(map(str, turn.unwanted.values())),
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
            f"<Evaluation of {counted(len(self._turns), 'turn')}: {recall_in_words(self.recall)}, "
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
        for turns in self._turns:
            if differ(turns):
                faults = [list(turn.faults.values()) for turn in turns]
                by_setup = dict(zip(self.evaluations, faults, strict=True))
                where = {"case": turns[0].case, "message": turns[0].message, "said": turns[0].said}
                differing.append(where | {"faults": by_setup})
        return differing

    @property
    def _turns(self) -> list[tuple[Judged, ...]]:
        """Each turn, as every set-up had it."""
        return list(zip(*(each._turns for each in self.evaluations.values()), strict=True))

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {each!r}" for name, each in self.evaluations.items())

    def _repr_html_(self) -> str:
        from wi_core.workbench.evaluate.view import comparison_html

        return comparison_html(self)


def differ(turns: Iterable[Judged]) -> bool:
    return len({frozenset(turn.faults) for turn in turns}) > 1


def recall_in_words(recall: float | None) -> str:
    return "no recall to measure" if recall is None else f"recall {recall:.2f}"


def evaluate(
    catalog: Catalog, searcher: Searcher, given: Cases, scene: Scene, progress: Progress | None
) -> Evaluation:
    labels = Labels(catalog)
    cases = read_cases(given, labels, scene)
    # With a seed, the same cases give the same figures every time.
    scan = partial(searcher.scan, catalog, seed=1)
    ends = [_turns_to_play(catalog, case) for case in cases]
    done, total = itertools.count(1), sum(map(len, ends))

    def judged(case: Case, own: list[int]) -> Iterator[Judged]:
        for end, result in zip(own, played(scan, case.chat, case.scene, own), strict=True):
            if end in case.expected:
                yield _judged(labels, case, end, result)
            if progress:
                progress(next(done), total)

    return Evaluation(
        list(map(list, map(judged, cases, ends))), cases, catalog, scene, str(searcher)
    )


def _turns_to_play(catalog: Catalog, case: Case) -> list[int]:
    """Turns with no labels are played only if they can leave something behind."""
    leave_traces = catalog.lasting or layout_of(catalog).needs_state
    others = turn_ends(case.chat[: max(case.expected)]) if leave_traces else []
    return sorted({*others, *case.expected})


def _judged(labels: Labels, case: Case, end: int, result: ScanResult) -> Judged:
    """The model reads all that is in the prompt, whichever turn put it there."""
    expected = case.expected[end]
    present = {each.id for each in (*result.activated, *result.lingering)}
    misses, unwanted = {}, {}
    for label, must in expected.items():
        found = [entry for entry in labels[label] if entry.id in present]
        if must and not found:
            misses[label] = result.explain(nearest(result._explainer, labels[label]).id)
        elif found and not must:
            unwanted[label] = result.explain(found[0].id)
    said = case.chat[end - 1].text
    wanted = sum(expected.values())
    return Judged(case.name, end, said, wanted, misses, unwanted, result.tokens, result.warnings)
