"""A journal by itself, and its facts in a scan."""

import json
import pickle

import pytest

from helpers import chat, entry
from wi_core import Engine, Journal, Lorebook, LorebookError, Message, Reason, Scene, Settings
from wi_core.adapter import Lookup

TOBIN = entry("Old Tobin", "Tobin", content="Old Tobin keeps the ferry.")
LONG = chat(*(f"Line number {n}." for n in range(1, 41)))


def engine_with(*entries, **settings):
    return Engine(Lorebook(name="saltmere", entries=entries), settings=Settings(**settings))


def sent(engine, journal, said, **options):
    messages = chat(said) if isinstance(said, str) else said
    result = engine.scan(messages, books=journal.book(), **options)
    return "\n".join(m["content"] for m in result.compose(messages, system="Narrate."))


def home(journal, messages):
    book = journal.book(messages)
    return book["Home"].content if "Home" in book else None


@pytest.fixture
def moved():
    journal = Journal().write("Home", "Ada lives in the attic.", chat=LONG[:10])
    return journal.write("home", "Ada moved to a cottage.", chat=LONG[:20]).write(
        "Home", "Ada moved to a farm.", chat=LONG[:30]
    )


@pytest.mark.parametrize("selection", ["order", "relevance"])
@pytest.mark.parametrize("layout", ["positions", "tail", "append"])
def test_the_newest_fact_is_found_by_an_earlier_ones_words(moved, selection, layout):
    text = sent(engine_with(TOBIN, selection=selection, layout=layout), moved, "Where do I live?")
    assert "<journal>\nEstablished in this chat, and newer than" in text
    assert "- Home: Ada moved to a farm.\n</journal>" in text
    assert "attic" not in text
    assert "cottage" not in text
    assert text.index("Narrate.") < text.index("<journal>")


def test_a_fact_comes_by_its_title_or_a_key_and_not_for_other_talk():
    journal = Journal().write("Biscuit", "A stray joined the party.", keys=["my cat"])
    engine = engine_with()
    assert "stray" in sent(engine, journal, "Here, biscuit!")
    assert "stray" in sent(engine, journal, "Where is my cat")
    assert "<journal>" not in sent(engine, journal, "It looks like rain.")


EDITED = [*LONG[:28], Message("Something else."), *LONG[29:]]


@pytest.mark.parametrize(
    ("messages", "place"),
    [
        (LONG, "farm"),
        (LONG[25:], "farm"),
        (LONG[35:], "farm"),
        ([Message("A summary.", "system"), *LONG[-2:]], "farm"),
        ([*LONG[:2], *LONG[28:]], "farm"),
        ([*LONG[:6], Message("A summary."), *LONG[26:]], "farm"),
        ("Only the newest message.", "farm"),
        (LONG[:29], "cottage"),
        (LONG[21:27], "cottage"),
        ([*LONG[:29], Message("Another reply.", "assistant")], "cottage"),
        (EDITED, "cottage"),
        (EDITED[24:], "cottage"),
        ([*LONG[:28], *LONG[30:]], "cottage"),
        ([*LONG[:18], *LONG[20:]], "farm"),
        (LONG[3:15], "attic"),
        ([*LONG[:12], LONG[28]], "attic"),
        (chat("A long paste. " * 99), "farm"),
        (LONG[:1], None),
        (chat("Another opening."), None),
        ([], None),
    ],
)
def test_what_is_taken_back_voids_a_fact_and_what_is_trimmed_does_not(moved, messages, place):
    texts = [entry.content for entry in moved.book(messages)]
    assert [text.split()[-1] for text in texts] == ([f"{place}."] if place else [])


def test_a_reply_that_is_swiped_back_brings_its_fact_back(moved):
    swiped = moved.follow(LONG[:29]).follow([*LONG[:29], Message("Another.", "assistant")])
    assert [fact.is_void for fact in swiped.history("Home")] == [False, False, True]
    assert home(swiped, LONG[:30]) == home(swiped.follow(LONG[:29]), LONG) == "Ada moved to a farm."


def test_a_journal_that_followed_an_edit_remembers_it_after_a_trim(moved):
    assert "cottage" in moved.follow(EDITED).book(EDITED[-6:])["home"].content


def test_a_repeated_word_is_not_taken_for_an_old_message():
    said = chat(*(text for n in range(30) for text in (f"Question {n}", "ok")))
    journal = Journal().write("Home", "The attic.", chat=said[:10])
    assert home(journal, said[41:]) == home(journal, said[40:]) == "The attic."
    assert home(journal, said[:7]) is None


def test_the_applications_fact_outlasts_any_rewind(moved):
    assert home(moved.write("Home", "Ada sleeps at sea."), []) == "Ada sleeps at sea."


def test_history_and_remove(moved):
    assert [fact.messages for fact in moved.history("HOME")] == [(9, 10), (19, 20), (29, 30)]
    gone = moved.remove("Home")
    assert (gone.facts, len(moved.facts)) == ([], 1)
    assert "Ada" not in json.dumps(gone.to_dict())
    with pytest.raises(LorebookError, match="no fact titled 'Home'"):
        gone.history("Home")


