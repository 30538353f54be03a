"""A chat template with the lore in it."""

import asyncio
import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.prompt_values import ChatPromptValue
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import Runnable, RunnableConfig, RunnableSequence, ensure_config
from pydantic import BaseModel, ConfigDict, create_model

from wi_core import Engine, LorebookError
from wi_core.adapter import Call, Model, Placement, PromptOptions, Scanned, Turn, model_of
from wi_langchain.later_steps import (
    OpenPrompt,
    cuts_messages,
    is_in_chain,
    is_known,
    keeping_lore,
)
from wi_langchain.messages import LangChainMessages
from wi_langchain.runner import State, arun, for_chained_model, run, turn_of
from wi_langchain.store import as_store
from wi_langchain.stored import Books, Shelf, chat_id_of
from wi_langchain.template import Template


class WorldInfoPrompt(Runnable[dict[str, Any], ChatPromptValue]):
    """Renders your template and places the activated lore in it. Use it where the template was.

    Each chat's state is kept in `store`, under the config's `thread_id` or `session_id` and any
    `user_id`. `scene`, `trigger`, `force`, `message_count` and `books` may be keys of the input,
    and so may retrieved documents, under `context_key`. It also takes the `PromptOptions`.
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
        **options: Any,
    ) -> None:
        self._options = PromptOptions(engine=engine, **options)
        self._template = Template(template, history_key, input_key)
        self._history_key, self._input_key, self._context_key = history_key, input_key, context_key
        self._store, self._state_name = as_store(store), name
        self._known: tuple[Engine, Books] | None = None
        self._model, self._is_trimmed = Model(), False  # by the step that it is piped into

    def invoke(
        self, input: dict[str, Any], config: RunnableConfig | None = None, **kwargs: Any
    ) -> ChatPromptValue:
        """The prompt for this turn. It reads and updates the chat's stored state."""
        if not (shelf := self._shelf_in(config := ensure_config(config), input, kwargs)):
            return self.invoke_with_state(input, None, config, **kwargs)[0]
        state = shelf.state_in(found := self._read(shelf))
        prompt, after = self.invoke_with_state(input, state, config, **kwargs)
        if after and after is not state:
            self._store.mset(shelf.to_store(after, found))
        return prompt

    async def ainvoke(
        self, input: dict[str, Any], config: RunnableConfig | None = None, **kwargs: Any
    ) -> ChatPromptValue:
        """`invoke`, without blocking the event loop."""
        if not (shelf := self._shelf_in(config := ensure_config(config), input, kwargs)):
            return (await self.ainvoke_with_state(input, None, config, **kwargs))[0]
        found = dict(zip(shelf.keys, await self._store.amget(shelf.keys), strict=True))
        if keys := shelf.older_keys(found):
            found |= zip(keys, await self._store.amget(keys), strict=True)
        state = shelf.state_in(found)
        prompt, after = await self.ainvoke_with_state(input, state, config, **kwargs)
        if after and after is not state:
            await self._store.amset(shelf.to_store(after, found))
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
            scanned = run(turn, state, config)
            state = scanned.state
            return self._prompt(values, scanned, run_manager)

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
            scanned = await arun(turn, state, config)
            state = scanned.state
            # Fitting counts tokens, which must not hold up the event loop.
            return await asyncio.to_thread(self._prompt, values, scanned, run_manager)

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
        """The next step decides where the lore can go, so the chain gets a copy that knows it."""
        prompt = copy.copy(self)
        prompt._model, prompt._is_trimmed = model_of(other), cuts_messages(other)
        return RunnableSequence(prompt, keeping_lore(other) if prompt._is_trimmed else other)

    def pipe(self, *others: Any, name: str | None = None) -> Any:
        """The same as `|`."""
        return (self | others[0]).pipe(*others[1:], name=name)

    def get_state(
        self, chat_id: object, *, user_id: object = None, char: str | None = None
    ) -> State:
        """The stored state of a chat, or None. `char` is one that its calls named."""
        shelf = self._shelf(chat_id, user_id, char)
        return shelf.state_in(self._read(shelf))

    def forget(self, chat_id: object, *, user_id: object = None) -> None:
        """Deletes a chat's stored state, for all its characters. It goes with clearing the chat."""
        shelf = self._shelf(chat_id, user_id, None)
        found = dict(zip(shelf.every_key, self._store.mget(shelf.every_key), strict=True))
        self._store.mdelete(shelf.to_forget(found))
        if shelf.lacks_a_user(found):
            raise LorebookError(
                f"the chat {chat_id!r} was stored with a user_id, so pass that as user_id= too"
            )

    def _read(self, shelf: Shelf) -> dict[str, Any]:
        found = dict(zip(shelf.keys, self._store.mget(shelf.keys), strict=True))
        if keys := shelf.older_keys(found):
            found |= zip(keys, self._store.mget(keys), strict=True)
        return found

    def _shelf_in(
        self, config: RunnableConfig, given: Any, keywords: Mapping[str, Any]
    ) -> Shelf | None:
        if (chat_id := chat_id_of(config)) is None:
            return None
        scene = {**(given if isinstance(given, Mapping) else {}), **keywords}.get("scene")
        scene = self._call({"scene": scene}, keywords).scene
        return self._shelf(
            chat_id, config["configurable"].get("user_id"), scene.char if scene else None
        )

    def _shelf(self, chat_id: object, user: object, char: str | None) -> Shelf:
        engine, known, scene = self._options.current_engine(), self._known, self._options.scene
        if known is None or known[0] is not engine:
            known = self._known = engine, Books.of(engine, known[1] if known else None)
        own, name = scene.char if scene else None, self._state_name
        return Shelf(known[1], chat_id, name=name, user=user, own_char=own, char=char)

    def _call(self, values: Mapping[str, Any], keywords: Mapping[str, Any]) -> Call:
        shared = self._template.variables - keywords.keys()
        return Call.of(values, shared=shared, engine=self._options.current_engine)

    def _required(self) -> frozenset[str]:
        """The template's variables that the caller must give. A vector search fills the context."""
        supplied = [self._context_key] if self._options.semantic is not None else []
        return frozenset(self._template.required).difference(supplied)

    def _values(self, given: Any, keywords: Mapping[str, Any]) -> dict[str, Any]:
        if not isinstance(given, Mapping):
            given = {self._history_key if isinstance(given, list) else self._input_key: given}
        values = {**given, **keywords}
        if missing := self._required().difference(values):
            raise KeyError(f"the input lacks the template's variables {sorted(missing)}")
        return values

    def _turn(self, values: Mapping[str, Any], keywords: Mapping[str, Any]) -> Turn:
        keys = self._history_key, self._input_key, self._context_key
        return turn_of(
            self._options,
            values,
            self._call(values, keywords),
            keys,
            is_chained=self._model.keeps_the_chat,
            by_character=self._state_name is None,
        )

    def _prompt(
        self, values: dict[str, Any], scanned: Scanned, run_manager: object
    ) -> ChatPromptValue:
        template, placement, key = self._template, scanned.placement, self._context_key
        if scanned.passages or key in template.required | values.keys():
            values = {**values, key: placement.context}
        placed = [*template.slots, *["context"] * (key in template.variables)]
        preamble, chat = template.render(values, placement)
        form = self._options.form(LangChainMessages, model=self._model)

        def weave(form: LangChainMessages, placement: Placement) -> list[BaseMessage]:
            woven = form.weave(placement, preamble, chat, placed=placed)
            if not form.model.keeps_the_chat:
                return woven
            return for_chained_model(form, placement, woven, was_known=self._model.keeps_the_chat)

        messages = weave(form, placement)
        if not self._is_trimmed and (is_known(self._model) or not is_in_chain(run_manager)):
            return ChatPromptValue(messages=messages)

        def for_model(model: Model) -> list[BaseMessage]:
            return (
                weave(replace(form, model=model), placement) if is_known(model) else list(messages)
            )

        def for_cutting() -> list[BaseMessage]:
            """No step cuts the newest message, so the active lore has to be there."""
            bare, ends = placement.without_lingering(), [messages[0], messages[-1]]
            is_safe = bare is placement or form.restore(placement, messages, ends) == ends
            return list(messages) if is_safe else weave(form, bare)

        restore = partial(form.restore, placement, messages)
        return OpenPrompt.of(messages, for_model, for_cutting, restore)
