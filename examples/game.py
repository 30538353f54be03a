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

from wi_core import Engine, Journal, Lorebook, Scene, Settings
from wi_langchain import WorldInfoPrompt, lore_tool

CAST = ("Mira", "Hodd", "Sister Ash")
WORLD = Lorebook.load(Path(__file__).with_name("game.yaml"))
# Speaking in turn, the third character has two replies between it and the player's question.
ENGINE = Engine(WORLD, settings=Settings(scan_depth=len(CAST)))
TEMPLATE = ChatPromptTemplate([("system", "You are {name}."), ("placeholder", "{history}")])


class Game(TypedDict, total=False):
    messages: Annotated[list[AnyMessage], operator.add]
    journal: dict[str, Any]  # what has happened in play, as plain data
    inventory: list[str]


def recite(prompt: Any) -> AIMessage:
    """Put a real chat model here."""
    lore = [line for m in prompt.to_messages()[:1] for line in m.text.splitlines()]
    lore = [line for line in lore if not line.startswith(("You are", "<", "Established"))]
    return AIMessage(" ".join(lore) or "I know nothing of that.")


def journal_of(game: Game) -> Journal:
    return Journal.from_dict(game["journal"]) if "journal" in game else Journal()


def character(name: str, model: Runnable, store: InMemoryStore) -> Any:
    def scene(game: Game) -> Scene:
        return Scene(user="Ada", char=name, variables={"inventory": game.get("inventory", [])})

    # With learn=model, each character would keep a journal of its own. Here the game writes one.
    chain = WorldInfoPrompt(ENGINE, TEMPLATE, store=store, name=name, scene=scene) | model

    def speak(game: Game, config: RunnableConfig) -> Game:
        facts = journal_of(game).book(game["messages"])
        reply = chain.invoke(
            {**game, "name": name, "history": game["messages"], "books": facts}, config
        )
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


def say(game: Any, text: str, fact: dict[str, Any] | None = None, **changes: Any) -> dict[str, str]:
    """A `fact` is tied to this message, so a rewind would take it back too."""
    config = {"configurable": {"thread_id": "ada"}}
    if fact:
        now = game.get_state(config).values
        chat = [*now.get("messages", []), HumanMessage(text)]
        changes["journal"] = journal_of(now).write(**fact, chat=chat).to_dict()
    replies = game.invoke({"messages": [HumanMessage(text)], **changes}, config)["messages"]
    return {reply.name: reply.text for reply in replies[-len(CAST) :]}


def main() -> None:
    game = build(at_once=True)
    horse = {"title": "Horse", "text": "Ada's horse is called Thimble."}
    lit = {"title": "Relit", "text": "Ada has lit the tower again.", "amends": "Lighthouse"}
    for text, changes in [
        ("Who broke the lighthouse lamp?", {}),
        ("My horse is called Thimble.", {"fact": horse}),
        ("I climb the lighthouse with a torch.", {"fact": lit}),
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
