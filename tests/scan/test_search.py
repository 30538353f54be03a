import pytest

from helpers import engine_of, entry
from wi_core import Scene

ENTRIES = [
    entry("Setting", constant=True, content="Saltmere is a port. Hodd and Hodd's ferry are here."),
    entry("Hodd", "innkeeper", content="He serves {{user}} ale.", sticky=4, delay=9),
    entry("Ferry", "/ferr(y|ies)/", "{{char}}'s boat", content="Two coppers."),
    entry("Murderer", "culprit", content="The butler poisoned him.", exact=True),
    entry("Diary", "diary", content="Butler.", character_filter={"names": ["Mira"]}),
    entry("Cut", "cut", content="Coppers.", enabled=False),
    entry("Note", content="{{// a hidden remark}}Nothing."),
]


@pytest.fixture(params=["order", "relevance"])
def titles(request):
    engine = engine_of(*ENTRIES, selection=request.param)
    return lambda *asked, **options: [h.entry.comment for h in engine.search(*asked, **options)]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("Who is Hodd?", ["Hodd", "Setting"]),
        ("the innkeeper", ["Hodd"]),
        ("ferries", ["Ferry"]),
        ("coppers", ["Ferry"]),
        ("murderer", ["Murderer"]),
        ("Name the culprit.", ["Murderer"]),
        ("butler poisoned", []),
        ("diary", []),
        ("cut", []),
        ("hidden remark", []),
        ("xqzt blorp", []),
        ("what is the", []),
        ("", []),
    ],
)
def test_what_a_query_finds(titles, query, found):
    assert titles(query) == found


def test_the_scene_opens_filters_and_fills_macros(titles):
    scene = Scene(user="Ada", char="Mira")
    assert titles("diary", scene=scene) == ["Diary"]
    assert titles("Mira's boat", scene=scene)[0] == "Ferry"
    [hit] = engine_of(*ENTRIES).search("Hodd", 1, scene)
    assert (hit.id, hit.content) == ("world.Hodd", "He serves Ada ale.")


def test_an_empty_book_and_a_bad_k():
    assert engine_of().search("anything") == []
    with pytest.raises(ValueError, match="k is a count"):
        engine_of().search("x", k=-1)
