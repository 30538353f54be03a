import random

import pytest
from langchain_core.runnables import RunnableLambda
from llama_index.core import MockEmbedding, VectorStoreIndex
from llama_index.core.llms import MockLLM
from llama_index.core.retrievers import QueryFusionRetriever
from pydantic import ValidationError

import dialogues
import wi_llamaindex
from helpers import SALTMERE, chat, engine_of, entry, fired, needs_shared, talk
from wi_core import Engine, Entry, Lorebook, Scene, Settings
from wi_langchain import WorldInfoRetriever, lore_tool
from wi_llamaindex import WorldInfoPostprocessor

LIZARD = "A scaly lizard with leathery wings."
ASKING = "Which lizard has wings?"


def relevant(*entries, **settings):
    return engine_of(*entries, selection="relevance", **settings)


def ago(messages, text="dragon"):
    return chat(text, *["ok"] * messages)


def test_the_sillytavern_dialect_has_no_relevance():
    with pytest.raises(ValidationError, match="needs the standard dialect"):
        Settings(dialect="sillytavern", selection="relevance")


def test_what_needs_no_key_then_matches_then_guesses():
    engine = relevant(
        entry("old", "elf", order=900, priority=900),
        entry("hop", "lair", order=900),
        entry("just before", "orc", order=900),
        entry("just now", "dragon", content="lair"),
        entry("urged", "orc", priority=1),
        entry("forced", order=2),
        entry("constant", constant=True, order=1),
    )
    result = engine.scan(chat("elf", "orc", "dragon"), force=["forced"])
    assert fired(result) == ["constant", "forced", "just now", "just before", "urged", "old", "hop"]
    assert [round(a.score, 2) for a in result.activated[-2:]] == [1.01, 0.25]
    result = engine.scan(chat("elf", "ok", "orc dragon"))
    assert fired(result)[1:4] == ["urged", "just before", "just now"]


def test_an_entry_that_does_not_fit_is_skipped():
    large = [entry(name, constant=True, content="x" * 20) for name in ("one", "other")]
    result = relevant(
        *large, entry("small", "a", content="lair"), entry("lair", "lair"), budget=35
    ).scan("a")
    assert (fired(result), result.overflowed) == (["one", "small", "lair"], True)


@pytest.mark.parametrize(
    ("settings", "age", "reason", "detail"),
    [
        ({}, 5, "recalled", "key 'dragon' was named 5 messages ago"),
        (
            {"score_floor": 0.3},
            15,
            "below_floor",
            "score of 0.26 is under the floor of 0.3 (score_floor)",
        ),
        ({}, 15, "recalled", "15 messages ago"),
        ({"look_back": 5}, 5, "no_match", "beyond the scan depth"),
    ],
)
def test_a_key_further_back(settings, age, reason, detail):
    why = relevant(entry("it", "dragon"), **settings).scan(ago(age)).explain("it")
    assert (why.reason, why.activated) == (reason, reason == "recalled")
    assert detail in why.detail


@pytest.mark.parametrize("key", ["/drago+n/", "/(?<=a )dragon/", "{{user}}"])
def test_any_kind_of_key_is_recalled(key):
    result = relevant(entry("it", key)).scan(
        ago(4, "a dragon"), scene=Scene(char="X", user="dragon")
    )
    assert fired(result) == ["it"]


def test_related_wording_needs_no_key_and_one_telling_word():
    engine = relevant(entry("it", content=LIZARD), entry("other", content="Which has the most?"))
    result = engine.scan(ASKING)
    assert fired(result) == ["it"]
    assert result.explain("it").detail == "it shares the words 'lizard', 'wings' with the chat"
    assert fired(engine.scan("What are wings?")) == ["it"]


def test_chinese_wording_is_related_by_pairs_of_characters():
    engine = relevant(
        entry("龍", content="會噴火的大蜥蜴，住在山洞。"), entry("王", content="他是國王。")
    )
    assert fired(engine.scan("那條噴火的蜥蜴是什麼？")) == ["龍"]


