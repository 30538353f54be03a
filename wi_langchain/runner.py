"""A turn inside a LangChain run."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar, Literal

from langchain_core.callbacks import adispatch_custom_event, dispatch_custom_event
from langchain_core.runnables import RunnableConfig

from wi_core.adapter import Call, Host, Options, PromptOptions, Scanned, Steps, Turn, Wait
from wi_langchain.documents import as_documents
from wi_langchain.messages import LangChainMessages, chat_of

EVENT = "world_info"
State = dict[str, Any] | None


class ChatOptions(PromptOptions):
    """With `journal_per="user"`, all of a user's chats share one journal, which is in a store."""

    _takes_a_scene_function: ClassVar[bool] = True
    journal_per: Literal["chat", "user"] = "chat"


class InRun(Host):
    def __init__(self, state: State, config: RunnableConfig | None) -> None:
        self.state, self.config = state, config

    def report(self, scanned: Scanned) -> Steps[None]:
        """The event needs a run to belong to, and a handler to hear it."""
        callbacks = (self.config or {}).get("callbacks")
        if getattr(callbacks, "handlers", None) and getattr(callbacks, "parent_run_id", None):
            data = scanned.result.to_dict()
            yield Wait(
                partial(dispatch_custom_event, EVENT, data, config=self.config),
                partial(adispatch_custom_event, EVENT, data, config=self.config),
            )


def in_scene(call: Call, options: Options, shown: object) -> Call:
    """With what a `scene=` function makes of the input or the state that it is `shown`."""
    return call.over(options.scene(shown)) if callable(options.scene) else call


def turn_of(
    options: Options,
    form: LangChainMessages,
    values: Mapping[str, Any],
    call: Call,
    keys: tuple[str, str, str] = ("history", "input", "context"),
    **more: Any,
) -> Turn:
    """From a runnable's input. `keys` name its history, its new message and its documents."""
    earlier, said, documents = map(values.get, keys)
    origin: Any = "withheld" if earlier is None else "given"
    turn = Turn(options, form, chat_of(earlier, said), call, history=origin, **more)
    turn.add(as_documents(documents))
    return turn
