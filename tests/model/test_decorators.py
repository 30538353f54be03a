import pytest

from helpers import chat, engine_of, entry, fired, talk


def decorated(lines, **fields):
    return entry("a", "x", content=f"{lines}\ntext", **fields)


@pytest.mark.parametrize(
    ("lines", "placed"),
    [
        ("@@depth 2", ("at_depth", 2, "system")),
        ("@@depth 0\r\n@@role assistant ", ("at_depth", 0, "assistant")),
        ("@@reverse_depth 1", ("at_depth", 4, "system")),
        ("@@depth -1", ("at_depth", 0, "system")),
        ("@@reverse_depth -2", ("at_depth", 5, "system")),
        ("@@reverse_depth 9", ("at_depth", 0, "system")),
        ("@@depth 2\n@@position scenario", ("after", 2, "system")),
        ("@@position before_desc", ("before", 4, "system")),
        ("@@instruct_depth 3\n@@@unknown\n@@@depth 1\n@@@depth 2", ("at_depth", 1, "system")),
        ("@@depth 3\n@@@role user", ("at_depth", 3, "system")),
        ("@@depth many", ("em_top", 4, "system")),
    ],
)
def test_placement(lines, placed):
    (found,) = engine_of(decorated(lines, position="em_top")).scan(chat(*"aaaax")).activated
    assert (found.position, found.depth, found.role, found.content) == (*placed, "text")


@pytest.mark.parametrize(
    ("lines", "texts", "fires"),
    [
        ("@@scan_depth 3", "xaa", True),
        ("@@scan_depth 1", "xa", False),
        ("@@additional_keys a,b\n@@additional_keys c", ["x b c"], True),
        ("@@additional_keys a,b\n@@additional_keys c", ["x a b"], False),
        ("@@exclude_keys a, b", ["x b"], False),
        ("@@exclude_keys a, b", ["x c"], True),
        ("@@activate_only_after 2", "aax", False),
        ("@@activate_only_after 2", "aaaax", True),
        ("@@activate_only_every 2", "aaaax", True),
        ("@@activate_only_every 2", "aaaaaax", False),
        ("@@dont_activate\n@@activate", "a", True),
    ],
)
def test_conditions(lines, texts, fires):
    assert bool(engine_of(decorated(lines)).scan(chat(*texts)).activated) is fires


def test_endless_timers():
    kept = talk(engine_of(decorated("@@keep_activate_after_match")), *"axaaaa")
    once = talk(engine_of(decorated("@@dont_activate_after_match")), *"axxxxx")
    assert [len(result.activated) for result in kept] == [0, 1, 1, 1, 1, 1]
    assert [len(result.activated) for result in once] == [0, 1, 0, 0, 0, 0]
    assert "for the rest of the chat" in once[-1].explain("a").detail


def test_the_sillytavern_dialect_ignores_them_and_takes_their_fallbacks():
    result = engine_of(decorated("@@depth 2\n@@@activate"), dialect="sillytavern").scan("nothing")
    assert result.text("before") == "text"


def test_priority_decides_who_gets_the_budget_and_order_where_they_go():
    entries = [
        entry("low", "x", content="1", order=1, priority=900),
        entry("mid", "x", content="2", order=2, priority=800),
        entry("high", "x", content="3", order=3),
    ]
    assert engine_of(*entries, budget=5).scan("x").text("before") == "1\n2"
    assert fired(engine_of(*entries, budget=5, dialect="sillytavern").scan("x")) == ["high", "mid"]


def test_reverse_depth_counts_from_the_oldest_message_in_hand_and_not_by_the_clock():
    result = engine_of(decorated("@@reverse_depth 1")).scan(chat(*"aax"), message_count=101)
    assert result.activated[0].depth == 2
