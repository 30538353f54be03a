"""Vector hits go through the rules, on every adapter. Here the vector search is scripted."""

import asyncio
import threading

import pytest
from langchain_core.documents import Document
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda

from apps import ADAPTERS, TEMPLATE, Agent, GraphNode, Prompt, Retriever
from fakes import Finds, LlamaIndexModel, node
from helpers import engine_of, entry
from story import lore_in
from wi_core import Engine, Lorebook, Scene
from wi_langchain import WorldInfoPrompt, WorldInfoRetriever, to_documents
from wi_llamaindex import WorldInfoChatEngine, WorldInfoPostprocessor, to_nodes

ENGINE = engine_of(
    entry("dragon", "dragon", content="<_dragon_> She has a cave."),
    entry("cave", "cave"),
    entry("off", enabled=False),
    entry("tax", "tax"),
)
HITS = [
    ("stale text", {"lore_id": "world.dragon"}),
    ("stale text", {"lore_id": "world.dragon"}),
    ("stale text", {"lore_id": "world.off"}),
    ("stale text", {"lore_id": "world.deleted"}),
    ("A page on the tax.", {}),
]


@pytest.fixture(params=ADAPTERS)
def make_app(request):
    def make(search, **options):
        if adapter.func in (Retriever, Prompt, GraphNode, Agent):
            semantic = RunnableLambda(lambda q: [Document(t, metadata=m) for t, m in search(q)])
        else:
            semantic = Finds(lambda q: [node(text, **metadata) for text, metadata in search(q)])
        return adapter(ENGINE, semantic=semantic, **options)

    adapter = ADAPTERS[request.param]
    return make


@pytest.mark.parametrize("scan_retrieved", [False, True])
def test_hits_are_replaced_by_the_engines_output_and_documents_pass(make_app, scan_retrieved):
    prompt = make_app(lambda query: HITS, scan_retrieved=scan_retrieved).say([], "a lizard")
    assert lore_in(prompt) == {"dragon", "cave"} | ({"tax"} if scan_retrieved else set())
    counts = [prompt.count(text) for text in ("<_dragon_>", "A page on the tax.", "stale")]
    assert counts == [1, 1, 0]


@pytest.mark.parametrize(("depth", "query"), [(None, "two\nthree"), (1, "three")])
def test_the_query_is_the_last_messages(make_app, depth, query):
    asked = []
    history = [{"role": "user", "content": "one"}, {"role": "assistant", "content": "two"}]
    make_app(lambda text: asked.append(text) or [], query_depth=depth).say(history, "three")
    assert asked == [query]


def test_a_failing_store_raises_or_by_option_warns(make_app):
    def broken(query):
        raise TimeoutError("no store")

    with pytest.raises(TimeoutError, match="no store"):
        make_app(broken).say([], "tax")
    with pytest.warns(RuntimeWarning, match="only keys were used.*no store"):
        assert lore_in(make_app(broken, on_semantic_error="warn").say([], "tax")) == {"tax"}


def test_incoming_documents_and_nodes_with_a_lore_id_are_hits():
    context = [Document(text, metadata=metadata) for text, metadata in HITS]
    documents = WorldInfoRetriever(engine=ENGINE).invoke("a lizard", context=context)
    assert [d.id for d in documents[:2]] == ["world.dragon", "world.cave"]
    assert documents[2:] == context[-1:]

    incoming = [node(text, **metadata) for text, metadata in HITS]
    nodes = WorldInfoPostprocessor(engine=ENGINE).postprocess_nodes(incoming, query_str="a lizard")
    assert [n.node_id for n in nodes] == [incoming[-1].node_id, "world.dragon", "world.cave"]


def test_the_similarity_cutoff_drops_weak_hits_and_no_document():
    incoming = [
        node("hit", 0.1, lore_id="world.dragon"),
        node("hit", 0.5, lore_id="world.tax"),
        node("A page.", 0.1),
    ]
    lore = WorldInfoPostprocessor(engine=ENGINE, similarity_cutoff=0.5)
    assert [n.text for n in lore.postprocess_nodes(incoming, query_str="x")] == [
        "A page.",
        "<_tax_>",
    ]


def test_documents_go_to_the_templates_own_variable():
    template = ChatPromptTemplate([("system", "S"), ("human", "[{context}] {input}")])
    context = [Document(text, metadata=metadata) for text, metadata in HITS]
    value = WorldInfoPrompt(ENGINE, template).invoke({"input": "Q", "context": context})
    assert [message.content for message in value.to_messages()] == [
        "<_dragon_> She has a cave.\n<_cave_>\nS",
        "[A page on the tax.] Q",
    ]


@pytest.mark.parametrize("adapter", ["retriever", "prompt", "postprocessor", "chat engine"])
async def test_a_blocking_search_leaves_the_event_loop_free(adapter):
    loop, released, was_free = asyncio.get_running_loop(), threading.Event(), []

    def search(query):
        loop.call_soon_threadsafe(released.set)
        was_free.append(released.wait(5))
        return []

    runnable, retriever = RunnableLambda(search), Finds(search)
    await {
        "retriever": lambda: WorldInfoRetriever(engine=ENGINE, semantic=runnable).ainvoke("x"),
        "prompt": lambda: WorldInfoPrompt(ENGINE, TEMPLATE, semantic=runnable).ainvoke("x"),
        "postprocessor": lambda: WorldInfoPostprocessor(
            engine=ENGINE, semantic=retriever
        ).apostprocess_nodes([], query_str="x"),
        "chat engine": lambda: WorldInfoChatEngine(
            ENGINE, llm=LlamaIndexModel(), semantic=retriever
        ).achat("x"),
    }[adapter]()
    assert was_free == [True]


def test_what_is_embedded():
    engine = engine_of(
        entry("a", "key", "/re/", content="{{char}}'s.", vectorized=True),
        entry("b"),
        entry("empty", content=""),
        entry("off", enabled=False),
    )
    assert [d.metadata["lore_id"] for d in to_documents(engine)] == ["world.a", "world.b"]
    options = {"only_vectorized": True, "scene": Scene(char="Mira")}
    [document], [text_node] = to_documents(engine, **options), to_nodes(engine, **options)
    assert document.page_content == text_node.get_content("embed") == "a, key\nMira's."
    assert document.id == text_node.node_id == "4a79e302-8ea6-51bd-b440-68e312d66071"


@pytest.mark.parametrize("adapter", ["retriever", "prompt", "postprocessor", "chat engine"])
async def test_an_async_scan_runs_off_the_event_loop(adapter):
    threads = []
    book = Lorebook(entries=[entry("a", "x", content="{{user}}")])
    engine = Engine(book, count_tokens=lambda text: threads.append(threading.get_ident()) or 1)
    await {
        "retriever": lambda: WorldInfoRetriever(engine=engine).ainvoke("x"),
        "prompt": lambda: WorldInfoPrompt(engine, TEMPLATE).ainvoke("x"),
        "postprocessor": lambda: WorldInfoPostprocessor(engine=engine).apostprocess_nodes(
            [], query_str="x"
        ),
        "chat engine": lambda: WorldInfoChatEngine(engine, llm=LlamaIndexModel()).achat("x"),
    }[adapter]()
    assert threads
    assert threading.get_ident() not in threads
