"""Models that record what they are sent, and retrievers with fixed answers."""

import json
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from llama_index.core.base.llms.types import (
    ChatMessage,
    ChatResponse,
    CompletionResponse,
    LLMMetadata,
)
from llama_index.core.llms import CustomLLM
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.llms.llm import ToolSelection
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, TextNode
from pydantic import Field


class Recorder:
    def __init__(self):
        self.prompts, self.reply, self.failures = [], "ok", 0

    def answer(self, prompt):
        if self.failures:
            self.failures -= 1
            raise ConnectionError("the model is down")
        self.prompts.append(list(prompt))
        return self.reply

    @property
    def text(self):
        return "\n".join(str(message.content) for message in self.prompts[-1])


class LangChainModel(BaseChatModel):
    """Calls the tool `look` as many times as `tool_calls` says, in each turn."""

    log: Any = Field(default_factory=Recorder)
    tool_calls: int = 0
    arguments: dict = Field(default_factory=dict)

    @property
    def _llm_type(self):
        return "recorder"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        reply = AIMessage(self.log.answer(messages))
        # Stored messages have ids, and lore has none.
        asked = [i for i, m in enumerate(messages) if isinstance(m, HumanMessage) and m.id]
        made = sum(m.type == "tool" for m in messages[max(asked, default=0) :])
        if made < self.tool_calls:
            call = {"name": "look", "args": self.arguments, "id": f"call{len(self.log.prompts)}"}
            reply = AIMessage("Let me look for a dragon.", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=reply)])


class LlamaIndexModel(CustomLLM):
    log: Any = Field(default_factory=Recorder)

    @property
    def metadata(self):
        return LLMMetadata(is_chat_model=True, context_window=100_000)

    def chat(self, messages, **options):
        return ChatResponse(message=ChatMessage(self.log.answer(messages), role="assistant"))

    def stream_chat(self, messages, **options):
        reply = self.log.answer(messages)
        for end in range(1, len(reply) + 1):
            so_far = ChatMessage(reply[:end], role="assistant")
            yield ChatResponse(message=so_far, delta=reply[end - 1])

    def complete(self, prompt, formatted=False, **options):
        return CompletionResponse(text=self.log.answer([ChatMessage(prompt)]))

    def stream_complete(self, prompt, formatted=False, **options):
        yield self.complete(prompt)


def node(text, score=0.5, **metadata):
    return NodeWithScore(node=TextNode(text=text, metadata=metadata), score=score)


class Finds(BaseRetriever):
    """Takes a list of nodes, or a function of the query."""

    def __init__(self, found):
        super().__init__()
        self._found = found

    def _retrieve(self, query_bundle):
        return self._found(query_bundle.query_str) if callable(self._found) else list(self._found)


class ToolUser(LlamaIndexModel, FunctionCallingLLM):
    """Calls the tool `call` once in each turn and then replies: natively, or in ReAct's words."""

    call: str | None = "look"
    in_words: bool = False
    arguments: dict = Field(default_factory=dict)

    @property
    def metadata(self):
        return LLMMetadata(is_function_calling_model=True, context_window=100_000)

    def chat(self, messages, **options):
        reply, last = self.log.answer(messages), messages[-1]
        is_due = self.call and last.role == "user" and "Observation" not in last.content
        if self.in_words:
            action = f"Action: {self.call}\nAction Input: {json.dumps(self.arguments)}"
            step = action if is_due else f"Answer: {reply}"
            return ChatResponse(message=ChatMessage(f"Thought: Hmm.\n{step}", role="assistant"))
        extra = {"tool_calls": [self.call]} if is_due else {}
        return ChatResponse(message=ChatMessage(reply, role="assistant", additional_kwargs=extra))

    def stream_chat(self, messages, **options):
        yield self.chat(messages)

    def get_tool_calls_from_response(self, response, **options):
        arguments = (
            {"to_agent": "guide", "reason": "lore"} if self.call == "handoff" else self.arguments
        )
        calls = response.message.additional_kwargs.get("tool_calls", [])
        return [ToolSelection(tool_id="1", tool_name=c, tool_kwargs=arguments) for c in calls]

    def _prepare_chat_with_tools(self, tools, user_msg=None, chat_history=None, **options):
        return {"messages": chat_history}
