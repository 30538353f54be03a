"""The command's pages in a real browser. `--basetemp=DIR` takes and keeps screenshots."""

from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect

from browsing import ATTACK, chromium, large_book
from helpers import chat, engine_of, entry, hostile_views
from wi_core import Engine, Scene, Settings
from wi_core.workbench import pages
from wi_core.workbench.render import page as page_of

ENGINE = Engine(large_book(), settings=Settings(budget=300, seed=7))
LONG = "風很大。 We walk on. " * 600 + "At last, place77 and 房間30號, with a twin."
CHAT = chat(*(text for n in range(230) for text in (f"To place{n}, twin!", "好的。")))


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def html():
    result = ENGINE.scan(LONG)
    return {
        "scan": pages.scan_page(ENGINE, result, [result.explain("Place 5")]),
        "check": pages.check_page(ENGINE, Scene(), ENGINE.check()),
        "replay": pages.replay_page(ENGINE, ENGINE.replay(CHAT)),
    }


@contextmanager
def opened(browser, html):
    """It must ask for nothing, and raise nothing."""
    trouble = []
    with browser.new_page(viewport={"width": 1200, "height": 900}) as page:
        page.on("request", lambda request: trouble.append(request.url))
        page.on("pageerror", trouble.append)
        page.set_content(html)
        yield page
    assert trouble == []


@pytest.fixture
def show(browser):
    with ExitStack() as stack:
        yield lambda html: stack.enter_context(opened(browser, html))


@pytest.fixture(scope="module", params=["scan", "check", "replay"])
def page(request, browser, html):
    """A large page takes seconds to load, so the tests that only look at it share it."""
    with opened(browser, html[request.param]) as page:
        yield page


@pytest.mark.parametrize(("width", "theme"), [(1200, "light"), (375, "dark")])
def test_a_page_fits_its_window_and_can_be_read(page, width, theme, tmp_path, pytestconfig):
    page.set_viewport_size({"width": width, "height": 900})
    page.emulate_media(color_scheme=theme)
    # A picture of the whole page takes longer than the checks.
    if any(str(word).startswith("--basetemp") for word in pytestconfig.invocation_params.args):
        page.screenshot(path=tmp_path / "page.png", full_page=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    rows = "[...document.querySelectorAll('.row')].filter((row) => row.checkVisibility())"
    assert page.evaluate(f"Math.min(...{rows}.map((row) => row.offsetWidth))") > width * 0.6
    colour = page.evaluate("getComputedStyle(document.querySelector('.wi')).color")
    assert colour == {"light": "rgb(0, 0, 0)", "dark": "rgb(255, 255, 255)"}[theme]


def test_a_scan_shows_a_late_key_and_the_reason_of_any_entry(html, show):
    scan = show(html["scan"]).locator("section").first
    expect(scan.locator(".row mark.hit")).to_have_text(["place77", "房間30號"], use_inner_text=True)
    expect(scan.locator(".row").first).to_contain_text("Place 5 #5 no_match none of its keys")
    scan.get_by_text("Find any of the").click()
    scan.get_by_label("Find").fill("place 123")
    expect(scan.locator(".list > :first-child")).to_contain_text("none of its keys ('place123'")
    scan.get_by_label("Find").fill("nameless")
    scan.locator(".list summary").click()
    expect(scan.get_by_text("Nameless.")).to_be_visible()


def test_a_search_or_a_sort_goes_back_to_the_top(html, show):
    book = show(html["scan"]).locator("section").last
    rows = book.locator(".list")
    for act in (book.get_by_label("Find").fill, book.get_by_label("Sort").select_option):
        assert rows.evaluate("list => (list.scrollTop = 900, list.scrollTop)") == 900
        act("place" if act.__name__ == "fill" else "title")
        assert rows.evaluate("list => list.scrollTop") == 0


def test_a_book_is_searched_filtered_and_sorted_and_opens_wide(html, show):
    book = show(html["scan"]).locator("section").last
    rows, find = book.locator(".list > *"), book.get_by_label("Find")
    find.fill("twin")
    expect(rows.locator(".name")).to_have_text(["Twin #297", "Twin #298"])
    find.fill("Plase 123")
    expect(book.locator("output")).to_contain_text("Did you mean")
    expect(rows.first).to_contain_text("Place 123")
    find.fill("")
    book.get_by_label("Filter").select_option("sticky")
    book.get_by_label("Sort").select_option("order")
    expect(rows.locator("summary b")).to_have_text(
        [f"Place {n}" for n in (251, 201, 151, 101, 51, 1)]
    )
    rows.nth(2).locator("summary").click()
    expect(rows.nth(2).get_by_text("alias151x6")).to_be_visible()
    assert rows.nth(2).get_by_text("It lies near").last.bounding_box()["width"] > 900


def test_any_turn_opens_to_its_message_and_its_reasons(html, show):
    page = show(html["replay"])
    expect(page.locator(".head").first).to_contain_text("230 turns atlas · selection order")
    for number in (1, 230):
        page.locator("thead").first.get_by_text(str(number), exact=True).click()
        turn = page.locator(".turn").nth(number - 1)
        expect(turn.get_by_text(f"To place{number - 1}, twin!").last).to_be_visible()
        expect(turn.locator(".row", has_text="Twin #297")).to_contain_text("900")


def test_all_of_a_findings_entries_can_be_opened(html, show):
    report = show(html["check"]).locator("section").first
    [cascade] = [found for found in ENGINE.check() if found.code == "cascade"]
    row = report.locator(".row", has_text="cascade")
    row.get_by_text("more").click()
    expect(row.get_by_text(f"({list(cascade.entries)[-1]})")).to_be_visible()


def test_hostile_text_stays_text(show):
    page = show(page_of(ATTACK, hostile_views(ATTACK)))
    page.get_by_label("Find").first.fill("script")
    expect(page.locator("h1")).to_have_text(ATTACK)
    assert page.evaluate("[window.ran, document.querySelector('img, script')]") == [None, None]


def test_a_timeline_is_searched_and_a_mark_leads_to_its_reason(html, show):
    replay = show(html["replay"]).locator("section").first
    replay.get_by_label("Find an entry").fill("atlas.101")
    row = replay.locator("tr[data-entry]:visible")
    expect(row).to_have_count(1)
    row.locator("td.fired").first.click()
    expect(replay.locator(".sought")).to_contain_text("Place 101")
    expect(replay.locator(".sought")).to_be_in_viewport()


def test_a_finding_opens_its_entry(html, show):
    report = show(html["check"]).locator("section").first
    report.locator("[data-entry-of='atlas.299']").first.click()
    expect(report.get_by_text("Nameless.")).to_be_visible()


def test_a_link_lands_on_the_heading_of_a_long_entry(show):
    entries = [entry(f"Saga {n}", "saga*", content="A line.\n" * 200) for n in range(3)]
    page = show(page_of("check", [engine_of(*entries, budget=10**5).check()]))
    for n in (2, 0, 1):
        page.locator(f"[data-entry-of='world.Saga {n}']").click()
        heading = page.locator(f"[data-entry='world.Saga {n}'] summary")
        expect(heading).to_be_in_viewport(ratio=1)
        expect(heading).to_be_focused()
