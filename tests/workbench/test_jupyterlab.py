"""The widget and the views in a running JupyterLab. `--basetemp=DIR` keeps the screenshots."""

import pytest
from playwright.sync_api import expect

from browsing import (
    ATTACK,
    chromium,
    close_notebook,
    jupyterlab,
    large_book,
    load_lab,
    open_notebook,
    run_cell,
    write_notebook,
)
from helpers import SALTMERE
from wi_core import Engine, Entry, Lorebook

START = """
from wi_core import Engine, Lorebook
explorer = Engine(Lorebook.load("atlas.json")).explore()
explorer
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """The tests share one page, since JupyterLab takes seconds to start in it."""
    folder = tmp_path_factory.mktemp("lab")
    hostile = Entry(uid=ATTACK, comment=ATTACK, keys=["魔法"], content=ATTACK, when="stage > 2")
    large_book().add(hostile).save(folder / "atlas.json")
    with chromium() as browser, jupyterlab(folder) as address:
        page = browser.new_page()
        load_lab(page, address)
        yield folder, address, page


@pytest.fixture
def lab(server):
    folder, address, page = server

    def opened(name, *cells, afresh=False):
        if afresh:
            load_lab(page, address)
        write_notebook(folder / name, *cells)
        page.set_viewport_size({"width": 1300, "height": 1500})
        open_notebook(page, name)
        return page

    yield opened
    close_notebook(page)


def test_an_author_explores_edits_and_takes_the_book_back(lab, tmp_path):
    page = lab(
        "explore.ipynb", START, "print(explorer.book['Place 5'].keys, explorer.settings.budget)"
    )
    run_cell(page, 0)
    widget = page.locator(".explorer")
    reasons, change = widget.locator(".reasons"), widget.locator(".change")
    widget.get_by_label("Message", exact=True).press_sequentially("房間30號 has 魔法")
    expect(reasons).to_contain_text("key '房間30號' matched in message 1")
    expect(reasons).to_contain_text("stage > 2 is false")

    widget.get_by_label("Message", exact=True).press("Shift+Enter")  # It must not run the cell.
    expect(widget.get_by_label("Message", exact=True)).to_have_value("房間30號 has 魔法\n")

    widget.get_by_label("Variables").fill("stage=3")
    expect(change).to_contain_text(f"came {ATTACK}")
    expect(widget.locator("[data-pane=prompt]")).to_contain_text(ATTACK)
    reasons.get_by_text(ATTACK).first.click()
    expect(widget.get_by_label("Content")).to_have_value(ATTACK)
    widget.get_by_label("Budget").fill("-1")
    expect(widget.get_by_role("alert")).to_contain_text("'budget' is '-1'")
    widget.get_by_label("Budget").fill("200")
    expect(change).to_contain_text("went")

    widget.get_by_label("Find").fill("Place 5")
    expect(widget.locator("[data-pane=found] .row").first).to_contain_text("Place 5")
    widget.locator("[data-pane=found] .row").first.click()
    expect(widget.locator("[data-pane=why]")).to_contain_text("Place 5")
    widget.get_by_label("Budget").fill("900")
    expect(widget.locator("[data-pane=scan] .head")).to_contain_text("of 900 tokens")
    widget.get_by_label("Keys, one to a line", exact=True).fill("has\nowns")
    widget.get_by_role("button", name="Apply").click()
    expect(widget.locator("[data-pane=why]")).to_contain_text("key 'has' matched")
    run_cell(page, 1)
    expect(page.locator(".jp-OutputArea").last).to_contain_text("('has', 'owns') 900")
    assert page.evaluate("window.ran") is None

    for theme, width in (("Light", 1300), ("Dark", 480)):
        arguments = f"'apputils:change-theme', {{theme: 'JupyterLab {theme}'}}"
        page.evaluate(f"jupyterapp.commands.execute({arguments})")
        expect(page.locator("body")).to_have_attribute("data-jp-theme-name", f"JupyterLab {theme}")
        expect(page.locator("#jupyterlab-splash")).to_have_count(0)
        page.set_viewport_size({"width": width, "height": 1500})
        widget.get_by_label("Budget").click()
        page.screenshot(path=tmp_path / f"{theme}.png")
        assert widget.evaluate("(node) => node.scrollWidth <= node.clientWidth")


def test_the_widget_at_the_keyboard(lab, tmp_path):
    saving = (
        "explorer.book.save('kept.json'); print(Lorebook.load('kept.json')['Place 5'].keys[-1])"
    )
    page = lab("keys.ipynb", START, saving)
    page.set_viewport_size({"width": 1024, "height": 1500})
    run_cell(page, 0)
    widget, keyboard = page.locator(".explorer"), page.keyboard
    widget.get_by_label("Message", exact=True).press_sequentially("A kite over place6, 魔法")
    widget.get_by_label("Variables").click()
    keyboard.type("rain=true\nstage=3")
    expect(widget.get_by_label("Variables")).to_have_value("rain=true\nstage=3")
    expect(widget.locator(".change")).to_contain_text(f"came {ATTACK}")

    def open_entry(title):
        widget.get_by_label("Find").fill(title)
        expect(widget.locator("[data-pane=found] .row").first).to_contain_text(title)
        widget.locator("[data-pane=found] .row").first.press("Enter")
        expect(widget.locator("[data-pane=why]")).to_contain_text(title)
        expect(keys).to_be_focused()

    keys = widget.get_by_label("Keys, one to a line", exact=True)
    open_entry("Place 5")
    open_entry("Place 5")  # It is open already, so no answer comes.
    keys.press("Control+End")
    keyboard.type("\nkite")
    typed = keys.input_value()
    keyboard.press("Backspace")
    keyboard.press("Control+z")
    expect(keys).to_have_value(typed)
    open_entry("Place 7")
    keys.press("Control+End")
    keyboard.type("\na, b, c\n/(kite/\nkite*")
    warnings = widget.locator("[data-pane=warnings] > div")
    expect(warnings).to_contain_text(["'a, b, c' is one key", "plain text", "not a wildcard"])
    unapplied = widget.locator(".unapplied [data-id]")
    expect(unapplied).to_have_text(["Place 5", "Place 7"])
    page.screenshot(path=tmp_path / "warnings.png")
    unapplied.first.press("Enter")
    expect(keys).to_have_value(typed)
    expect(warnings).to_have_count(0)
    widget.get_by_role("button", name="Apply").press("Enter")
    expect(widget.locator("[data-pane=why]")).to_contain_text("key 'kite' matched")
    expect(widget.locator("[data-pane=edits]")).to_contain_text("explorer.book.save(")
    expect(widget.get_by_role("button", name="Apply")).to_be_focused()
    widget.get_by_label("Message", exact=True).press("Enter")
    widget.get_by_label("Remove this message").last.press("Enter")
    expect(widget.get_by_role("button", name="Add a message")).to_be_focused()
    expect(unapplied).to_have_text(["Place 7"])
    page.screenshot(path=tmp_path / "keyboard.png")
    run_cell(page, 1)
    expect(page.locator(".jp-OutputArea").last).to_contain_text("kite")

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    page.set_viewport_size({"width": 1024, "height": 768})
    widget.get_by_label("Find").scroll_into_view_if_needed()
    widget.get_by_label("Find").press("x")
    expect(widget.get_by_role("status")).to_contain_text("run this cell again")
    expect(widget.get_by_role("status")).to_be_in_viewport(ratio=0.9)
    page.screenshot(path=tmp_path / "restarted.png")
    for label in ("Message", "Find"):
        widget.get_by_label(label, exact=True).evaluate("(node) => node.scrollIntoView()")
        expect(widget.get_by_role("status")).to_be_in_viewport(ratio=0.9)


def test_a_long_chats_prompt_and_its_timeline_at_the_keyboard(lab, tmp_path):
    start = """
