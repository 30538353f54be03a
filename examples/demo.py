"""A short chat through a real LangChain chain, and one LlamaIndex query. It needs no API key.

Usage: python examples/demo.py [BOOK]
"""

import sys
from pathlib import Path

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage
from langchain_core.prompts import ChatPromptTemplate
from llama_index.core import SummaryIndex
from llama_index.core.llms import MockLLM
from llama_index.core.schema import TextNode

from wi_core import Engine, Lorebook, LorebookError, Message, ScanResult, Scene, Settings
from wi_langchain import WorldInfoPrompt
from wi_llamaindex import WorldInfoPostprocessor

SALTMERE = Path(__file__).with_name("saltmere.yaml")
SCRIPT = [
    "Is there an inn where I can sleep?",
    "What is the weather like? And is there a bounty?",
    "I have come to slay the dragon.",
]
FOLLOW_UP = [
    "Who runs the ferry?",
    "An old man.",
    "Is he honest?",
    "Mostly.",
    "What does he charge?",
]
SCENE = Scene(user="Ada", char="Mira", authors_note="Keep replies short.")
TEMPLATE = ChatPromptTemplate.from_messages(
    [
        ("system", "You are Mira, a guide. {{outlet::quest}}"),
        ("placeholder", "{history}"),
        ("human", "{input}"),
    ]
)


def printable(text: str) -> str:
    """A stranger's book must not be able to drive the terminal."""
    return "".join(c if c.isprintable() or c in "\n\t　" else ascii(c)[1:-1] for c in text)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def say(text: str) -> None:
    print(printable(text.replace("\r\n", "\n")))


def script_for(book: Lorebook) -> list[str]:
    """Someone else's book gets a chat about its own first keys."""
    keys = [key for entry in book if entry.enabled for key in entry.keys[:1] if key[0] != "/"]
    return [f"Tell me about {key}." for key in keys[:3]] or ["Hello."]


def show(result: ScanResult, book: Lorebook) -> None:
    explanations = [result.explain(f"{book.name}.{entry.uid}") for entry in book]
    for activation in result.activated:
        say(f"  + {result.explain(activation.id)}")
    for miss in [why for why in explanations if why.key and not why.activated][:5]:
        say(f"  - {miss}")
    say(f"  {result.tokens} of {result.budget} tokens")


def chat_through_langchain(engine: Engine, script: list[str]) -> None:
    scans, prompts, history = [], [], []
    prompt = WorldInfoPrompt(engine, TEMPLATE, scene=SCENE, on_scan=scans.append)
    model = FakeListChatModel(responses=["Follow me.", "Let me think.", "Are you sure?"])
    chain = prompt | (lambda value: prompts.append(value) or value) | model
    for text in script:
        reply = chain.invoke(
            {"input": text, "history": history}, {"configurable": {"thread_id": 1}}
        )
        history += [HumanMessage(text), reply]
        say(f"\nAda: {text}")
        show(scans[-1], engine.books[0])
        say(f"Mira: {reply.text}")
    say("\n== The final prompt ==")
    for message in prompts[-1].to_messages():
        say(f"[{message.type}] {shortened(message.text, 2000)}")


def follow_up(book: Lorebook, texts: list[str]) -> None:
    say(f"\n== A follow-up: {texts[-1]!r}, four messages after {texts[0]!r} ==")
    chat = [Message(text, ("user", "assistant")[i % 2]) for i, text in enumerate(texts)]
    for selection in ("order", "relevance"):
        result = Engine(book, settings=Settings(selection=selection, seed=1)).scan(chat)
        guesses = [a for a in result.activated if a.reason in ("recalled", "related")]
        say(f"By {selection}:" + " the topic is lost." * (not guesses))
        for guess in guesses:
            say(f"  + {result.explain(guess.id)}")


def query_through_llamaindex(engine: Engine, question: str) -> None:
    index = SummaryIndex([TextNode(text="The guide's fee is one silver a day.")])
    lore = WorldInfoPostprocessor(engine=engine, scene=SCENE)
    response = index.as_query_engine(llm=MockLLM(), node_postprocessors=[lore]).query(question)
    say(f"\n== A LlamaIndex query engine's context for {question!r} ==")
    for node in response.source_nodes:
        say(f"[{node.metadata.get('lore_id', 'document')}] {shortened(node.text, 100)}")


def main(path: str | None) -> None:
    book = Lorebook.load(path or SALTMERE)
    script = script_for(book) if path else SCRIPT
    engine = Engine(book, settings=Settings(seed=1))
    say(f"== {book.name}: {len(book)} entries, through a LangChain chain ==")
    chat_through_langchain(engine, script)
    follow_up(book, [script[0], *FOLLOW_UP[1:]] if path else FOLLOW_UP)
    query_through_llamaindex(engine, script[0])


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="replace")  # Not every terminal can show every script.
    try:
        main(sys.argv[1] if sys.argv[1:] else None)
    except LorebookError as error:
        sys.exit(printable(f"error: {error}"))
