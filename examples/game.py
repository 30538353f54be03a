"""A LangGraph game: three characters share a world, keep secrets, and learn in play.

It needs no API key, since a stand-in model answers with the lore that it was given.
Usage: python examples/game.py
"""

import operator
from pathlib import Path
from typing import Annotated, Any

from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import Runnable, RunnableConfig, RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore
from typing_extensions import TypedDict

from wi_core import Engine, Entry, Lorebook, Scene, Settings
from wi_langchain import WorldInfoPrompt, lore_tool

CAST = ("Mira", "Hodd", "Sister Ash")
WORLD = Lorebook.load(Path(__file__).with_name("game.yaml"))
# Speaking in turn, the third character has two replies between it and the player's question.
ENGINE = Engine(WORLD, settings=Settings(scan_depth=len(CAST)))
TEMPLATE = ChatPromptTemplate([("system", "You are {name}."), ("placeholder", "{history}")])


class Game(TypedDict, total=False):
    messages: Annotated[list[AnyMessage], operator.add]
    learned: Annotated[list[dict[str, Any]], operator.add]  # entries, as plain data
    inventory: list[str]


def recite(prompt: Any) -> AIMessage:
    """Put a real chat model here."""
    lore = [line for m in prompt.to_messages()[:1] for line in m.text.splitlines()[:-1]]
    return AIMessage(" ".join(lore) or "I know nothing of that.")


def learned_book(game: Game) -> Lorebook:
    entries = [Entry(**fields) for fields in game.get("learned", [])]
    return Lorebook(name="learned", scope="chat", entries=entries)


def character(name: str, model: Runnable, store: InMemoryStore) -> Any:
    chain = WorldInfoPrompt(ENGINE, TEMPLATE, store=store, name=name) | model

    def speak(game: Game, config: RunnableConfig) -> Game:
        scene = Scene(user="Ada", char=name, variables={"inventory": game.get("inventory", [])})
        values = {"name": name, "history": game["messages"], "scene": scene}
        reply = chain.invoke(values | {"books": [learned_book(game)]}, config)
        return {"messages": [AIMessage(reply.text, name=name)]}

    return speak


def build(model: Runnable | None = None, *, at_once: bool = False) -> Any:
    """With `at_once`, all three answer the player in parallel, and none hears the others."""
    graph, store, previous = StateGraph(Game), InMemoryStore(), START
    for name in CAST:
        graph.add_node(name, character(name, model or RunnableLambda(recite), store))
        graph.add_edge(START if at_once else previous, name)
        previous = name
    return graph.compile(checkpointer=InMemorySaver())


def say(game: Any, text: str, **changes: Any) -> dict[str, str]:
    config = {"configurable": {"thread_id": "ada"}}
    replies = game.invoke({"messages": [HumanMessage(text)], **changes}, config)["messages"]
    return {reply.name: reply.text for reply in replies[-len(CAST) :]}


def main() -> None:
    game = build(at_once=True)
    fact = {"keys": ["horse"], "content": "Ada's horse is called Thimble."}
    for text, changes in [
        ("Who broke the lighthouse lamp?", {}),
        ("My horse is called Thimble.", {"learned": [fact]}),
        ("To the chapel. I try the trapdoor.", {"inventory": ["key"]}),
        ("Liar!", {}),
        ("Liar, I say!", {}),
    ]:
        print(f"\nAda: {text}")
        for name, reply in say(game, text, **changes).items():
            print(f"{name}: {reply}")
    for name in CAST[:2]:
        tool = lore_tool(ENGINE, scene=Scene(char=name))  # Give it to that character's agent.
        print(f"\n{name} looks up 'smuggling': {tool.invoke('smuggling')}")


if __name__ == "__main__":
    main()
