import re
import sys

import pytest

from helpers import SALTMERE, chat, engine_of, entry, hostile_views
from wi_core import Engine, Lorebook, LorebookError, save_page
from wi_core.model.metadata import METADATA, PASSAGE_OF, PLACE
from wi_core.workbench.explain.trace import near_misses
from wi_core.workbench.render import page

ATTACK = "'\"></title></svg><script>document.title='ran'</script><img src=x onerror=alert(1)>"


def marks(result):
    return re.findall(r'<mark class="(\w+)">(.*?)</mark>', result._repr_html_())


def test_matched_keys_are_marked_where_they_stand_even_if_folding_moves_them():
    engine = engine_of(entry("A", "dragon"), entry("B", "/l.ir/"), entry("C", "king", delay=9))
    assert marks(engine.scan("Straße… 🐉 DRAGON, dragonfly, lair, king")) == [
        ("hit", "DRAGON"),
        ("hit", "lair"),
        ("near", "king"),
    ]


def test_a_scan_shows_its_chain_its_misses_its_budget_and_its_lore():
    html = Engine(Lorebook.load(SALTMERE)).scan("The king plays chess at the inn.")._repr_html_()
    assert re.search(r"↳</span> <span[^>]*><b>Dragon<", html)
    assert re.search(r"King</b>.*?secondary_keys", html)
    assert re.search(r"of 2,\d\d\d tokens", html)
    assert "an_top" in html


def test_large_and_empty_things_can_be_shown_and_have_short_reprs():
    dense = (entry(f"e{i}", f"k{i}", content=f"k{i + 1} k{i // 2} k7") for i in range(400))
    for engine, messages in ((engine_of(*dense), chat("k1")), (engine_of(), [])):
        shown = [engine.books[0], engine.scan(messages), engine.replay(messages), engine.graph()]
        assert page("all", shown).count('<div class="head">') == 4
        assert max(len(repr(item)) for item in [engine, *shown]) < 160


@pytest.mark.parametrize("view", hostile_views(ATTACK), ids=lambda view: type(view).__name__)
def test_every_view_escapes_lore_and_chat(view):
    html = view._repr_html_()
    assert "&lt;/svg&gt;" in html
    assert not re.search("<script|<img", html)


def test_lore_is_shown_whole_and_a_limit_is_stated():
    engine = engine_of(entry("A", "a", content="x" * 7000 + " the end"), budget=10**6)
    assert "the end" in engine.scan("a")._repr_html_()
    assert "past the 200,000 characters" in entry("A", content="x" * 200_001)._repr_html_()
    many = Lorebook(entries=[entry(f"e{n}") for n in range(5_002)])
    assert "2 more are past the 5,000" in many._repr_html_()


def test_a_scan_says_what_it_does_not_show_of_the_chat():
    html = engine_of().scan([*chat(*"abcdefghij"), "x" * 200_001])._repr_html_()
    assert "5 earlier messages not scanned" in html
    assert "past the 200,000 characters" in html


def test_a_turn_of_a_group_chat_opens_to_every_reply():
    replies = [{"role": "assistant", "content": f"Reply {n}."} for n in range(9)]
    html = engine_of().replay(["Hello.", *replies, "Go on."])._repr_html_()
    assert re.findall(r"Reply (\d)\.", html) == list("012345678")


def test_an_id_typed_as_a_view_shows_it_gets_the_whole_id():
    book = Lorebook(entries=[entry("Room 3", uid=13), entry("Inn", uid=3)])
    with pytest.raises(LookupError, match=r"did you mean 'world\.3'\?"):
        book["#3"]


def test_near_misses_are_led_by_what_was_stopped_and_by_one_of_each_cause():
    engine = engine_of(
        entry("Off", "tale", enabled=False),
        entry("Accident", "ale"),
        *(entry(f"Plural {n}", "robot") for n in range(3)),
        entry("Case", "Tale", case_sensitive=True),
        entry("Late", "tale", delay=9),
    )
    misses = near_misses(engine.scan("a tale of robots")._explainer)
    titles = ["Late", "Plural 0", "Case", "Plural 1", "Plural 2", "Off"]
    assert [miss.title for miss in misses] == titles