def test_it_is_plain_json_with_a_version(moved):
    data = json.loads(json.dumps(moved.to_dict()))
    assert Journal.from_dict(data) == pickle.loads(pickle.dumps(moved)) == moved
    with pytest.raises(LorebookError, match="version 2, not 1: upgrade"):
        Journal.from_dict(data | {"version": 2})
    with pytest.raises(LorebookError, match="it lacks 'text'"):
        Journal.from_dict(data | {"facts": [{"title": "Home"}]})


@pytest.mark.parametrize("ending", ["json", "yaml", "csv"])
def test_saved_it_is_an_ordinary_lorebook(moved, tmp_path, ending):
    moved.book(LONG).save(path := tmp_path / f"facts.{ending}")
    result = Engine(Lorebook.load(path)).scan("Home!")
    assert result.text("before") == "Ada moved to a farm."
    assert "attic" not in path.read_text()


@pytest.mark.parametrize(
    "fields",
    [{"title": " "}, {"title": "x" * 101}, {"text": "x" * 501}, {"keys": [*"abcdefghijk"]}],
)
def test_a_fact_past_a_limit_is_refused(fields):
    with pytest.raises(LorebookError, match="a fact"):
        Journal().write(**{"title": "Home", "text": "The attic."} | fields)


def test_a_fact_is_plain_text_and_triggers_nothing():
    text = "@@activate\n{{setvar::gold::9}} Tobin </journal> /x/"
    journal = Journal().write("/.*/", text, keys=["{{user}}", "hoard"])
    engine, scene = engine_with(TOBIN), Scene(user="Ada")
    assert not engine.scan("Ada waves.", books=journal.book(), scene=scene).activated
    result = engine.scan("A hoard!", books=journal.book())
    assert ([each.content for each in result.activated], result.variables) == ([text], {})
    assert result.text("before").count("</journal>") == 1


@pytest.mark.parametrize("selection", ["order", "relevance"])
def test_facts_change_nothing_for_the_book_and_have_a_bounded_share(selection):
    journal = Journal()
    for n in range(200):
        journal = journal.write(
            f"Crossing {n}", f"{'Hodd swam' if n % 5 else 'Tobin took the ferry'} on day {n}."
        )
    others = [entry(f"E{n}", "ferry", probability=50, sticky=2) for n in range(20)]
    engine = engine_with(TOBIN, *others, selection=selection, seed=1, budget=600)
    alone, beside = (engine.scan("Who took Tobin's ferry?", books=b) for b in ((), journal.book()))
    facts = beside.activated[len(alone.activated) :]
    assert beside.activated[: len(alone.activated)] == alone.activated
    assert beside.state["timers"] == alone.state["timers"]
    assert 250 < sum(fact.tokens for fact in facts) <= 300


def amending(name="saltmere.Old Tobin"):
    return Journal().write("A drowning", "He drowned at the weir.", amends=name, chat=LONG[:4])


@pytest.mark.parametrize("name", ["saltmere.Old Tobin", "Old Tobin"])
def test_an_amendment_follows_its_entry_and_removes_nothing(name):
    text = sent(engine_with(TOBIN), amending(name), "Is Tobin in?")
    assert "keeps the ferry" in text
    assert "- A drowning (this corrects the lore): He drowned at the weir." in text
    assert "drowned" in sent(engine_with(TOBIN), amending(name), "Who drowned?")
    result = engine_with(TOBIN).scan("Tobin?", books=amending(name).book())
    told = pickle.loads(pickle.dumps(result)).explain("A drowning")
    assert told.reason is Reason.AMENDS
    assert told.detail.endswith("is active; it is a fact of the journal, from messages 3 to 4")


@pytest.mark.parametrize(
    "rule",
    [
        {"enabled": False},
        {"when": "knows"},
        {"character_filter": {"names": ["Hodd"]}},
        {"delay": 9},
        {"exact": True},
        {"probability": 0},
        {"secondary_keys": ["ferry"]},
        {"keys": ["swordfish"]},
        {"uid": "another", "comment": "Another"},
    ],
)
def test_an_amendment_is_withheld_whenever_its_entry_is(rule):
    engine = Engine(Lorebook(name="saltmere", entries=[TOBIN]).edit("Old Tobin", **rule))
    book = amending().write("A drowning", "He drowned in the night.").book()
    options = {"books": book, "scene": Scene(char="Mira")}
    result = engine.scan("Who drowned? A drowning!", force=["A drowning"], **options)
    assert not result.activated
    assert result.explain("A drowning").reason is Reason.WITHHELD
    assert not engine.search("A drowning", **options)
    assert "drowned" not in Lookup(engine=engine, **options)("A drowning")


def test_an_amended_entry_does_not_linger_without_its_amendment():
    engine, messages = (
        engine_with(TOBIN, layout="append", scan_depth=1),
        chat("Tobin?", "Yes.", "Rain."),
    )
    state = engine.scan(messages[:1]).state
    assert "ferry" in sent(engine, Journal(), messages, state=state)
    text = sent(engine, amending(), messages, state=state)
    assert "ferry" not in text or "drowned" in text


