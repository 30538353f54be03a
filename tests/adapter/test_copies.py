"""Results are values, and everything that an application holds can be copied."""

import copy
import pickle

import pytest
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import Memory

from apps import TEMPLATE
from fakes import LlamaIndexModel
from helpers import ROOT, SALTMERE, engine_of, entry
from story import ENGINE, lore_in
from wi_core import Engine, Lorebook, Scene, Settings
from wi_langchain import WorldInfoMiddleware, WorldInfoPrompt, WorldInfoRetriever
from wi_llamaindex import WorldInfoChatEngine, WorldInfoPostprocessor


@pytest.fixture(params=["pickle", "deepcopy"])
def twin(request):
    return copy.deepcopy if request.param == "deepcopy" else lambda x: pickle.loads(pickle.dumps(x))


def story_of(result, book):
    whys = [result.explain(f"{book.name}.{item.uid}") for item in book]
    return result.activated, result.state, result.compose("Hello."), whys, result._repr_html_()


@pytest.mark.parametrize("selection", ["order", "relevance"])
def test_a_result_is_copied_whole(twin, selection):
    book = Lorebook.load(SALTMERE).add(entry("Hero", "{{user}}", secondary_keys=["{{char}}"]))
    result = Engine(book, settings=Settings(selection=selection)).scan(
        "I steal two coppers from the king at the inn.", scene=Scene(user="Ada")
    )
    assert story_of(twin(result), book) == story_of(result, book)
    assert story_of(twin(result), book) == story_of(result, book)  # now that it has explained


def test_a_long_chain_is_copied(twin):
    chain = [entry(f"e{i}", f"k{i}", content=f"k{i + 1}") for i in range(3000)]
    assert twin(engine_of(*chain, budget=10**6).scan("k0")).explain("e2999").via == "world.e2998"


def test_a_replay_is_copied_whole(twin):
    replay = Engine(Lorebook.load(SALTMERE)).replay(ROOT / "examples" / "chat.jsonl")
    assert twin(replay).records() == replay.records()


def test_langchains_adapters_are_copied_with_their_chats(twin):
    prompt, config = WorldInfoPrompt(ENGINE, TEMPLATE), {"configurable": {"thread_id": 1}}
    prompt.invoke("dragon", config)
    assert "dragon" in lore_in(twin(prompt).invoke("Go on.", config).to_string())
    assert twin(WorldInfoRetriever(engine=ENGINE)).invoke("dragon")
    middleware = twin(WorldInfoMiddleware(ENGINE, name="mira"))
    assert set(middleware.state_schema.__annotations__) >= {"mira", "mira_turn"}


def test_a_chat_engine_is_copied_with_a_memory_of_its_own(twin):
    original = WorldInfoChatEngine(ENGINE, llm=LlamaIndexModel())
    original.chat("dragon")
    copied = twin(original)
    assert "world.dragon" in [node.node_id for node in copied.chat("Go on.").source_nodes]
    assert (len(original.chat_history), len(copied.chat_history)) == (2, 4)


def test_a_postprocessor_is_copied_with_its_memory(twin):
    memory = Memory.from_defaults(chat_history=[ChatMessage("dragon")])
    lore = twin(WorldInfoPostprocessor(engine=ENGINE, memory=memory))
    assert "world.dragon" in [n.node_id for n in lore.postprocess_nodes([], query_str="Go on.")]


def test_changing_what_a_result_lists_changes_nothing_else():
    def vandalise(result):
        result.activated[0].content = "changed"
        result.activated.reverse()
        result.activated.pop()
        result.at_depth.clear()
        result.outlets.clear()

    entries = entry("a", "x"), entry("b", "x"), entry("c", "x", position="at_depth")
    engine = engine_of(*entries, entry("d", "x", position="outlet", outlet_name="o"), seed=1)
    changed, intact = engine.scan("x"), engine.scan("x")
    vandalise(changed)
    assert changed.to_dict() == intact.to_dict()
    assert changed.compose("x", system="{{outlet::o}}") == intact.compose(
        "x", system="{{outlet::o}}"
    )
    documents = WorldInfoRetriever(engine=engine, on_scan=vandalise).invoke("x")
    assert documents == WorldInfoRetriever(engine=engine).invoke("x")


def test_in_says_whether_an_entry_fired():
    result = engine_of(entry("Dragon", "dragon"), entry("Elf", "elf")).scan("dragon")
    assert [name in result for name in ("Dragon", "world.Dragon", "Elf", "Orc")] == [1, 1, 0, 0]
