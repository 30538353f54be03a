import pickle

import pytest
from pydantic import ValidationError

from helpers import engine_of, entry, fired
from wi_core import Settings


@pytest.mark.parametrize("selection", ["order", "relevance"])
@pytest.mark.parametrize(
    ("languages", "key", "text", "fires"),
    [
        ("english", "refund", "Was I refunded?", True),
        ("english", "policy", "your policies", True),
        ("english", "dragon", "Dragons' eggs", True),
        ("english", "shipping costs", "the shipping cost", True),
        ("english", "café", "a CAFE", True),
        ("english", "cafe", "two cafés", True),
        ("english", "sign in", "my sign-in", True),
        ("english", "sign-in", "signing \n in", True),
        ("english", "email", "e-mails", True),
        ("english", "e-mail", "emailed", True),
        ("english", "C++", "in C++.", True),
        ("english", "龍", "睡龍酒館", True),
        ("english", "{{user}}", "users", True),
        ("german", "Rechnung", "die Rechnungen", True),
        ("russian", "дракон", "вижу дракона", True),
        ("russian", "ёлка", "у елки", True),
        ("russian", "красный", "красного", True),
        ("french", "rembourser", "remboursée", True),
        ("spanish", "información", "informacion", True),
        ("English, german", "Rechnung", "Rechnungen", True),
        (["german", "english"], "refund", "refunded", True),
        ("english", "bill", "a billion", False),
        ("english", "sign in", "a sign. In it", False),
        ("english", "C++", "plain C", False),
        ((), "refund", "refunded", False),
    ],
)
def test_other_forms_of_a_word(selection, languages, key, text, fires):
    engine = engine_of(entry("it", key), stemming=languages, selection=selection)
    assert bool(engine.scan(text).activated) == fires


def test_case_sensitive_keys_stay_exact():
    engine = engine_of(entry("it", "Rose", case_sensitive=True), stemming="english")
    assert [fired(engine.scan(text)) for text in ("Rose", "Roses", "Rosé")] == [["it"], [], []]


def test_it_applies_to_secondary_keys_recursion_and_search():
    refund = entry(
        "a",
        "refund",
        secondary_keys=["order"],
        content="For a refund, see our policies on parcels.",
    )
    engine = pickle.loads(pickle.dumps(engine_of(refund, entry("b", "policy"), stemming="english")))
    result = pickle.loads(pickle.dumps(engine.scan("Refunds for orders?")))
    assert (fired(result), result.explain("b").via) == (["a", "b"], "world.a")
    assert [hit.id for hit in engine.search("parcel")] == ["world.a"]


def test_the_view_marks_the_word_as_it_was_typed():
    engine = engine_of(entry("a", "refund"), entry("b", "sign in"), stemming="english")
    html = engine.scan("Refunded at Sign-In")._repr_html_()
    assert '<mark class="hit">Refunded</mark> at <mark class="hit">Sign-In</mark>' in html


def test_an_unknown_language_lists_the_known():
    with pytest.raises(ValidationError, match=r"expected any of arabic.*english"):
        Settings(stemming="elvish")


def test_a_star_is_reported_unless_it_is_one_of_a_pair():
    report = engine_of(entry("a", "refund*"), entry("b", "*sighs*", "5*3")).check()
    assert [(found.code, found.title) for found in report] == [("star-key", "a")]
