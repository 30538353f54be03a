"""A chat template with the lore in it."""

import copy
import reprlib
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from langchain_core.language_models import BaseLanguageModel
from langchain_core.prompt_values import ChatPromptValue
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import (
    Runnable,
    RunnableConfig,
    RunnableSequence,
    RunnableWithFallbacks,
    ensure_config,
)
from pydantic import BaseModel, ConfigDict, create_model

from wi_core import Engine
from wi_core.adapter import Call, Keeper, KeepsJournals, Steps, arun, model_of, run, unwrapped
from wi_langchain.messages import LangChainMessages, chat_of
from wi_langchain.runner import ChatOptions, InRun, State, in_scene, turn_of
from wi_langchain.store import as_store
from wi_langchain.stored import Books, Shelf, chat_id_of
from wi_langchain.template import Template

Input = dict[str, Any]
_STORED: Any = object()  # in place of a state, when it is the one in the store


class WorldInfoPrompt(Runnable[dict[str, Any], ChatPromptValue], KeepsJournals):
    """Renders your template and places the activated lore in it. Use it where the template was.

    The prompt is fitted and marked for `model`, or else for the model that it is piped into
    directly. Each chat's state is kept in `store`, under the config's `thread_id` or `session_id`,
    any `user_id`, and the `name` or else the character. `scene`, `trigger`, `force`,
    `message_count` and `books` may be keys of the input, and so may retrieved documents, under
    `context_key`. It also takes the `PromptOptions`, where `scene` may be a function of the
    input, and `journal_per="user"`, for one journal across all of a user's chats.
    """

    def __init__(
        self,
        engine: Engine | Callable[[], Engine],
        template: ChatPromptTemplate,
        *,
        model: Runnable[Any, Any] | None = None,
        history_key: str = "history",
        input_key: str = "input",
        context_key: str = "context",
        store: Any = None,
        name: str | None = None,
        **options: Any,
    ) -> None:
        if not isinstance(model, Runnable | None):
            raise TypeError(f"expected model= to be a chat model, not {reprlib.repr(model)}")
        self._options = ChatOptions(engine=engine, **options)
        self._template = Template(template, history_key, input_key)
        self._keys = history_key, input_key, context_key
        self._store, self._state_name, self._model = as_store(store), name, model
        self._next_step: str | None = None  # the name of the step that it is piped into
        self._known: tuple[Engine, Books] | None = None
        self._has_warned = False
        self._is_per_user = self._options.journal_per == "user"

    def invoke(
        self, input: dict[str, Any], config: RunnableConfig | None = None, **kwargs: Any
    ) -> ChatPromptValue:
        """The prompt for this turn. It reads and updates the chat's stored state."""
        return self.invoke_with_state(input, _STORED, config, **kwargs)[0]

    async def ainvoke(
        self, input: dict[str, Any], config: RunnableConfig | None = None, **kwargs: Any
    ) -> ChatPromptValue:
        """`invoke`, without blocking the event loop."""
        return (await self.ainvoke_with_state(input, _STORED, config, **kwargs))[0]

    def invoke_with_state(
        self, input: Input, state: State, config: RunnableConfig | None = None, **kwargs: Any
    ) -> tuple[ChatPromptValue, State]:
        """The prompt and the new state, for a caller that keeps it, such as a graph's node."""

        def build(given: Any, config: RunnableConfig) -> ChatPromptValue:
            nonlocal state
            value, state = run(self._steps(given, kwargs, state, config))
            return value

        return self._call_with_config(build, input, config, run_type="prompt"), state  # type: ignore[arg-type]

    async def ainvoke_with_state(
        self, input: Input, state: State, config: RunnableConfig | None = None, **kwargs: Any
    ) -> tuple[ChatPromptValue, State]:
        """`invoke_with_state`, without blocking the event loop."""

        async def build(given: Any, config: RunnableConfig) -> ChatPromptValue:
            nonlocal state
            value, state = await arun(self._steps(given, kwargs, state, config))
            return value

        return await self._acall_with_config(build, input, config, run_type="prompt"), state  # type: ignore[arg-type]

    def get_input_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        """The template's own variables, as `as_tool` and servers need them."""
        history = self._keys[0]
        names = sorted(self._required())
        fields: dict[str, Any] = {name: (list if name == history else str, ...) for name in names}
        if history in self._template.variables:
            fields.setdefault(history, (list, []))
        return create_model("WorldInfoPromptInput", __config__=ConfigDict(extra="allow"), **fields)

    def __or__(self, other: Any) -> Any:
        """The chain gets a copy that knows its next step, which may be the model."""
        prompt, step = copy.copy(self), unwrapped(other)[0]
        prompt._next_step = getattr(step, "name", None)
        if self._model is None and _is_model(step):
            prompt._model = other
        if isinstance(self._options.engine, Engine):
            prompt._check_next_step(self._options.engine, None)
        return RunnableSequence(prompt, other)

    def pipe(self, *others: Any, name: str | None = None) -> Any:
        """The same as `|`."""
        return (self | others[0]).pipe(*others[1:], name=name)

    def get_state(
        self, chat_id: object, *, user_id: object = None, char: str | None = None
    ) -> State:
        """The stored state of a chat, or None. `char` is one that its calls named."""
        return run(self._shelf(chat_id, user_id, char).load())

    def forget(self, chat_id: object, *, user_id: object = None) -> None:
        """Deletes a chat's state and journal, for all its characters."""
        run(self._shelf(chat_id, user_id, None).forget())

    def _steps(
        self, given: Any, keywords: Mapping[str, Any], state: State, config: RunnableConfig
    ) -> Steps[tuple[ChatPromptValue, State]]:
        values, engine = self._values(given, keywords), self._options.current_engine
        call = Call.of(values, shared=self._template.variables - keywords.keys(), engine=engine)
        call = in_scene(call, self._options, values)
        host = InRun(None if state is _STORED else state, config)
        if state is _STORED and (chat_id := chat_id_of(config)) is not None:
            user = ensure_config(config)["configurable"].get("user_id")
            host = self._shelf(chat_id, user, call.scene.char if call.scene else None)
            host.config = config
        elif self._options.learner is not None and (state is _STORED or self._is_per_user):
            raise ValueError(
                "learn= keeps the journal in the store, so invoke the prompt with a chat's id, "
                "as in config={'configurable': {'thread_id': …}}"
            )
        self._check_next_step(engine(), config)
        self._warn_of_no_model()
        form = self._options.form(LangChainMessages, model=model_of(self._model, config))
        by_character = self._state_name is None
        turn = turn_of(self._options, form, values, call, self._keys, by_character=by_character)
        scanned = yield from turn.steps(
            host, lambda lore: self._template.render(values, lore, self._keys[2])
        )
        messages = scanned.prompt.messages if scanned.prompt else []
        return ChatPromptValue(messages=messages), scanned.state

    def _keeper(
        self, chat_id: object, history: Any = (), *, user_id: object = None, char: str | None = None
    ) -> Steps[Keeper]:
        shelf = self._shelf(chat_id, user_id, char)
        yield from shelf.check_character()
        pages, scene = shelf.pages(char), self._options.scene_for(char)
        return Keeper(self._options, pages, LangChainMessages(), chat_of(history, None), scene)

    def _check_next_step(self, engine: Engine, config: RunnableConfig | None) -> None:
        """A later step has the last word, so one that would undo our work has to go first."""
        if self._next_step not in ("trim_messages", "filter_messages"):
            return
        settings, model = engine.settings, model_of(self._model, config)
        may_recall = settings.recall_budget != 0 and (settings.max_context or model.context)
        if self._next_step == "trim_messages":
            is_harmful = settings.layout == "append" or model.keeps_the_chat
            harm = "cut active lore"
        else:
            is_harmful = bool(may_recall)
            harm = "miss the old messages that we recall into the newest"
        if is_harmful:
            raise ValueError(
                f"after WorldInfoPrompt, {self._next_step} would {harm}. Put that step first, as "
                f"in RunnablePassthrough.assign(history=itemgetter('history') | {self._next_step}"
                "(…)) | prompt"
            )

    def _warn_of_no_model(self) -> None:
        if self._model is None and self._options.cache_mark == "auto" and not self._has_warned:
            self._has_warned = True
            if (layout := self._options.current_engine().settings.layout) != "positions":
                warnings.warn(
                    f"layout={layout!r} needs cache marks at most providers, and this prompt has "
                    "no model to write them for. Pass model=, or cache_mark=False",
                    stacklevel=2,
                )

    def _shelf(self, chat_id: object, user: object, char: str | None) -> Shelf:
        engine, known = self._options.current_engine(), self._known
        scene = self._options.fixed_scene
        if known is None or known[0] is not engine:
            known = self._known = engine, Books.of(engine, known[1] if known else None)
        own, name = scene.char if scene else None, self._state_name
        return Shelf(
            self._store,
            known[1],
            chat_id,
            name=name,
            user=user,
            own_char=own,
            char=char,
            is_per_user=self._is_per_user,
        )

    def _required(self) -> frozenset[str]:
        """The template's variables that the caller must give. A vector search fills the context."""
        supplied = [self._keys[2]] if self._options.semantic is not None else []
        return frozenset(self._template.required).difference(supplied)

    def _values(self, given: Any, keywords: Mapping[str, Any]) -> dict[str, Any]:
        if not isinstance(given, Mapping):
            given = {self._keys[0 if isinstance(given, list) else 1]: given}
        values = {**given, **keywords}
        if missing := self._required().difference(values):
            raise KeyError(f"the input lacks the template's variables {sorted(missing)}")
        return values


def _is_model(step: object) -> bool:
    if isinstance(step, RunnableWithFallbacks):
        return _is_model(unwrapped(step.runnable)[0])
    return isinstance(step, BaseLanguageModel)
