import copy
import json
import pickle

import pytest
from llama_index.core import SummaryIndex
from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.chat_engine import CondensePlusContextChatEngine, ContextChatEngine
from llama_index.core.memory import Memory
from llama_index.core.postprocessor import SimilarityPostprocessor
from llama_index.core.schema import TextNode
from llama_index_instrumentation import get_dispatcher
from llama_index_instrumentation.event_handlers import BaseEventHandler

from apps import CHATS, chat
from fakes import Finds, LlamaIndexModel, node
from helpers import EVERYWHERE, engine_of, entry
from story import ENGINE, LORE, TURNS, lore_in
from wi_core import Scene
from wi_llamaindex import WorldInfoChatEngine, WorldInfoPostprocessor, WorldInfoScanEvent

STICKY = engine_of(entry("a", "x", sticky=4, content="<_a_> {query_str} {braces}"))


def test_lore_goes_after_the_other_nodes_which_stay_as_they_were():
    nodes = [node("one", 0.9, page=1), node("two", None)]
    before = copy.deepcopy(nodes)
    after = WorldInfoPostprocessor(engine=STICKY).postprocess_nodes(nodes, query_str="x")
    assert after[:2] == nodes == before
    assert [item.metadata["lore_id"] for item in after[2:]] == ["world.a"]
    assert SimilarityPostprocessor(similarity_cutoff=0.95).postprocess_nodes(after) == after[2:]


def test_a_query_engine_gets_the_lore_as_text_and_none_of_its_metadata():
    llm, lore = LlamaIndexModel(), WorldInfoPostprocessor(engine=STICKY)
    index = SummaryIndex([TextNode(text="A document.")])
    engine = index.as_query_engine(llm=llm, node_postprocessors=[lore])
    engine.query("x")
    assert "A document.\n\n<_a_> {query_str} {braces}\n" in llm.log.text
    assert "world.a" not in llm.log.text
    engine.query("y")
    assert "<_a_>" not in llm.log.text  # With no memory it keeps no timers, so users can share it.


def context_engine(kind, found=("A document.",), engine=ENGINE, lore_options=None, **options):
    llm, memory = LlamaIndexModel(), Memory.from_defaults(token_limit=50_000)
    lore = WorldInfoPostprocessor(engine=engine, memory=memory, **lore_options or {})
    retriever = Finds([node(text) for text in found])
    options |= {"llm": llm, "memory": memory, "node_postprocessors": [lore]}
    return kind.from_defaults(retriever, **options), llm.log


@pytest.mark.parametrize(
    ("kind", "options"),
    [(ContextChatEngine, {}), (CondensePlusContextChatEngine, {"skip_condense": True})],
)
def test_a_context_engine_keeps_the_timeline_in_its_own_memory_until_reset(kind, options):
    engine, log = context_engine(kind, **options)
    for _ in range(2):
        for text, lore in TURNS[:10]:
            engine.chat(text)
            assert lore_in(log.text) == lore
        engine.reset()


def test_a_condensed_question_stands_in_for_the_users_words_and_the_clock_keeps_time():
    scans = []
    options = {"on_scan": scans.append}
    engine, log = context_engine(CondensePlusContextChatEngine, lore_options=options)
    for number in range(5):
        log.reply = f"The bell, {number}?"
        engine.chat(f"What is that, {number}?")
    assert [scan.state["n"] for scan in scans] == [1, 3, 5, 7, 9]
    assert scans[1].explain("bell").message == 3


def test_fallback_text_gets_the_model_asked_when_there_is_no_node():
    options = {"fallback_text": "No notes."}
    engine, log = context_engine(ContextChatEngine, found=(), lore_options=options)
    assert engine.chat("hello").response == "ok"
    assert "No notes." in log.text


