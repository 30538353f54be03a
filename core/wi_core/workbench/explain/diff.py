"""What differs between two scans."""

from dataclasses import dataclass

from wi_core.errors import brief
from wi_core.model.enums import Reason
from wi_core.scan.outcome import Activation
from wi_core.workbench.explain.explanation import Explainer, Explanation


@dataclass(frozen=True, repr=False)
class Diff:
    """From one scan to another. Each explanation is the second scan's.

    `came` fired only in the second, and `went` only in the first. `changed` fired in both, with
    another text or place. `tokens` is what the second costs more. It is false if nothing differs.
    Entries are told apart by id, so two versions of a book need the same name.
    """

    came: list[Explanation]
    went: list[Explanation]
    changed: list[Explanation]
    tokens: int

    def __bool__(self) -> bool:
        return bool(self.came or self.went or self.changed)

    def __repr__(self) -> str:
        kinds = {"came": self.came, "went": self.went, "changed": self.changed}
        told = [
            f"{kind} {brief([x.title or x.id for x in of])}" for kind, of in kinds.items() if of
        ]
        return f"<Diff: {', '.join(told) or 'the same entries'}, {self.tokens:+,} tokens>"

    def _repr_html_(self) -> str:
        from wi_core.workbench.render import render

        return render("diff", diff=self)


def diff(first: Explainer, second: Explainer) -> Diff:
    before, after = first.active, second.active
    both = (now for entry_id, now in after.items() if entry_id in before)
    changed = (now for now in both if _sent(now) != _sent(before[now.id]))
    return Diff(
        came=[second.explain(now._compiled) for i, now in after.items() if i not in before],
        went=[_why_gone(then, second) for i, then in before.items() if i not in after],
        changed=[second.explain(now._compiled) for now in changed],
        tokens=sum(now.tokens for now in after.values()) - sum(x.tokens for x in before.values()),
    )


def _why_gone(then: Activation, second: Explainer) -> Explanation:
    entry = second.outcome.catalog.get(then.id)
    if entry and entry.id == then.id:
        return second.explain(entry)
    title = then._compiled.fields.comment
    return Explanation(then.id, title, False, Reason.NO_MATCH, "it is in none of the books")


def _sent(admitted: Activation) -> tuple[object, ...]:
    fields = admitted._compiled.fields
    return admitted.content, fields.position, admitted.depth, fields.role, fields.outlet_name
