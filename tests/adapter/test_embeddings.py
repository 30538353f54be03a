"""Hybrid retrieval with a real embedding model, and in LangChain a real vector database."""

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.indexing import InMemoryRecordManager, index
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_qdrant import QdrantVectorStore
from llama_index.core import MockEmbedding, VectorStoreIndex
from llama_index.core.ingestion import DocstoreStrategy, IngestionPipeline
from llama_index.core.node_parser import SentenceSplitter
from llama_index.core.storage.docstore import SimpleDocumentStore
from llama_index.core.vector_stores import SimpleVectorStore

from apps import ChatEngine, Prompt
from helpers import SALTMERE
from local_embeddings import THRESHOLD, ForLlamaIndex
from test_long_chats import long_chat
from wi_core import Engine, Lorebook, Settings
from wi_langchain import WorldInfoRetriever, to_documents
from wi_llamaindex import to_nodes

BOOK = Lorebook.load(SALTMERE)
ENGINE = Engine(BOOK)
LIZARD = "Tell me about the big fire-breathing lizard."


@pytest.fixture(scope="module")
def qdrant(embedding_model):
    documents = to_documents(ENGINE)
    store = QdrantVectorStore.from_documents(documents, embedding_model, location=":memory:")
    return store.as_retriever(search_kwargs={"k": 5, "score_threshold": THRESHOLD})


@pytest.fixture(scope="module")
def vector_index(embedding_model):
    lore = VectorStoreIndex(to_nodes(ENGINE), embed_model=ForLlamaIndex(model=embedding_model))
    return lore.as_retriever(similarity_top_k=5)


@pytest.fixture(params=["langchain", "llamaindex"])
def talk(request):
    def say(*texts):
        history = []
        for text in texts:
            app.say(history, text)
            history += [{"role": "user", "content": text}, {"role": "assistant", "content": "Hm."}]
        return scans

    scans = []
    options = {"on_scan": scans.append, "query_depth": 1}
    if request.param == "langchain":
        app = Prompt(ENGINE, "invoke", semantic=request.getfixturevalue("qdrant"), **options)
    else:
        semantic = request.getfixturevalue("vector_index")
        app = ChatEngine(ENGINE, "chat", semantic=semantic, similarity_cutoff=THRESHOLD, **options)
    return say


def test_the_lizard_brings_the_dragon_and_her_lair_but_not_while_she_cools_down(talk):
    assert not ENGINE.scan(LIZARD).explain("Dragon").activated
    scans = talk(*[LIZARD] * 5)
    reasons = [scan.explain("Dragon").reason for scan in scans]
    assert reasons == ["similar", "sticky", "cooldown", "cooldown", "similar"]
    assert scans[0].explain("Cinder Caves").via == "saltmere.Dragon"
    assert not scans[2].explain("Cinder Caves").activated


def test_small_talk_brings_nothing(talk):
    for scan in talk("Hello, how are you?", "Thanks, that makes sense.", "What is 17 times 3?"):
        assert {activation.reason for activation in scan.activated} == {"constant", "decorator"}


EDITED = Engine(BOOK.edit("King", content="He is dead.").edit("Ferry", order=1).remove("Hodd"))


def test_langchain_embeds_again_only_what_changed():
    store, records = (
        InMemoryVectorStore(DeterministicFakeEmbedding(size=4)),
        InMemoryRecordManager("a"),
    )
    for engine in (ENGINE, EDITED):
        done = index(to_documents(engine), records, store, cleanup="full", key_encoder="sha256")
    assert (done["num_added"], done["num_deleted"]) == (1, 2)
    stored = sorted(item["metadata"]["lore_id"] for item in store.store.values())
    assert stored == sorted(document.metadata["lore_id"] for document in to_documents(EDITED))


def test_llamaindex_embeds_again_only_what_changed():
    store = SimpleVectorStore()
    pipeline = IngestionPipeline(
        transformations=[SentenceSplitter(), MockEmbedding(embed_dim=4)],
        vector_store=store,
        docstore=SimpleDocumentStore(),
        docstore_strategy=DocstoreStrategy.UPSERTS_AND_DELETE,
    )
    pipeline.run(nodes=to_nodes(ENGINE))
    embedded = pipeline.run(nodes=to_nodes(EDITED))
    assert [item.metadata["lore_id"] for item in embedded] == ["saltmere.King"]
    assert sorted(store.data.text_id_to_ref_doc_id.values()) == sorted(
        n.id_ for n in to_nodes(EDITED)
    )


def test_a_real_model_needs_no_threshold(embedding_model):
    lore = WorldInfoRetriever(engine=ENGINE, semantic=embedding_model)
    assert (
        lore.scan("Tell me about the big fire-breathing lizard.").explain("Dragon").reason
        == "similar"
    )
    talk = ["Good morning!", "Ha, fair enough.", "Can you fix my printer?", "I need a new laptop."]
    assert [a.id for text in talk for a in lore.scan(text).activated if a.reason == "similar"] == []
    history = long_chat("I earn my living as a vet.", "")[:-1]
    app = Prompt(
        Engine([], settings=Settings(max_context=1000)), "invoke", semantic=embedding_model
    )
    assert "as a vet" in app.say(history, "What is my job?")
