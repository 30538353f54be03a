"""What a scan found."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, cast, overload

from wi_core.errors import brief, expect
from wi_core.model.enums import Position
from wi_core.model.message import MessageLike, Messages
from wi_core.model.metadata import messages_in_words, metadata_of
from wi_core.prompt.messages import CacheMark, Dicts, SystemAtDepth, as_dicts
from wi_core.prompt.placement import SLOTS, DepthLore, Placement, by_position
from wi_core.prompt.providers import Model, provider_by_shape
from wi_core.prompt.requests import for_anthropic, in_bedrocks_blocks
from wi_core.prompt.whole import Prompt, whole_prompt, with_chat
from wi_core.scan.facts import active_facts
from wi_core.scan.outcome import Activation, Outcome
from wi_core.text.strings import counted, joined

if TYPE_CHECKING:  # The tools are loaded when they are used.
    from wi_core.workbench.explain.diff import Diff
    from wi_core.workbench.explain.explanation import Explainer, Explanation


class _Composing(TypedDict, total=False):
    system: str | list[dict[str, Any]]
    examples: Sequence[MessageLike]
    system_at_depth: SystemAtDepth
    alternate: bool
    cache_mark: CacheMark
    tools: Sequence[Any]


class ScanResult:
    """The entries that fired, their text by position, and the state for the next scan.

    `state` is plain JSON. `warnings` names the keys, entries and ids that were skipped.
    `variables` are those that `keep_variables` has kept.
    `"Dragon" in result` says whether the entry with that id or title fired.
    """

    def __init__(self, placement: Placement, warnings: Sequence[str] = ()) -> None:
        self._placement, self._outcome = placement, cast(Outcome, placement._outcome)
        outcome = self._outcome
        self.outlets: dict[str, str] = dict(outcome.outlets)
        self.state: dict[str, Any] = placement._state or {}
        self.budget: int = outcome.budget
        self.overflowed: bool = outcome.overflowed
        self.warnings: list[str] = [*outcome.warnings, *warnings]
        self.variables: dict[str, Any] = dict(outcome.variables)

    @cached_property
    def activated(self) -> Sequence[Activation]:
        """The entries that fired, in order of activation."""
        return list(map(copy, self._outcome.admitted.values()))

    @property
    def lingering(self) -> Sequence[Activation]:
        """The entries that did not fire, but are still in the prompt under the append layout.

        A prompt that is short of room leaves them out, and its own `tokens` say so.
        """
        return list(map(copy, self._placement._lingering))

    @property
    def tokens(self) -> int:
        """What the active and the lingering entries cost, `ignore_budget` ones included."""
        lore = (*self._outcome.admitted.values(), *self._placement._lingering)
        return sum(each.tokens for each in lore)

    @property
    def at_depth(self) -> Sequence[DepthLore]:
        """The lore whose position is `at_depth`, under any layout."""
        return by_position(self._outcome.by_order)[1]

    def text(self, position: Position | str) -> str:
        """The lore of before, after, an_top, an_bottom, em_top or em_bottom, under any layout."""
        if position not in SLOTS:
            raise ValueError(
                f"text() takes one of {', '.join(SLOTS)}, not {brief(position)}; "
                "the rest is in .at_depth and .outlets"
            )
        facts = active_facts(self._outcome) if position == Position.BEFORE else ""
        return joined(by_position(self._outcome.by_order)[0].get(Position(position), ""), facts)

    def explain(self, entry_id: str) -> "Explanation":
        """Why the entry with this id or unique title fired, or what stopped it.

        The title of a note that was split stands for whichever passage came nearest.
        """
        entry = self._outcome.catalog[entry_id]
        if entry_id != entry.id and entry.passages and entry is entry.passages[0]:
            from wi_core.workbench.explain.scores import nearest

            active = (each for each in entry.passages if each.id in self._outcome.admitted)
            entry = next(active, None) or nearest(self._explainer, entry.passages)
        return self._explainer.explain(entry)

    def diff(self, other: "ScanResult") -> "Diff":
        """What came, went or changed from this result to the other, and why."""
        from wi_core.workbench.explain.diff import diff

        expect(isinstance(other, ScanResult), "another result of engine.scan", other)
        return diff(self._explainer, other._explainer)

    @overload
    def compose(
        self, history: Messages, *, format: Literal["openai"] = ..., **options: Unpack[_Composing]
    ) -> list[dict[str, Any]]: ...
    @overload
    def compose(
        self, history: Messages, *, format: Literal["anthropic"], **options: Unpack[_Composing]
    ) -> dict[str, Any]: ...
    def compose(
        self, history: Messages, *, format: str = "openai", **options: Unpack[_Composing]
    ) -> list[dict[str, Any]] | dict[str, Any]:
        """The whole prompt: OpenAI-style dicts, or Anthropic's `system` and `messages` arguments.

        The options are those of `prompt`.
        """
        if format not in ("openai", "anthropic"):
            raise ValueError(f"format is 'openai' or 'anthropic', not {brief(format)}")
        if format == "openai":
            return self.prompt(history, **options).messages
        chat = as_dicts(history)
        is_bedrock = provider_by_shape(chat) == "bedrock" or options.get("cache_mark") == "bedrock"
        if not is_bedrock and options.get("cache_mark", "auto") == "auto":
            options["cache_mark"] = "anthropic"
        messages = self.prompt(chat, **options).messages
        system_at_depth = options.get("system_at_depth", "user")
        return for_anthropic(messages, system_at_depth, is_bedrock=is_bedrock)

    def prompt(
        self,
        history: Messages,
        *,
        system: str | list[dict[str, Any]] = "",
        examples: Sequence[MessageLike] = (),
        tools: Sequence[Any] = (),
        **options: Any,
    ) -> Prompt[dict[str, Any]]:
        """The whole prompt as OpenAI-style dicts, with its tokens by part.

        With `max_context` set, old messages are cut until it fits beside the `tools`' definitions.
        `{{outlet::name}}` is filled in the system text and the examples. Lore with the system
        role that comes after other messages is sent in the role `system_at_depth`. With
        `alternate`, lore joins its neighbour in place of following a message of its own role.
        `cache_mark` names the provider whose cache marks to write.
        """
        chat, asked = as_dicts(history), options.get("cache_mark", "auto")
        shape = "bedrock" if asked == "bedrock" else provider_by_shape(chat)
        # The shape tells the provider, but not whether its model takes a mark.
        model = Model(None if asked == "auto" else shape).with_request(tools, {})
        form = Dicts(**options, model=model)
        own = [{"role": "system", "content": system}, *as_dicts(examples)]
        prompt = whole_prompt(form, self._placement, with_chat(form, own, chat))
        if shape == "bedrock":
            prompt.messages[:] = map(in_bedrocks_blocks, prompt.messages)
        return prompt

    def to_dict(self) -> dict[str, Any]:
        """What fired and why, as plain JSON, for logs and traces."""
        return {
            "message_count": self._outcome.situation.n,
            "activated": [
                {**describe(admitted), "why": self.explain(entry_id).detail}
                for entry_id, admitted in self._outcome.admitted.items()
            ],
            "lingering": list(map(describe, self.lingering)),
            "tokens": self.tokens,
            "budget": self.budget,
            "overflowed": self.overflowed,
            "warnings": list(self.warnings),
        }

    def __contains__(self, entry_id: str) -> bool:
        active = self._outcome.admitted
        entries = (each._compiled for each in active.values())
        titles = (
            e.fields.comment for entry in entries for e in (entry, *(entry.passages or ())[:1])
        )
        return entry_id in active or entry_id in titles

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_explainer"}

    def __repr__(self) -> str:
        names = brief([admitted._compiled.label for admitted in self._outcome.admitted.values()])
        cost = f"{counted(self.tokens, 'token')}, budget {self.budget:,}"
        return f"<ScanResult {names}: {cost}{', overflowed' * self.overflowed}>"

    def _repr_html_(self) -> str:
        from wi_core.workbench.explain.view import result_html

        return result_html(self)

    @cached_property
    def _explainer(self) -> "Explainer":
        from wi_core.workbench.explain.explanation import Explainer

        return Explainer(self._outcome, self.lingering)


def describe(admitted: Activation) -> dict[str, Any]:
    """Flat scalars only, since vector stores and traces take nothing else."""
    fields, score = admitted._compiled.fields, admitted.score
    is_from_text = admitted._compiled.is_plain_text or fields.literal
    source = admitted._cause.match and admitted._cause.match[1]
    return {
        **(metadata_of(fields, admitted.id) if is_from_text else {}),
        **(
            {"source": messages_in_words(fact["messages"])}
            if (fact := admitted._compiled.fact)
            else {}
        ),
        **({"via": source.place} if source and source.kind == "entry" else {}),
        "lore_id": admitted.id,
        "title": fields.comment,
        "reason": admitted.reason.value,
        "position": fields.position.value,
        "depth": admitted.depth,
        "role": fields.role.value,
        "tokens": admitted.tokens,
        **({} if score is None else {"score": round(score, 4)}),
    }
