import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import SALTMERE, chat, engine_of, entry, fired
from random_books import DIALECTS, PROSE, ROWS
from wi_core import Engine, Lorebook, LorebookError, Settings
from wi_langchain import WorldInfoRetriever
from wi_llamaindex import WorldInfoPostprocessor

SCOPES = st.sampled_from(["global", "character", "persona", "chat"])
LEARNED = Lorebook(name="learned", entries=[entry("horse", "horse", content="A grey mare.")])


@settings(max_examples=200)
@given(ROWS, ROWS, SCOPES, SCOPES, DIALECTS, st.booleans(), st.lists(PROSE, min_size=1, max_size=4))
def test_a_chats_own_book_scans_as_if_the_engine_had_it(
    rows, own_rows, scope, own_scope, dialect, evenly, texts
):
    book = Lorebook.from_dict({"entries": rows}, scope=scope)
    own = Lorebook.from_dict({"entries": own_rows}, name="own", scope=own_scope)
    strategy = "evenly" if evenly else "character_first"
    options = {"settings": Settings(dialect=dialect, strategy=strategy, seed=1, budget=50)}
    apart, whole = (Engine(b, count_tokens=len, **options) for b in (book, [book, own]))
    state = None
    for n in range(1, len(texts) + 1):
        ours = apart.scan(texts[:n], state=state, books=[own])
        theirs = whole.scan(texts[:n], state=state)
        assert (ours.to_dict(), ours.state) == (theirs.to_dict(), theirs.state)
        assert ours.compose(texts[:n]) == theirs.compose(texts[:n])
        assert ours.explain("own.0") == theirs.explain("own.0")
        state = ours.state


def test_it_is_guessed_searched_shown_and_copied_and_leaves_the_engine_as_it_was():
    engine = engine_of(entry("stable", "stable"), selection="relevance")
    assert fired(engine.scan(chat("horse", *"abc"), books=LEARNED)) == ["horse"]
    result = pickle.loads(pickle.dumps(engine.scan("The grey mare?", books=[LEARNED])))
    assert "shares the words" in result.explain("horse").detail
    assert "A grey mare." in result._repr_html_()
    assert [hit.id for hit in engine.search("mare", books=[LEARNED])] == ["learned.horse"]
    assert fired(engine.scan("horse")) == []


def test_adapters_take_it_for_one_call_and_refuse_what_is_no_book():
    retriever = WorldInfoRetriever(engine=engine_of())
    assert [d.id for d in retriever.invoke("horse", books=[LEARNED])] == ["learned.horse"]
    with pytest.raises(TypeError, match="expected a Lorebook"):
        retriever.invoke("horse", books=["world.json"])
    lore = WorldInfoPostprocessor(engine=engine_of(), books=[LEARNED])
    assert len(lore.postprocess_nodes([], query_str="horse")) == 1


def test_it_needs_a_name_of_its_own():
    with pytest.raises(LorebookError, match="two books are named 'world'"):
        engine_of().scan("x", books=[Lorebook(scope="chat")])


@pytest.mark.parametrize("selection", [{}, {"selection": "relevance"}])
def test_a_chats_own_documents_rank_as_if_the_engine_had_them(selection):
    world, handbook = Lorebook.load(SALTMERE), Lorebook.load(SALTMERE.with_name("handbook"))
    settings, said = Settings(seed=1, **selection), "When will I be refunded for the ferries?"
    built_in = Engine([world, handbook], settings=settings).scan(said)
    own = Engine(world, settings=settings).scan(said, books=handbook)
    assert "handbook.refunds" in own
    assert own.activated == built_in.activated
