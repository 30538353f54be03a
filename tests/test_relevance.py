import pytest
from pydantic import ValidationError

import dialogues
from helpers import SALTMERE, chat, engine_of, entry, fired, needs_shared, talk
from wi_core import Engine, Lorebook, Scene, Settings
from wi_langchain import WorldInfoRetriever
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
    assert fired(result) == ["constant", "forced", "urged", "just now", "just before", "old", "hop"]
    assert [round(a.score, 2) for a in result.activated[-2:]] == [0.81, 0.25]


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
        ({}, 15, "below_floor", "15 messages ago, but 0.21 is under the floor of 0.25"),
        ({"score_floor": 0.1}, 15, "recalled", "15 messages ago"),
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


def test_related_wording_needs_no_key_but_two_telling_words():
    engine = relevant(entry("it", content=LIZARD), entry("other", content="Which has the most?"))
    result = engine.scan(ASKING)
    assert fired(result) == ["it"]
    assert result.explain("it").detail == "it shares the words 'lizard', 'wings' with the chat"
    assert fired(engine.scan("Wings!")) == []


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
    assert "it" in engine.scan(chat("a", "b", "c"), similar=["it"])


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


@pytest.mark.parametrize(("name", "least"), [("dstc11", 0.82), ("kdtravel", 0.94)])
def test_recall_on_the_held_out_dialogues(name, least):
    needs_shared()
    turns, recalls = [turn for turn in dialogues.turns_of(name) if turn.is_held_out], []
    for budget in dialogues.BUDGETS:
        settings = Settings(selection="relevance", budget=budget)
        engine = Engine(dialogues.book_of(name), settings=settings)
        for messages, gold, _ in turns:
            recalls.append(len(gold & {a.id for a in engine.scan(messages).activated}) / len(gold))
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


def test_two_common_words_of_a_short_remark_bring_nothing_but_two_rare_ones_do():
    fillers = [entry(f"e{n}", content=f"Thing number{n} stands here.") for n in range(100)]
    common = [entry(f"c{n}", content=f"The long work of guild{n}.") for n in range(6)]
    kiln = entry("Kiln", content="Potters glaze their jugs.")
    engine = engine_of(*fillers, *common, kiln, selection="relevance")
    assert fired(engine.scan("I had a long day at work.")) == []
    assert fired(engine.scan("Where do potters glaze?")) == ["Kiln"]


def test_wording_fades_with_each_message():
    engine = engine_of(
        entry("it", content="Copper kettles whistle."), selection="relevance", score_floor=0
    )
    scores = [engine.scan(["copper kettles", *["ok"] * age]).activated[0].score for age in range(3)]
    assert scores[0] > 1.3 * scores[1] > 1.3 * scores[2]