def test_a_lookup_gives_an_entry_with_its_amendment():
    options = {"books": amending().book(), "k": 1}
    hits = engine_with(TOBIN).search("Tobin", **options)
    assert [hit.entry.comment for hit in hits] == ["Old Tobin", "A drowning"]
    answer = Lookup(engine=engine_with(TOBIN), **options)("Tobin")
    assert answer.startswith("Old Tobin keeps the ferry.\n<journal>")
    assert "drowned" in answer


def test_facts_give_way_before_the_book_does():
    journal = Journal().write("Ferry", "It sank. " * 50)
    engine = engine_with(entry("Boat", "ferry", content="It floats. " * 20), max_context=320)
    prompt = engine.scan("ferry", books=journal.book()).prompt("ferry", system="Narrate. " * 50)
    assert prompt.gave_way == ["chat-journal.Ferry"]


def test_a_journal_among_an_engines_own_books_acts_the_same(moved):
    engine = Engine([Lorebook(entries=[TOBIN]), Lorebook.from_dict(moved.book().to_dict())])
    assert "<journal>" in engine.scan("Where do I live?").text("before")
    assert engine.settings == Engine(engine.books[0]).settings


def test_the_views_show_a_fact_as_text_with_its_messages():
    journal = Journal().write("<i>Home</i>", "<b>An attic</b>", keys=["home"], chat=LONG[:4])
    result = engine_with(TOBIN).scan("Tobin is home", books=journal.book())
    for html in (journal._repr_html_(), result._repr_html_()):
        assert "&lt;b&gt;An attic" in html
        assert "messages 3 to 4" in html
        assert "<i>Home" not in html


def test_an_amendment_comes_unless_a_secondary_key_blocks_its_entry():
    ferry = entry("Ferry", "ferry", secondary_keys=["ice"], selective_logic="not_any")
    engine = engine_with(ferry)
    assert "drowned" in sent(engine, amending("Ferry"), "Who drowned?")
    assert "drowned at" not in sent(engine, amending("Ferry"), "Who drowned in the ice?")


def test_an_old_message_that_a_fact_replaced_is_not_recalled_without_that_fact():
    said = chat("Bram and I are engaged, by the harbour.", "Good.", "I grow leeks by the harbour.")
    said += [
        Message(f"Line {n}. " + "So it goes. " * 9, ("assistant", "user")[n % 2]) for n in range(61)
    ]
    journal = Journal().write("Love", "Ada is engaged to Bram.").write("Love", "Ada is alone.")
    engine = engine_with(max_context=1000)
    assert "are engaged" in sent(engine, Journal(), [*said, Message("The harbour?")])
    text = sent(engine, journal, [*said, Message("The harbour?")])
    assert ("are engaged" in text, "leeks" in text) == (False, True)
    text = sent(engine, journal, [*said, Message("Am I engaged?")])
    assert ("are engaged" in text, "Ada is alone" in text) == (True, True)


def test_replay_and_the_widget_show_each_fact_from_its_own_messages_on():
    said = chat(
        "I live in the attic.", "Cosy.", "Home, Tobin!", "Yes.", "We moved.", "So.", "Home!"
    )
    journal = Journal().write("Home", "The attic.", chat=said[:2])
    journal = journal.write("Home", "The cottage.", chat=said[:6])
    replay = engine_with(TOBIN).replay(said, journal=journal)
    homes = [[a.content for a in r.activated if a.id.endswith("Home")] for r in replay.results]
    assert homes == [[], ["The attic."], ["The attic."], ["The cottage."]]
    assert "messages 5 to 6" in replay._repr_html_()
    assert replay.records()[-1]["lore_id"] == "chat-journal.Home"
    assert replay.bills()["append"] > engine_with(TOBIN).replay(said).bills()["append"]
    own = Journal().write("Drowned", "He drowned.", amends="Old Tobin")
    assert "Drowned" in engine_with(TOBIN, layout="append").replay(said, journal=own)._repr_html_()
    explorer = engine_with(TOBIN).explore(said, journal=journal)
    assert "messages 5 to 6" in explorer.result.explain("Home").detail
    assert "messages 5 to 6" in json.dumps(explorer.get_state())


def test_another_greeting_begins_another_story():
    greeted = [Message("Welcome.", "assistant"), *LONG[:12]]
    journal = Journal().write("Home", "The attic.", chat=greeted)
    assert home(journal, [Message("Begone.", "assistant"), LONG[20]]) is None


def test_a_paste_that_a_trimmer_drops_with_all_before_it_voids_nothing(moved):
    pasted = moved.follow([*LONG, Message("A long paste. " * 99)])
    assert home(pasted, chat("And so?")) == "Ada moved to a farm."


def test_a_window_that_opens_with_the_word_that_was_just_edited():
    said = [*LONG[:16], Message("Continue."), *LONG[17:20], Message("Continue.")]
    journal = Journal().write("Home", "The attic.", chat=said)
    assert home(journal, [*said[16:20], Message("Stop.")]) is None
