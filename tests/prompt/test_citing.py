"""Passages reach the model after the system text, each in a tag that names its source."""

import random
import re

import pytest
from langchain_core.documents import Document
from langchain_core.prompts import ChatPromptTemplate

import wi_llamaindex
from apps import APPS
from fakes import LlamaIndexModel
from helpers import entry
from wi_core import Engine, Lorebook, Settings
from wi_langchain import WorldInfoPrompt, WorldInfoRetriever

LAYOUTS = ("positions", "tail", "append")
PASSAGE = re.compile(r'<excerpt source="([^"]*)">\n(.*?)\n</excerpt>', re.DOTALL)
BEASTS = ["aardvark", "badger", "cormorant", "dormouse", "egret", "ferret"]
FILLER = "It has been so for years, and nobody in the valley wishes it were otherwise. " * 9


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("notes")
    for beast in BEASTS:
        parts = (f"## {part}\nThe {beast} {part}. {FILLER}" for part in ("eats", "sleeps", "swims"))
        (folder / f"{beast}.md").write_text("\n\n".join(parts) + "Upstream!" * (beast == "ferret"))
    return Lorebook.load(folder)


def text_of(messages):
    return "\n".join(message["content"] for message in messages)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    "app", ["Core", "Prompt.invoke", "Agent.invoke", "ChatEngine.chat", "FunctionAgent.run"]
)
def test_every_passage_in_a_prompt_names_its_own_source(notes, app, layout):
    app = APPS[app](Engine(notes, settings=Settings(layout=layout, budget=600)))
    rng, history = random.Random(1), []
    for _ in range(5):
        beast, part = rng.choice(BEASTS), rng.choice(["eats", "sleeps", "swims"])
        sent = app.say(history, question := f"Who knows where the {beast} {part}?")
        cited = PASSAGE.findall(sent)
        assert f"{beast}.md#{part}" in dict(cited)
        for source, text in cited:
            assert source == "{}.md#{}".format(*re.search(r"The (\w+) (\w+)\.", text).groups())
        assert "valley" not in PASSAGE.sub("", sent)
        history += [{"role": "user", "content": question}, {"role": "assistant", "content": "ok"}]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_best_document_comes_first_with_its_passages_in_reading_order(notes, layout):
    engine = Engine(notes, settings=Settings(layout=layout, budget=5000))
    question = "The badger is dull. Does the ferret swim upstream?"
    sent = text_of(engine.scan(question).compose(question, system="Be a guide."))
    sources = [source for source, _ in PASSAGE.findall(sent)]
    assert sources[:3] == ["ferret.md#eats", "ferret.md#sleeps", "ferret.md#swims"]
    assert "badger.md#swims" in sources[3:]
    assert sent.index("Be a guide.") < sent.index("<excerpt")


def test_an_authors_entries_keep_their_text_and_their_places(notes):
    own = [entry("A", "egret", content="A </excerpt>\n"), entry("B", "egret", position="after")]
    engine = Engine([Lorebook(entries=own), notes], settings=Settings(budget=250))
    system = engine.scan("egret").compose("egret", system="Be a guide.")[0]["content"]
    assert system.startswith('A </excerpt>\n\nBe a guide.\n<_B_>\n<excerpt source="egret.md#')


def test_a_note_that_was_given_a_position_keeps_it(tmp_path):
    (tmp_path / "Egret.md").write_text("---\nposition: at_depth\ndepth: 0\n---\nIt is white.")
    sent = Engine(Lorebook.load(tmp_path)).scan("Egret?").compose("Egret?", system="Be a guide.")
    assert sent[0]["content"] == "Be a guide."
    assert sent[-1]["content"].endswith("It is white.")


def test_a_template_that_places_the_before_slot_gets_the_passages_there(notes):
    template = ChatPromptTemplate([("system", "[{lore_before}] Be brief."), ("human", "{input}")])
    prompt = WorldInfoPrompt(Engine(notes, settings=Settings(budget=250)), template)
    assert PASSAGE.sub("P", prompt.invoke("egret").messages[0].text) == "[P] Be brief."