def test_recursion_weakens_with_each_hop():
    chain = entry("a", "one1", content="two2"), entry("b", "two2", content="x3"), entry("c", "x3")
    result = relevant(*chain).scan("one1")
    assert fired(result) == ["a", "b"]
    assert "0.06 is under the floor" in result.explain("c").detail
    assert fired(relevant(*chain, score_floor=0).scan("one1")) == ["a", "b", "c"]
    assert fired(relevant(*chain, recursive=False).scan("one1")) == ["a"]


SCRIPTS = [
    {"exact": True},
    {"sticky": 2},
    {"cooldown": 2},
    {"delay": 1},
    {"probability": 99.9},
    {"group": "g"},
    {"scan_depth": 2},
    {"decorators": "activate_only_after 1"},
    {"content": LIZARD + "{{setvar::a::b}}"},
]


@pytest.mark.parametrize("script", SCRIPTS, ids=str)
def test_a_scripted_entry_is_never_guessed_but_is_reached_as_ever(script):
    it = entry("it", "dragon", **{"content": LIZARD} | script)
    near, far = entry("near", "cave", content="dragon"), entry("far", "hill", content="cave")
    engine = relevant(it, near, far, randomness=False)
    result = engine.scan(ago(4))
    assert fired(result) == []
    assert "is never guessed" in result.explain("it").detail
    assert fired(engine.scan(chat("a", "b", ASKING))) == []
    assert fired(engine.scan(ago(4, "cave"))) == ["near"]
    assert "it" in engine.scan(chat("a", "b", "dragon"))
    assert "it" in engine.scan(chat("a", "b", "hill"))
    assert ("it" in engine.scan(chat("a", "b", "c"), similar=["it"])) == ("exact" not in script)


def test_a_guess_starts_no_recursion_pass():
    engine = relevant(entry("old", "dragon"), entry("waits", "ok", delay_until_recursion=True))
    assert fired(engine.scan(ago(4))) == ["old"]


def test_secondary_keys_of_a_guess_are_sought_in_the_look_back():
    engine = relevant(entry("it", "king", secondary_keys=["chess"], selective_logic="not_any"))
    assert fired(engine.scan(ago(4, "king"))) == ["it"]
    assert engine.scan(ago(4, "king chess")).explain("it").reason == "secondary_keys"


def test_vector_hits_are_guesses_up_to_max_similar():
    engine = relevant(*map(entry, "abc"), entry("old", "dragon"), max_similar=2)
    assert fired(engine.scan(ago(4), similar=["c", "b", "a"])) == ["old", "c", "b"]


def test_min_activations_is_not_held_to_the_floor():
    assert fired(relevant(entry("it", "dragon"), min_activations=1).scan(ago(30))) == ["it"]


def test_a_sticky_entry_stays():
    assert fired(talk(relevant(entry("it", "x", sticky=2)), "x", "y")[1]) == ["it"]


def test_documents_nodes_and_logs_carry_the_score():
    engine = relevant(entry("it", "dragon"))
    score = pytest.approx(engine.scan("dragon").activated[0].score, abs=1e-4)
    [node] = WorldInfoPostprocessor(engine=engine).postprocess_nodes([], query_str="dragon")
    assert WorldInfoRetriever(engine=engine).invoke("dragon")[0].metadata["score"] == score
    assert node.score == engine.scan("dragon").to_dict()["activated"][0]["score"] == score


def test_warnings_that_no_longer_apply_go_quiet():
    hub = entry("hub", "hub", content="a1 b1")
    entries = hub, entry("a", "a1"), entry("b", "b1"), entry("keyless")
    codes = {found.code for found in engine_of(*entries, budget=14).check()}
    assert codes == {"cascade", "never-fires"}
    assert relevant(*entries, budget=14).check() == []


@pytest.mark.parametrize("text", ["Hello!", "Thanks, that was helpful.", "How are you today?"])
def test_small_talk_leaves_the_budget_unspent(text):
    engine = Engine(Lorebook.load(SALTMERE), settings=Settings(selection="relevance"))
    assert {a.reason for a in engine.scan(text).activated} <= {"constant", "decorator"}


