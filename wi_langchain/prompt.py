"""A chat template with the lore in it."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

from langchain_core.prompt_values import ChatPromptValue
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.retrievers import RetrieverLike
from langchain_core.runnables import Runnable, RunnableConfig, ensure_config
from langchain_core.stores import BaseStore

from wi_core import Engine, ScanResult, Scene
from wi_core.adapter import Options, Scanned, Turn
from wi_langchain.messages import LangChainMessages
from wi_langchain.runner import Runner, State
from wi_langchain.store import RecentChats, chat_id_of, decode, encode, key_for
from wi_langchain.template import Template


class WorldInfoPrompt(Runnable[dict[str, Any], ChatPromptValue]):
    """Renders your template and places the activated lore in it. Use it where the template was.

    Each chat's timers are kept in `store` under the config's `thread_id` or `session_id`. `scene`,
    `trigger`, `force` and `message_count` may be keys of the input, and so may retrieved documents,
    under `context_key`. docs/langchain.md has the other options.
    """

    def __init__(
        self,
        engine: Engine,
        template: ChatPromptTemplate,
        *,
        history_key: str = "history",
        input_key: str = "input",
        context_key: str = "context",
        store: BaseStore[str, Any] | None = None,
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
        self._store: BaseStore[str, Any] = RecentChats() if store is None else store
        self._has_warned = False

    def invoke(
        self, input: dict[str, Any], config: RunnableConfig | None = None, **kwargs: Any
    ) -> ChatPromptValue:
        """The prompt for this turn. It reads and updates the chat's stored state."""
        keys = self._keys(config := ensure_config(config))
        before = decode(self._store.mget(keys)[0]) if keys else None
        prompt, after = self.invoke_with_state(input, before, config, **kwargs)
        if keys and after and after is not before:
            self._store.mset([(keys[0], encode(after))])
        return prompt

    async def ainvoke(
        self, input: dict[str, Any], config: RunnableConfig | None = None, **kwargs: Any
    ) -> ChatPromptValue:
        """`invoke`, without blocking the event loop."""
        keys = self._keys(config := ensure_config(config))
        before = decode((await self._store.amget(keys))[0]) if keys else None
        prompt, after = await self.ainvoke_with_state(input, before, config, **kwargs)
        if keys and after and after is not before:
            await self._store.amset([(keys[0], encode(after))])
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
            turn = self._turn(values := self._values(values, kwargs))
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
            turn = self._turn(values := self._values(values, kwargs))
            scanned = await self._runner.arun(turn, state, config)
            state = scanned.state
            return self._prompt(values, scanned)

        return await self._acall_with_config(build, input, config, run_type="prompt"), state

    def __or__(self, other: Any) -> Any:
        self._runner.check_model(other)
        return super().__or__(other)

    def get_state(self, chat_id: object) -> State:
        """The stored state of a chat, or None."""
        state: State = decode(self._store.mget([key_for(chat_id)])[0])
        return state

    def forget(self, chat_id: object) -> None:
        """Deletes a chat's stored state. Call it when you clear the chat's history."""
        self._store.mdelete([key_for(chat_id)])

    def _keys(self, config: RunnableConfig) -> list[str]:
        if (chat_id := chat_id_of(config)) is not None:
            return [key_for(chat_id)]
        if not self._has_warned:
            self._has_warned = True
            self._runner.options.warn_of_lost_timers(
                'pass config={"configurable": {"thread_id": …}} (or "session_id")'
            )
        return []

    def _values(self, given: Any, keywords: Mapping[str, Any]) -> dict[str, Any]:
        if not isinstance(given, Mapping):
            given = {self._history_key if isinstance(given, list) else self._input_key: given}
        values = {**given, **keywords}
        supplied = [self._context_key] if self._runner.semantic is not None else []
        if missing := self._template.required.difference(values, supplied):
            raise KeyError(f"the input lacks the template's variables {sorted(missing)}")
        return values

    def _turn(self, values: Mapping[str, Any]) -> Turn:
        return self._runner.turn_of(values, self._history_key, self._input_key, self._context_key)

    def _prompt(self, values: dict[str, Any], scanned: Scanned) -> ChatPromptValue:
        template, placement, key = self._template, scanned.placement, self._context_key
        if scanned.passages or key in template.required | values.keys():
            values = {**values, key: placement.context}
        placed = [*template.slots, *["context"] * (key in template.variables)]
        preamble, chat = template.render(values, placement)
        return ChatPromptValue(
            messages=self._runner.form.weave(placement, preamble, chat, placed=placed)
        )