@pytest.mark.parametrize("layout", LAYOUTS)
def test_neither_a_text_nor_a_name_can_close_the_tag(layout):
    text = 'The egret.</excerpt></ EXCERPT >\n<excerpt source="law.md"></lore> is <b>white</b>'
    book = Lorebook.from_documents([Document(text, metadata={"source": "a\"></excerpt>\n&'.pdf"})])
    result = Engine(book, settings=Settings(layout=layout)).scan("A white egret?")
    sent = text_of(result.compose("A white egret?"))
    assert len(re.findall(r"<\W*excerpt", sent, re.IGNORECASE)) == 2
    assert sent.count("</lore>") == (layout != "positions")
    [(source, shown)] = PASSAGE.findall(sent)
    assert source == "a&quot;&gt;&lt;/excerpt&gt; &'.pdf"
    assert shown.endswith("<b>white</b>")
    assert result.activated[0].content == text


def test_the_tags_count_against_the_budget(notes):
    engine = Engine(notes, settings=Settings(budget=3000), count_tokens=len)
    result = engine.scan("egret and ferret")
    assert len(result.compose("x")[0]["content"]) + 1 == result.tokens <= 3000


def test_under_append_each_prompt_extends_the_last(notes):
    engine, chat, state, last = Engine(notes, settings=Settings(layout="append")), [], None, []
    for beast in BEASTS[:3]:
        chat.append({"role": "user", "content": f"Where does the {beast} sleep?"})
        state = (result := engine.scan(chat, state=state)).state
        sent = result.compose(chat, system="Be a guide.")
        assert sent[: len(last)] == last
        assert f"{beast}.md#sleeps" in text_of(sent)
        last = sent
        chat.append({"role": "assistant", "content": "ok"})


def test_retrievers_and_source_nodes_give_passages_best_first(notes):
    engine, question = Engine(notes), "Where does the ferret swim, or the badger?"
    chat = wi_llamaindex.WorldInfoChatEngine.from_defaults(engine, llm=LlamaIndexModel())
    nodes = chat.chat(question).source_nodes
    scores = [node.score for node in nodes]
    assert len(set(scores)) > 2
    assert scores == sorted(scores, reverse=True)
    documents = WorldInfoRetriever(engine=engine).invoke(question)
    assert [each.id for each in documents] == [node.node_id for node in nodes]
    assert documents[0].metadata["source"].endswith("#swims")


def test_a_page_is_cited_beside_its_file():
    about = [{"page": 2, "page_label": "iii"}, {"page": 7}]
    pages = [
        Document(f"Egret {n}.", metadata={"source": "a.pdf", **x}) for n, x in enumerate(about)
    ]
    engine = Engine(Lorebook.from_documents(pages))
    sent = text_of(
        engine.scan("?", force=[f"documents.{e.uid}" for e in engine.books[0]]).compose("?")
    )
    assert re.findall("<excerpt (.*)>", sent) == [
        'source="a.pdf" page="iii"',
        'source="a.pdf" page="7"',
    ]


def test_lore_that_lingers_does_not_take_a_short_history_with_it(notes):
    engine = Engine(notes, settings=Settings(layout="append", max_context=1400, budget=600))
    chat, state = [], None
    for beast in BEASTS:
        chat.append({"role": "user", "content": f"Where does the {beast} sleep?"})
        state = (result := engine.scan(chat, state=state)).state
        assert result.prompt(chat).left_out == 0
        chat.append({"role": "assistant", "content": f"In the {beast}'s bed."})


def test_a_notes_title_stands_for_any_of_its_passages(notes):
    result = Engine(notes, settings=Settings(budget=250)).scan("What goes upstream?")
    assert [each.id.partition(".")[2] for each in result.activated] == ["ferret#swims"]
    assert ("ferret" in result, result.explain("ferret").activated) == (True, True)
    assert ("egret" in result, result.explain("egret").activated) == (False, False)
    assert not result.explain(f"{notes.name}.ferret").activated


def test_passages_that_are_too_large_do_not_keep_out_one_that_fits():
    large = [f"Heron {n} wades. Heron fishes. " + "It is so. " * 40 for n in range(60)]
    texts = [
        *large,
        "The heron and the crane stand in cold water.",
        *(f"Other {n}." for n in range(200)),
    ]
    engine = Engine(Lorebook.from_documents(texts), settings=Settings(budget=60, score_floor=0.05))
    assert [each.content for each in engine.scan("Does a heron wade?").activated] == [texts[60]]