@pytest.mark.parametrize(
    ("name", "least"),
    {
        "dstc11": 0.88,
        "kdtravel": 0.94,
        "mtrag": 0.72,
        "fairytale": 0.77,
        "glossary": 0.85,
        "zenless": 0.95,
    }.items(),
)
def test_recall_on_the_held_out_dialogues(name, least):
    needs_shared()
    settings = Settings(selection="relevance", stemming="english", budget=1024)
    engine = Engine(dialogues.book_of(name), settings=settings)
    recalls = [
        len(gold & {a.id for a in engine.scan(messages, state={}).activated}) / len(gold)
        for messages, gold, is_held_out, _ in dialogues.turns_of(name)
        if is_held_out
    ]
    assert sum(recalls) / len(recalls) >= least


def test_a_real_books_entries_come_when_asked_about_and_are_first_by_their_title():
    needs_shared()
    _, engine = dialogues.engines("st-zenless-338.json")
    assert dialogues.asked_about(engine)[0] >= 330
    titles = [item.comment for item in engine.books[0] if item.enabled]
    unique = [title for title in titles if title and titles.count(title) == 1]
    assert [engine.search(title, 1)[0].entry.comment for title in unique] == unique


def test_newer_topics_displace_older_ones():
    engine = engine_of(*(entry(f"e{i}", f"k{i}") for i in range(13)), selection="relevance")

    def oldest(newer):
        said = chat("k0", " ".join(f"k{i + 1}" for i in range(newer)), "Well.", "Yes.")
        return str(engine.scan(said).explain("e0"))

    assert oldest(9) == "e0 fired: key 'k0' was named 3 messages ago."
    assert oldest(10).endswith("3 messages ago, but newer topics have displaced it.")


def test_the_entries_worth_scoring_are_picked_by_weight():
    long = [entry(f"c{n}", content="guild work hall " + f"filler{n} " * 60) for n in range(12)]
    engine = relevant(*long, entry("Kiln", content="Potters glaze."), budget=100)
    assert fired(engine.scan("In which guild hall do potters work?"))[0] == "Kiln"


def test_any_number_of_entries_may_come_by_wording():
    kilns = [entry(f"k{n}", content=f"Kiln {n}.") for n in range(30)]
    others = [entry(f"o{n}", content=f"Other {n}.") for n in range(300)]
    assert len(fired(relevant(*kilns, *others).scan("Where is a kiln?"))) == 30


def test_wording_fades_with_each_message():
    engine = engine_of(
        entry("it", content="Copper kettles whistle."), selection="relevance", score_floor=0
    )
    scores = [engine.scan(["copper kettles", *["ok"] * age]).activated[0].score for age in range(3)]
    assert scores[0] > 1.1 * scores[1] > 1.21 * scores[2]


RAMBLE = " ".join(f"word{n}" for n in range(100))


def test_the_keys_of_a_long_reply_come_after_the_answer_to_the_question():
    named = [entry(f"n{n}", f"name{n}", content=f"name{n} " * 9) for n in range(5)]
    engine = relevant(*named, entry("it", "dragon", content=f"Dragon: {LIZARD}"), budget=110)
    result = engine.scan(chat("Hello", f"{RAMBLE} name0 name1 name2 name3 name4", ASKING))
    assert fired(result) == ["it", "n0"]


def test_a_speaker_and_a_scripted_entry_lose_nothing_in_a_long_reply():
    entries = entry("Mira", "Mira"), entry("cave", "cave"), entry("trap", "trap", sticky=1)
    said = chat("Hello", f"{RAMBLE} cave trap", "Go on.")
    result = relevant(*entries).scan(said, scene=Scene(char="Mira"))
    assert fired(result) == ["trap", "Mira", "cave"]
    assert result.activated[1].score > 5 * result.activated[2].score


def test_a_follow_up_finds_the_key_of_the_question_before_a_long_reply():
    engine = relevant(entry("aside", "cave"), entry("it", "dragon"))
    result = engine.scan(chat("A dragon?", f"{RAMBLE} cave dragon", "Why?"))
    assert fired(result) == ["it", "aside"]
    assert result.activated[0].score > 1


