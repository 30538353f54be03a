"""A prompt's view says what became of each message, and why."""

import html
import json
import random
import re

import pytest
from langchain_core.messages import convert_to_messages
from playwright.sync_api import expect

from apps import TEMPLATE
from browsing import ATTACK, chromium
from fakes import LangChainModel
from helpers import entry
from wi_core import Engine, Lorebook, Settings
from wi_core.prompt.messages import Dicts, Parts
from wi_core.prompt.whole import whole_prompt
from wi_core.workbench.render import page
from wi_langchain import WorldInfoPrompt

BOOK = Lorebook(entries=[entry(f"e{n}", f"key{n}", content=f"Lore{n} " * 9) for n in range(9)])
ROW = r'message-(\w+)" data-number="(\d+)">(?:[^\n]*?class="why">(.*?)</i>)?'
SYSTEM = {"role": "system", "content": "A summary."}


def chat(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


def prompt_of(history, limit=600, system="", **settings):
    engine = Engine(BOOK, settings=Settings(max_context=limit, **settings))
    return engine.scan(history).prompt(history, system=system)


def supper(question="Where are my sisters?"):
    opening = ("Hello.", "Welcome.", "My sister is Ysolt.", "A fine name.", "Eel pie, please.")
    return chat(*opening, *(f"We walk on, step {n}." for n in range(95)), question)


def told(prompt, part):
    found = re.search(f'class="{part}">(.*?)</div>', prompt._repr_html_())
    return html.unescape(re.sub("<.*?>", "", found[1]))


def rows(prompt):
    found = re.findall(ROW, prompt._repr_html_())
    return {int(number) - 1: (status, html.unescape(why)) for status, number, why in found}


def test_a_neighbour_is_not_said_to_have_the_word():
    why = prompt_of(supper()).why_recalled
    assert why[2] == "has 'sister'"
    assert why[4] == "follows message 3, which has 'sister'"
    assert why[1] == "comes before message 3, which has 'sister'"
    assert prompt_of(supper("Who is Ysotl?")).why_recalled[2] == "has 'ysolt'"
    assert prompt_of([SYSTEM, *supper()]).why_recalled[5].startswith("follows message 4,")


def test_a_word_of_the_last_reply_and_a_named_speaker_are_told_as_such():
    history = [each | {"name": each["role"][:3].title() + "y"} for each in supper("And Usey?")]
    history[-2]["content"] = "The pie is cold."
    assert prompt_of(history).why_recalled[4] == (
        "has 'pie' (said just before the question); said by Usey, whom the question names"
    )


def test_what_is_close_in_meaning_is_not_said_to_have_a_word():
    history = supper("What did I eat?")
    history[-3:-1] = chat("So.", "Yes.")
    placement = Engine([], settings=Settings(max_context=600)).scan(history)._placement

    def meaning(texts):
        return [5 if "Eel" in text else -0.1 for text in texts()]

    why = whole_prompt(Dicts(), placement, lambda _: Parts([], history), meaning).why_recalled
    assert why[4] == "close in meaning"
    assert why[5] == "follows message 5, which is close in meaning"


def random_prompt(seed):
    rng = random.Random(seed)
    words = [f"{rng.choice(['key', 'word', 'word'])}{n}" for n in range(200)]
    texts = (" ".join(rng.choices(words, k=rng.randint(1, 12))) for _ in range(81))
    history = [SYSTEM] * rng.randint(0, 1) + chat(*texts)
    layout = rng.choice(["positions", "tail", "append"])
    limit = rng.randint(300, 1200)
    return history, limit, prompt_of(history, limit, "Be brief. " * 9, layout=layout)


@pytest.mark.parametrize("seed", range(20))
def test_the_view_gives_the_results_reasons_and_they_are_true(seed):
    history, _, prompt = random_prompt(seed)
    first = int(history[0] == SYSTEM)
    expected = dict.fromkeys(range(len(history)), ("kept", ""))
    expected |= dict.fromkeys(range(first, first + prompt.left_out), ("cut", ""))
    expected |= {
        each.place: ("recalled", prompt.why_recalled[each.place]) for each in prompt.recalled
    }
    assert rows(prompt) == expected
    assert prompt.recalled
    for place, why in prompt.why_recalled.items():
        for cause in why.split("; "):
            number = re.search(r"message (\d+)", cause)
            source = int(number[1]) - 1 if number else place
            assert cause.startswith(
                {1: "follows", 0: "has", -1: "comes"}[(place > source) - (place < source)]
            )
            words = set(re.findall("'(.*?)'", cause))
            assert words
            assert words <= set(history[source]["content"].split())
            assert ("just before" in cause) == words.isdisjoint(history[-1]["content"].split())


@pytest.mark.parametrize("seed", range(20))
def test_the_figures_add_up_to_the_limit_and_the_cut_is_where_it_says(seed):
    history, limit, prompt = random_prompt(seed)
    sent, spare = (
        [int(n.replace(",", "")) for n in re.findall(r"-?\d[\d,]*", side)]
        for side in told(prompt, "figures").partition("sent")[::2]
    )
    count = Engine([]).count_tokens
    assert sum(sent[:-1]) == sent[-1] == sum(count(m["content"]) + 4 for m in prompt.messages)
    assert sent[-1] + sum(spare[:-1]) == limit == (spare or sent)[-1]
    assert min(sent + spare) > 0

    room, named, *later = map(int, re.findall(r"\d+", told(prompt, "why-cut")))
    oldest = prompt.left_out + (history[0] == SYSTEM) + 1
    assert oldest == (later[0] if later else named + 1)
    reach = named - 1 if later else named
    sizes = [count(each["content"]) + 4 for each in history[:-1]]
    assert sum(sizes[reach:]) <= room
    assert room < sum(sizes[reach - 1 :]) or "and their lore" in told(prompt, "why-cut")


def test_a_prompt_that_is_not_cut_says_why_not():
    assert told(prompt_of(chat("Hi.")), "why-cut") == "The whole chat fits."
    assert "context is not known" in told(prompt_of(supper(), None), "why-cut")
    assert told(prompt_of([], None), "figures") == "nothing = 0 sent"


def test_what_a_memory_cut_is_numbered_with_the_rest():
    history = supper()
    history[-3:-1] = chat("So.", "Yes.")
    placement = Engine([]).scan(history)._placement
    prompt = Dicts().prompt(placement, [], [SYSTEM, *history[90:]], earlier=history[:90])
    assert told(prompt, "why-cut").startswith("The memory had cut 90 messages")
    assert [rows(prompt)[place] for place in (2, 50, 90)] == [
        ("recalled", "has 'sister'"),
        ("cut", ""),
        ("kept", ""),
    ]


def test_a_frameworks_prompt_shows_its_calls_and_that_it_passes_an_estimate():
    function = {"name": "look", "arguments": json.dumps({"at": "moon"})}
    calls = [{"id": "c", "type": "function", "function": function}]
    steps = [
        {"role": "assistant", "content": "", "tool_calls": calls},
        {"role": "tool", "tool_call_id": "c", "content": "Full."},
    ]
    made, model = [], LangChainModel(profile={"max_input_tokens": 2000})
    chain = WorldInfoPrompt(Engine(BOOK), TEMPLATE, on_prompt=made.append) | model
    chain.invoke({"history": convert_to_messages([*chat("Look."), *steps]), "input": "so " * 3000})
    assert told(made[0], "why-cut") == "What cannot be cut leaves no room for the older messages."
    assert re.search("sent all the same.*moon.*Full", made[0]._repr_html_(), re.DOTALL)


def test_lore_that_gave_way_is_named():
    prompt = prompt_of(chat("key1 key2"), 400, system="word " * 360)
    assert prompt.gave_way == ["world.e2"]
    assert "Active lore gave way: e2." in prompt._repr_html_()


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def test_a_long_chat_is_read_at_the_keyboard(browser):
    history = supper(f"My sister? {ATTACK}")
    history[2] |= {"name": ATTACK, "content": f"My sister is {ATTACK}"}
    prompt = prompt_of(history, 1000)
    with browser.new_page(viewport={"width": 375, "height": 900}) as shown:
        shown.set_content(page("A prompt", [prompt]))
        expect(shown.locator("[data-number='3']")).to_be_visible()
        expect(shown.locator("[data-number='3'] .why")).to_have_text(prompt.why_recalled[2])
        folded = shown.locator("[data-number='30']")
        expect(folded).to_be_hidden()
        shown.keyboard.press("Tab")
        shown.keyboard.press("Enter")
        expect(folded).to_be_visible()
        expect(folded).to_contain_text("30 cut assistant We walk on, step 24.", use_inner_text=True)
        assert shown.evaluate("document.documentElement.scrollWidth") <= 375
        assert shown.evaluate("[window.ran, document.querySelector('img')]") == [None, None]


def test_a_timelines_marks_are_reached_and_opened_by_keyboard(browser):
    replay = Engine(BOOK).replay(chat("key1 key2", "So.", "Go.", "So.", "key1", "So.", "key2"))
    with browser.new_page() as shown:
        shown.set_content(page("A replay", [replay]))
        focused = shown.locator(":focus")

        def after(*keys):
            for key in keys:
                shown.keyboard.press(key)
            return focused.evaluate("(cell) => [cell.parentNode.dataset.entry, cell.cellIndex]")

        shown.get_by_label("Find an entry").focus()
        assert after("Tab", "ArrowDown") == ["world.e1", 1]
        assert after("ArrowRight") == after("ArrowRight") == ["world.e1", 3]
        assert after("ArrowDown") == ["world.e2", 4]
        assert after("Home") == ["world.e2", 1]
        assert after("End") == ["world.e2", 4]
        shown.keyboard.press("Enter")
        expect(focused).to_contain_text("e2 key 'key2' matched in message 7")
        assert after("Escape") == ["world.e2", 4]
        assert after("ArrowUp", "ArrowUp") == [None, 3]
        shown.get_by_label("Find an entry").fill("e2")
        assert after("Tab", "ArrowDown") == ["world.e2", 1]
