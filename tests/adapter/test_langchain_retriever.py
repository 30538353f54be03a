import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langchain_tests.integration_tests import RetrieversIntegrationTests
from pydantic import ValidationError

from helpers import SALTMERE, engine_of, entry, fired
from wi_core import Engine, Lorebook
from wi_langchain import WorldInfoRetriever


class TestStandardSuite(RetrieversIntegrationTests):
    @property
    def retriever_constructor(self):
        return WorldInfoRetriever

    @property
    def retriever_constructor_params(self):
        return {"engine": Engine(Lorebook.load(SALTMERE))}

    @property
    def retriever_query_example(self):
        return "Is there an inn?"


ENGINE = engine_of(
    entry("deep", "x", position="at_depth", depth=2, role="assistant", order=300),
    entry("after", "x", position="after", order=200),
    entry("before", "x", sticky=2),
)
RETRIEVER = WorldInfoRetriever(engine=ENGINE)


def titles(documents):
    return [document.metadata["title"] for document in documents]


def test_documents_come_in_prompt_order_with_flat_metadata():
    documents = RETRIEVER.invoke("x")
    assert titles(documents) == ["before", "after", "deep"]
    assert (documents[2].id, documents[2].page_content) == ("world.deep", "<_deep_>")
    assert documents[2].metadata == {
        "lore_id": "world.deep",
        "title": "deep",
        "reason": "key",
        "position": "at_depth",
        "depth": 2,
        "role": "assistant",
        "tokens": 9,
    }


async def test_k_keeps_the_first_to_activate():
    assert titles(RETRIEVER.invoke("x", k=2)) == ["after", "deep"]
    assert titles(await RETRIEVER.ainvoke("x", k=1)) == ["deep"]


def test_history_is_a_keyword_or_part_of_the_query():
    history = [HumanMessage("hello"), AIMessage("x")]
    assert RETRIEVER.invoke("y") == []
    assert len(RETRIEVER.invoke("y", history=history)) == 3
    assert len(RETRIEVER.invoke({"input": "y", "history": history})) == 3


async def test_the_state_is_the_callers_to_keep():
    state = RETRIEVER.scan("x").state
    assert RETRIEVER.invoke("y") == []
    assert titles(RETRIEVER.invoke("y", state=state)) == ["before"]
    assert fired(await RETRIEVER.ascan("y", state=state)) == ["before"]


@pytest.mark.parametrize(
    ("mistake", "error", "named"),
    [
        (lambda: WorldInfoRetriever(engine=ENGINE, sceen=None), ValidationError, "sceen"),
        (lambda: RETRIEVER.invoke("x", histroy=[]), TypeError, "histroy"),
        (lambda: RETRIEVER.invoke({"question": "x"}), KeyError, "question"),
        (lambda: RETRIEVER.invoke("x", history="earlier"), TypeError, "list of messages"),
    ],
)
def test_a_mistake_is_named(mistake, error, named):
    with pytest.raises(error, match=named):
        mistake()


def test_at_depth_documents_come_deepest_first():
    entries = [entry(f"d{depth}", "x", position="at_depth", depth=depth) for depth in (2, 9, 0)]
    documents = WorldInfoRetriever(engine=engine_of(*entries)).invoke("x")
    assert [document.metadata["depth"] for document in documents] == [9, 2, 0]