def test_a_postprocessor_serialises_and_pickles_and_is_none_the_worse():
    lore = WorldInfoPostprocessor(engine=STICKY)
    assert json.loads(lore.to_json())["class_name"] == "WorldInfoPostprocessor"
    for each in (pickle.loads(pickle.dumps(lore)), lore):
        assert len(each.postprocess_nodes([], query_str="x")) == 1


def chat_engine(engine=ENGINE, **options):
    llm = LlamaIndexModel()
    return WorldInfoChatEngine.from_defaults(engine, llm=llm, **options), llm.log


@pytest.mark.parametrize("how", CHATS)
def test_the_chat_engine_has_all_eight_positions_and_stores_no_lore(how):
    engine, log = chat_engine(
        EVERYWHERE,
        system_prompt="System {{outlet::o}}",
        examples=[ChatMessage("example")],
        retriever=Finds([node("A document.")]),
    )
    assert chat(engine, how, "one") == "ok"
    chat(engine, how, "x", scene=Scene(authors_note="note"))
    assert [(message.role.value, message.content) for message in log.prompts[-1]] == [
        ("system", "before\nSystem outlet\nafter\nA document."),
        ("user", "em_top"),
        ("user", "example"),
        ("user", "em_bottom"),
        ("user", "an_top\nnote\nan_bottom"),
        ("user", "one"),
        ("assistant", "ok"),
        ("user", "at_depth"),
        ("user", "x"),
    ]
    assert [message.content for message in engine.chat_history] == ["one", "ok", "x", "ok"]


@pytest.mark.parametrize("how", CHATS)
def test_failures_side_calls_and_regenerating_leave_one_exchange_a_turn(how):
    engine, log = chat_engine()
    for text, lore in TURNS:
        log.failures = 1
        with pytest.raises(ConnectionError):
            chat(engine, how, text)
        chat(engine, how, text)
        chat(engine, how, "Sum up the bell.", trigger="quiet")
        chat(engine, how, text, trigger="regenerate")
        assert lore_in(log.text) == lore
    assert len(engine.chat_history) == 24


def test_a_small_memory_trims_the_prompt_and_not_the_clock():
    engine, log = chat_engine(memory=Memory.from_defaults(token_limit=40))
    for text, _ in TURNS:
        engine.chat(text)
    assert len(log.prompts[-1]) < 12
    assert [lore_in(str(prompt)) for prompt in log.prompts] == LORE


def test_a_chat_is_saved_restored_and_reset():
    engine, log = chat_engine()
    for text, lore in TURNS:
        saved = json.loads(json.dumps(engine.state))
        engine, log = chat_engine(state=saved, chat_history=engine.chat_history)
        engine.chat(text)
        assert lore_in(log.text) == lore
    engine.reset()
    assert (engine.state, engine.chat_history) == (None, [])


def test_a_misspelt_keyword_is_an_error():
    with pytest.raises(TypeError, match="sceen"):
        chat_engine()[0].chat("x", sceen=Scene())


async def test_each_scan_is_an_instrumentation_event(monkeypatch):
    class Listener(BaseEventHandler):
        def handle(self, event, **details):
            if isinstance(event, WorldInfoScanEvent):
                heard.append(json.loads(event.model_dump_json())["scan"]["activated"][0]["lore_id"])

    heard = []
    monkeypatch.setattr(get_dispatcher(), "event_handlers", [Listener()])
    await chat_engine()[0].achat("bell")
    WorldInfoPostprocessor(engine=ENGINE).postprocess_nodes([], query_str="thunder")
    assert heard == ["world.bell", "world.storm"]


def test_an_emptied_history_starts_a_new_chat_with_no_timers():
    llm = LlamaIndexModel()
    engine = WorldInfoChatEngine(engine_of(entry("dragon", "dragon", sticky=20)), llm=llm)
    engine.chat("Hello.")
    engine.chat("A dragon!")
    seed = engine.state["seed"]
    engine.chat("Hello again.", chat_history=[])
    assert (lore_in(llm.log.text), engine.state["n"]) == (set(), 1)
    assert engine.state["seed"] != seed