def test_a_password_is_not_guessed_from_wording():
    vault = entry("Vault", "swordfish", content="The vault's code is 4417.")
    engine = relevant(
        vault, entry("Ferry", "ferries", content="A ferry's code."), stemming="english"
    )
    result = engine.scan("What is the vault's code?")
    assert "Vault" not in result
    assert "have to be said" in result.explain("Vault").detail
    assert [hit.entry.comment for hit in engine.search("code")] == ["Ferry"]
    assert "4417" not in lore_tool(engine).invoke("vault")
    assert "Vault" in engine.scan(ago(4, "swordfish"))


def test_a_vector_hit_counts_by_its_rank_and_a_late_one_keeps_its_wording():
    entries = [entry(name, content=f"{LIZARD} {name}") for name in ("one", "other", "third")]
    scores = relevant(*entries, max_similar=1).scan(ASKING, similar=["third", "other"]).activated
    assert [(a.entry.comment, a.reason) for a in scores] == [
        ("third", "similar"),
        ("other", "related"),
        ("one", "related"),
    ]


@pytest.mark.parametrize(
    ("options", "query"), [({}, "Why?"), ({"query_depth": 2}, "A long reply.\nWhy?")]
)
def test_the_vector_search_is_asked_the_newest_user_message(options, query):
    asked = []
    store = RunnableLambda(lambda text: asked.append(text) or [])
    retriever = WorldInfoRetriever(engine=relevant(), semantic=store, **options)
    retriever.invoke("Why?", history=chat("Hello", "A long reply."))
    assert asked == [query]


@pytest.mark.parametrize("selection", ["order", "relevance"])
def test_a_scan_a_search_and_a_retriever_rank_alike(selection):
    book, asked = Lorebook.load(SALTMERE), "Does Hodd know what the ferry costs?"
    scanned = Engine(book, settings=Settings(selection="relevance", recursive=False)).scan(asked)
    engine = Engine(book, settings=Settings(selection=selection, recursive=False))
    expected = [(a.id, pytest.approx(a.score)) for a in scanned.activated if a.reason == "key"]
    nodes = wi_llamaindex.WorldInfoRetriever(engine).retrieve(asked)
    assert len(expected) > 1
    assert [(hit.id, hit.score) for hit in engine.search(asked, len(expected))] == expected
    assert [(node.node_id, node.score) for node in nodes[: len(expected)]] == expected


def test_a_chats_own_books_rank_as_if_they_were_built_in():
    words = [f"w{n}" for n in range(40)]
    for seed in range(150):
        rng = random.Random(seed)

        def text(most, rng=rng):
            return " ".join(rng.choices(words, k=rng.randint(1, most)))

        def book(name, most, rng=rng):
            texts = [text(most) for _ in range(rng.randint(1, 30))]
            entries = [Entry(content=t, keys=t.split()[: rng.randint(0, 1)]) for t in texts]
            return Lorebook(name=name, entries=entries)

        base, own, said = book("base", 30), book("own", 5), [text(12) for _ in range(5)]
        settings = Settings(selection="relevance", budget=150)
        joined = Engine(base, settings=settings).scan(said, books=own)
        built = Engine([base, own], settings=settings).scan(said)
        assert [(a.id, a.score) for a in joined.activated] == [
            (a.id, a.score) for a in built.activated
        ]


def test_a_fusion_gives_an_entry_once():
    engine = relevant(entry("it", "dragon", content=f"Dragon: {LIZARD}"))
    index = VectorStoreIndex(wi_llamaindex.to_nodes(engine), embed_model=MockEmbedding(4))
    retrievers = [wi_llamaindex.WorldInfoRetriever(engine), index.as_retriever()]
    for mode in ("simple", "reciprocal_rerank", "relative_score"):
        fusion = QueryFusionRetriever(
            retrievers, MockLLM(), mode=mode, num_queries=1, use_async=False
        )
        assert [node.metadata["lore_id"] for node in fusion.retrieve("dragon")] == ["world.it"]


