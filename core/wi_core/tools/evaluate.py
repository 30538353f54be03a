"""How well a set-up finds the entries that labelled chats call for, and which set-up is best."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from wi_core.errors import expect
from wi_core.index.catalog import Catalog
from wi_core.model.progress import Progress, tracked
from wi_core.model.text import counted
from wi_core.tools.cases import Case
from wi_core.tools.explain import Explanation
from wi_core.tools.replay import Scanner, played, turn_ends

if TYPE_CHECKING:
    from wi_core.result import ScanResult


class Judged(NamedTuple):
    """One labelled turn."""

    case: str
    message: int
    said: str
    wanted: int  # how many entries must fire
    misses: list[Explanation]
    unwanted: list[Explanation]
    tokens: int
    warnings: list[str]

    @property
    def recall(self) -> float | None:
        return 1 - len(self.misses) / self.wanted if self.wanted else None


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `Engine.evaluate` found. It is true if every turn went as it must."""

    _cases: Sequence[Sequence[Judged]]
    _catalog: Catalog = field(compare=False)

    @property
    def recall(self) -> float:
        """The share of a turn's `fires` that fired, averaged over the turns that have any."""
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
        """Why each entry that must not fire did."""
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
        from wi_core.views.evaluation import evaluation_html

        return evaluation_html(self)


@dataclass(frozen=True, repr=False)
class Comparison:
    """Several `evaluations` of the same cases, by the names that you give their set-ups."""

    evaluations: Mapping[str, Evaluation]

    def __post_init__(self) -> None:
        given = self.evaluations
        is_named = isinstance(given, Mapping) and {*map(type, given.values())} == {Evaluation}
        expect(is_named, "names and evaluations, as in {'keys': engine.evaluate(cases)}", given)
        turns = {tuple(turn[:4] for turn in each._turns) for each in given.values()}
        if len(turns) > 1:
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
            faults = [turn.misses + turn.unwanted for turn in turns]
            if len({frozenset(why.id for why in own) for own in faults}) > 1:
                where = {"case": turns[0].case, "message": turns[0].message, "said": turns[0].said}
                differing.append(
                    where | {"faults": dict(zip(self.evaluations, faults, strict=True))}
                )
        return differing

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {each!r}" for name, each in self.evaluations.items())

    def _repr_html_(self) -> str:
        from wi_core.views.evaluation import comparison_html

        return comparison_html(self)


def evaluate(
    catalog: Catalog, scan: Scanner, cases: Sequence[Case], progress: Progress | None
) -> Evaluation:
    return Evaluation(
        [list(_judged(catalog, scan, case)) for case in tracked(cases, progress)], catalog
    )


def _judged(catalog: Catalog, scan: Scanner, case: Case) -> Iterator[Judged]:
    """The other turns are played only if they can leave something behind."""
    leave_traces = catalog.lasting or catalog.settings.layout == "append"
    others = turn_ends(case.chat[: max(case.expected)]) if leave_traces else []
    ends = sorted({*others, *case.expected})
    for end, result in zip(ends, played(scan, case.chat, case.scene, ends), strict=True):
        if expected := case.expected.get(end):
            told = [
                (must, _explained(result, catalog, entry_id)) for entry_id, must in expected.items()
            ]
            yield Judged(
                case.name,
                end,
                case.chat[end - 1].text,
                sum(expected.values()),
                [why for must, why in told if must and not why.activated],
                [why for must, why in told if why.activated and not must],
                result.tokens,
                result.warnings,
            )


def _explained(result: "ScanResult", catalog: Catalog, entry_id: str) -> Explanation:
    """A note's id is that of its first passage, and stands for any of them."""
    entry = catalog[entry_id]
    passages = entry.passages if entry.passages and entry.passages[0] is entry else []
    return result.explain(next((each.id for each in passages if each.id in result), entry_id))