def test_by_relevance_near_misses_go_by_their_scores():
    keys = ["otter", "heron", "vole"]
    engine = engine_of(
        *(entry(key, key, order=9 - n) for n, key in enumerate(keys)),
        entry("Late", "otter", delay=9),
        selection="relevance",
        budget=1,
    )
    result = engine.scan(chat("An otter.", "A heron.", "And a vole?"))
    assert [miss.title for miss in near_misses(result._explainer)][:3] == keys[::-1]
    shown = result._repr_html_().partition("Near misses")[2].partition("Find any")[0]
    scores = re.findall(r"score (\d\.\d\d)", shown)
    assert len(set(scores)) == 3
    assert scores == sorted(scores, reverse=True)


def test_a_long_chain_is_drawn_only_as_far_as_it_fits():
    chain = engine_of(*(entry(f"e{n}", f"k{n}", content=f"k{n + 1}") for n in range(12)))
    html = chain.graph()._repr_html_()
    assert "4 triggers are drawn" in html
    assert html.count("→") == 11


def test_without_its_extra_a_graph_is_listed_and_says_what_would_draw_it(monkeypatch):
    graph = engine_of(entry("A", "a", content="b"), entry("B", "b")).graph()
    assert "worldinfo[graph]" not in graph._repr_html_()
    monkeypatch.setitem(sys.modules, "fast_sugiyama", None)
    html = graph._repr_html_()
    assert "worldinfo[graph]" in html
    assert html.count("→") == 1
    assert "worldinfo[graph]" not in engine_of().graph()._repr_html_()


def test_any_view_is_saved_as_a_whole_page(tmp_path):
    views, path = hostile_views(ATTACK), tmp_path / "views.html"
    save_page(path, views[0])
    save_page(str(path), *views)
    html = path.read_text("utf-8")
    assert html.startswith("<!doctype html>")
    assert html.count("<section>") == len(views)
    assert "<script" not in html
    for wrong in ([path, ATTACK], [path], views):
        with pytest.raises(TypeError, match="view"):
            save_page(*wrong)
    views[0].save(tmp_path / "book.json")
    with pytest.raises(LorebookError, match="overwrite=True"):
        save_page(tmp_path / "book.json", views[0])


def passages(**settings):
    facts = {"Otters": "They swim.", "Herons": "They wade.", "Voles": "They burrow."}
    rows = [
        entry(name, "river", content=f"river {fact}", extra={PASSAGE_OF: "Otters", METADATA: place})
        for name, fact in facts.items()
        for place in [{PLACE: f"C#/river.md#{name}.js"}]
    ]
    return engine_of(*rows, selection="relevance", **settings)


def test_a_passage_shows_its_file_its_place_and_the_words_that_put_it_first():
    engine = passages()
    result = engine.scan("Who in the river can Wade?")
    assert result.explain("Herons").detail.endswith("the word 'wade' puts this passage first")
    assert "first" not in result.explain("Otters").detail
    assert marks(result) == [("hit", "river"), ("word", "Wade")]
    for view in (result, engine.books[0]):
        assert "Herons</b> <small>C#/river.md, passage 2 of 3<" in view._repr_html_()


@pytest.mark.parametrize(
    ("said", "text", "marked"),
    [
        ("龍穴在哪？", "北方有龍穴", "龍穴"),
        ("getUser?", "A user.", "User"),
        ("Drgaons?", "dragons", "Drgaons"),
    ],
)
def test_a_word_is_marked_as_it_was_typed(said, text, marked):
    engine = engine_of(entry("A", content=text), entry("B", content="x"), selection="relevance")
    assert marks(engine.scan(said)) == [("word", marked)]


def test_a_near_miss_is_as_near_as_its_share_of_its_own_floor():
    engine = engine_of(
        entry("Keyed", "stoat", content="stoat otter heron"),
        entry("Plain", content="otter heron moss fern"),
        entry("Far", "lark", content="lark heron " + "a1 b1 c1 d1 " * 9),
        selection="relevance",
        score_floor=0.83,
    )
    result = engine.scan("An otter or a heron?")
    assert [miss.title for miss in near_misses(result._explainer)] == ["Plain", "Keyed"]
    (plain, floor), (keyed, twice) = re.findall(
        r"score ([\d.]+), floor ([\d.]+)", result._repr_html_()
    )[:2]
    assert (plain < keyed, floor, twice) == (True, "0.83", "1.66")