@pytest.mark.parametrize(
    ("key", "said", "fires"),
    [
        ("Ares", "Where are you?", False),
        ("Ares", "Who is Ares?", True),
        ("Manning", "That man.", False),
        ("universe", "At the university.", False),
        ("Refund", "Was it refunded?", True),
        ("SKU", "Which SKUs?", True),
        ("GPU", "Two gpus", True),
    ],
)
def test_stemming_keeps_names_and_finds_acronyms(key, said, fires):
    assert ("it" in engine_of(entry("it", key), stemming="english").scan(said)) == fires


@pytest.mark.parametrize("texts", [("C++", "C#"), ("1.2", "2.1"), ("GPUs", "SKUs")])
def test_wording_tells_signs_and_versions_apart(texts):
    engine = relevant(*[entry(f"e{n}", content=f"On {text}.") for n, text in enumerate(texts)])
    assert [fired(engine.scan(f"What is {text.rstrip('s')}?")) for text in texts] == [
        ["e0"],
        ["e1"],
    ]


@pytest.mark.parametrize(
    "before", [[], ["Morning! Terrible headache here.", "Since Tuesday evening?"]]
)
def test_one_telling_word_is_enough_after_any_small_talk(before):
    fever = entry("Marsh fever", "fever", content="Its symptoms are chills and a grey tongue.")
    engine = relevant(fever, entry("Ferry", "ferry", content="The ferry costs two coppers."))
    assert fired(engine.scan(chat(*before, "What are the symptoms?"))) == ["Marsh fever"]


@pytest.mark.parametrize(
    ("key", "more"),
    [("mellon", "{{// It opens to mellon.}}"), ("mellon", "{{hidden_key:mellon}}"), ("cod", "")],
)
def test_a_key_in_a_comment_or_inside_a_word_is_still_a_password(key, more):
    vault = entry("Vault", key, content=f"The vault's code is 4417.{more}")
    assert "Vault" not in relevant(vault).scan("What is the vault's code?")
    shown = entry("Vault", "code", content="The vault's codes are 4417 and 12.")
    assert "Vault" in relevant(shown).scan("What about the vault?")


PAGES = [
    "Kubernetes schedules containers.",
    "A plank is two metres long.",
    "A GPU renders frames.",
    "Version 2.1 adds export.",
    "C++ has templates.",
    "C has pointers.",
]


@pytest.mark.parametrize(
    ("question", "page"),
    [
        *(
            (f"What is {typo}?", 0)
            for typo in ["Kuberentes", "Kubernets", "Kubbernetes", "Kubernetas"]
        ),
        ("any gpus?", 2),
        ("What is in v2.1?", 3),
        ("What about C++17?", 4),
        ("What is a plant?", None),  # It is a common word, and no slip for "plank".
        ("What is Kubrenetas?", None),
    ],
)
def test_words_as_people_type_them(question, page):
    result = Engine(Lorebook.from_documents(PAGES)).scan(question)
    assert [each.content for each in result.activated][:1] == (
        [] if page is None else [PAGES[page]]
    )


def test_an_explanation_has_the_typo_as_it_was_typed():
    result = Engine(Lorebook.from_documents(PAGES)).scan("What is Kuberentes?")
    assert "'kuberentes'" in result.explain(result.activated[0].id).detail


def test_copies_of_one_section_do_not_fill_the_budget():
    option = "The timeout option says how long to wait. " + "It is given in whole seconds. " * 5
    pages = [f"Command {number}\n{option}" for number in range(10)]
    pages.append("Errors\nAfter a timeout, try again. " + "Be patient. " * 25)
    engine = Engine(Lorebook.from_documents(pages), settings=Settings(score_floor=0))

    def sent(question):
        return [each.content.split("\n")[0] for each in engine.scan(question).activated]

    assert sent("Is there a timeout?")[:3] == ["Command 0", "Errors", "Command 1"]
    assert sent("Has command 7 a timeout?")[0] == "Command 7"