from wi_core import Engine, Lorebook
chat = ["My sister keeps place5.", "Eel pie?", *(f"Step {n}." for n in range(98)), "My sister?"]
engine = Engine(Lorebook.load("atlas.json"))
engine.explore(chat)
"""
    page = lab("long.ipynb", start, "engine.replay(chat[:9])")
    run_cell(page, 0)
    widget, keyboard = page.locator(".explorer"), page.keyboard
    prompt = widget.locator("[data-pane=prompt]")
    expect(prompt).to_contain_text("context is not known")
    widget.get_by_label("Max context").press_sequentially("600")
    expect(prompt.locator(".figures")).to_contain_text("= 600")
    expect(prompt.locator("[data-number='2'] .why")).to_contain_text("follows message 1")
    cut = prompt.locator(".why-cut").inner_text()
    widget.get_by_label("System text").fill("Be brief. " * 27)
    keyboard.type("Be brief. " * 3)
    expect(prompt.locator(".figures")).to_contain_text("system 91")
    expect(prompt.locator(".why-cut")).not_to_have_text(cut)
    prompt.locator("summary").first.press("Enter")
    expect(prompt.locator("[data-number='20']")).to_be_visible()
    prompt.screenshot(path=tmp_path / "prompt.png")

    run_cell(page, 1)
    page.locator(".wi table").first.focus()
    for key in ("ArrowDown", "ArrowUp", "ArrowDown", "Enter"):
        keyboard.press(key)
    expect(page.locator(".sought")).to_be_focused()
    expect(page.locator(".sought")).to_contain_text("key 'place5' matched in message 1")
    keyboard.press("Escape")
    expect(page.locator("td.fired").first).to_be_focused()


def test_a_notebook_that_is_not_trusted_keeps_its_chips_and_its_graph(lab, tmp_path):
    engine = Engine(Lorebook.load(SALTMERE))
    views = engine.graph(), engine.books[0]["Dragon"], engine.scan("The king's chess at the inn")
    views += engine.replay(["inn", "ferry"]), engine.books[0]
    page = lab("stored.ipynb", *views, afresh=True)  # A widget leaves its styles in the page.
    expect(page.locator(".untrusted").first).to_be_visible()
    page.screenshot(path=tmp_path / "untrusted.png")
    drawing = page.locator(".drawing")
    assert "data:image/svg" in drawing.evaluate("(node) => getComputedStyle(node).backgroundImage")
    assert drawing.evaluate("(node) => node.scrollWidth <= node.parentNode.clientWidth")
    assert len({box.bounding_box()["x"] for box in drawing.locator("> div").all()}) > 2
    entry = page.locator(".wi").nth(1)
    assert "dragon wyrm Vesrith" in entry.inner_text()
    expect(entry.locator("code").first).to_have_css("background-color", "rgba(47, 158, 95, 0.27)")
