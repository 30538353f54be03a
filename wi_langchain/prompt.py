"""A chat template with the lore in it."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any, Literal

from langchain_core.prompt_values import ChatPromptValue
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.retrievers import RetrieverLike
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from pydantic import BaseModel, ConfigDict, create_model

from wi_core import Engine, ScanResult, Scene
from wi_core.adapter import Call, Options, Scanned, Turn
from wi_langchain.messages import LangChainMessages
from wi_langchain.runner import Runner, State
from wi_langchain.store import as_store
from wi_langchain.stored import Stored, Writer, chat_id_of, key_for
from wi_langchain.template import Template


class WorldInfoPrompt(Runnable[dict[str, Any], ChatPromptValue]):
    """Renders your template and places the activated lore in it. Use it where the template was.

    Each chat's timers are kept in `store` under the config's `thread_id` or `session_id`. Prompts
    that share a store and a chat each need a `name`. `scene`, `trigger`, `force`, `message_count`
    and `books` may be keys of the input, and so may retrieved documents, under `context_key`.
    docs/langchain.md has the other options.
    """

    def __init__(
        self,
        engine: Engine | Callable[[], Engine],
        template: ChatPromptTemplate,
        *,
        history_key: str = "history",
        input_key: str = "input",
        context_key: str = "context",
        store: Any = None,
        name: str | None = None,
        scene: Scene | None = None,
        semantic: RetrieverLike | None = None,
        scan_retrieved: bool = False,
        on_scan: Callable[[ScanResult], object] | None = None,
        on_semantic_error: Literal["raise", "warn"] = "raise",
        query_depth: int | None = None,
        system_at_depth: Literal["user", "system"] = "user",
        alternate: bool = False,
        cache_mark: bool = False,
    ) -> None:
        options = Options(
            engine=engine,
            scene=scene,
            scan_retrieved=scan_retrieved,
            on_scan=on_scan,
            on_semantic_error=on_semantic_error,
            query_depth=query_depth,
        )
        self._template = Template(template, history_key, input_key)
        self._history_key, self._input_key, self._context_key = history_key, input_key, context_key
        self._runner = Runner(
            options,
            semantic,
            LangChainMessages(
                system_at_depth=system_at_depth, alternate=alternate, cache_mark=cache_mark
            ),
        )
        self._store, self._state_name = as_store(store), name
        self._known: tuple[Engine, Writer] | None = None
        self._has_warned = False

    def invoke(
        self, input: dict[str, Any], config: RunnableConfig | None = None, **kwargs: Any
    ) -> ChatPromptValue:
        """The prompt for this turn. It reads and updates the chat's stored state."""
        keys = self._keys(config := ensure_config(config))
        before = self._checked(Stored.decode(self._store.mget(keys)[0] if keys else None))
        prompt, after = self.invoke_with_state(input, before.state, config, **kwargs)
        if keys and after and after is not before.state:
            self._store.mset([(keys[0], before.encode(after, self._writer()))])
        return prompt

    async def ainvoke(
        self, input: dict[str, Any], config: RunnableConfig | None = None, **kwargs: Any
    ) -> ChatPromptValue:
        """`invoke`, without blocking the event loop."""
        keys = self._keys(config := ensure_config(config))
        before = self._checked(Stored.decode((await self._store.amget(keys))[0] if keys else None))
        prompt, after = await self.ainvoke_with_state(input, before.state, config, **kwargs)
        if keys and after and after is not before.state:
            await self._store.amset([(keys[0], before.encode(after, self._writer()))])
        return prompt

    def invoke_with_state(
        self,
        input: dict[str, Any],
        state: State,
        config: RunnableConfig | None = None,
        **kwargs: Any,
    ) -> tuple[ChatPromptValue, State]:
        """The prompt and the new state, for a caller that keeps it, such as a graph's node."""

        def build(values: Any, run_manager: object, config: RunnableConfig) -> ChatPromptValue:
            nonlocal state
            turn = self._turn(values := self._values(values, kwargs), kwargs)
            scanned = self._runner.run(turn, state, config)
            state = scanned.state
            return self._prompt(values, scanned)

        return self._call_with_config(build, input, config, run_type="prompt"), state

    async def ainvoke_with_state(
        self,
        input: dict[str, Any],
        state: State,
        config: RunnableConfig | None = None,
        **kwargs: Any,
    ) -> tuple[ChatPromptValue, State]:
        """`invoke_with_state`, without blocking the event loop."""

        async def build(
            values: Any, run_manager: object, config: RunnableConfig
        ) -> ChatPromptValue:
            nonlocal state
            turn = self._turn(values := self._values(values, kwargs), kwargs)
            scanned = await self._runner.arun(turn, state, config)
            state = scanned.state
            return self._prompt(values, scanned)

        return await self._acall_with_config(build, input, config, run_type="prompt"), state

    def get_input_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        """The template's own variables, as `as_tool` and servers need them."""
        fields: dict[str, Any] = {
            name: (list if name == self._history_key else str, ...)
            for name in sorted(self._required())
        }
        if self._history_key in self._template.variables:
            fields.setdefault(self._history_key, (list, []))
        return create_model("WorldInfoPromptInput", __config__=ConfigDict(extra="allow"), **fields)

    def __or__(self, other: Any) -> Any:
        self._runner.check_model(other)
        return super().__or__(other)

    def get_state(self, chat_id: object) -> State:
        """The stored state of a chat, or None."""
        return Stored.decode(self._store.mget([key_for(chat_id, self._state_name)])[0]).state

    def forget(self, chat_id: object) -> None:
        """Deletes a chat's stored state. Call it when you clear the chat's history."""
        self._store.mdelete([key_for(chat_id, self._state_name)])

    def _keys(self, config: RunnableConfig) -> list[str]:
        if (chat_id := chat_id_of(config)) is not None:
            return [key_for(chat_id, self._state_name)]
        if not self._has_warned:
            self._has_warned = True
            self._runner.options.warn_of_lost_timers(
                'pass config={"configurable": {"thread_id": …}} (or "session_id")'
            )
        return []

    def _required(self) -> frozenset[str]:
        """The template's variables that the caller must give. A vector search fills the context."""
        supplied = [self._context_key] if self._runner.semantic is not None else []
        return frozenset(self._template.required).difference(supplied)

    def _values(self, given: Any, keywords: Mapping[str, Any]) -> dict[str, Any]:
        if not isinstance(given, Mapping):
            given = {self._history_key if isinstance(given, list) else self._input_key: given}
        values = {**given, **keywords}
        if missing := self._required().difference(values):
            raise KeyError(f"the input lacks the template's variables {sorted(missing)}")
        return values

    def _checked(self, stored: Stored) -> Stored:
        if stored.is_anothers(self._writer()):
            warnings.warn(
                f"this chat's stored state was written for other books, {stored.writers[0].names}; "
                "give each WorldInfoPrompt that shares a store and a thread id its own name=",
                stacklevel=3,
            )
        return stored

    def _writer(self) -> Writer:
        engine, known = self._runner.options.current_engine(), self._known
        if known is None or known[0] is not engine:
            known = self._known = engine, Writer.of(engine)
        return known[1]

    def _turn(self, values: Mapping[str, Any], keywords: Mapping[str, Any]) -> Turn:
        call = Call.of(values, shared=self._template.variables - keywords.keys())
        keys = self._history_key, self._input_key, self._context_key
        return self._runner.turn_of(values, *keys, call)

    def _prompt(self, values: dict[str, Any], scanned: Scanned) -> ChatPromptValue:
        template, placement, key = self._template, scanned.placement, self._context_key
        if scanned.passages or key in template.required | values.keys():
            values = {**values, key: placement.context}
        placed = [*template.slots, *["context"] * (key in template.variables)]
        preamble, chat = template.render(values, placement)
        return ChatPromptValue(
            messages=self._runner.form.weave(placement, preamble, chat, placed=placed)
        )
