import json

import pytest
from langchain_core.documents import Document
from llama_index.core.base.llms.types import CacheControl, CachePoint, ChatMessage, TextBlock
from llama_index.core.memory import Memory

from apps import APPS, TEMPLATE, Agent, ChatEngine, Core, GraphNode, Prompt
from fakes import LlamaIndexModel
from helpers import ROOT, SALTMERE, chat, engine_of, entry, fired
from story import lore_in
from wi_core import Engine, Lorebook, Scene
from wi_core.adapter import Options, Turn
from wi_core.prompt.messages import Dicts
from wi_langchain import WorldInfoPrompt
from wi_llamaindex import WorldInfoChatEngine

MARK = {"type": "ephemeral"}
DRAGON, ELF = entry("dragon", "dragon"), entry("elf", "elf")


def lore(*titles):
    return "<lore>\n" + "\n".join(f"<_{title}_>" for title in titles) + "\n</lore>\n\n"


def contents(prompt):
    return [message["content"] for message in prompt]


class Chat:
    def __init__(self, *entries, layout="append", **settings):
        self.engine = engine_of(*entries, layout=layout, scan_depth=1, **settings)
        self.history, self.state = [], None

    def say(self, *texts, **options):
        """What the user's messages read as, in the last prompt."""
        for text in texts:
            self.history.append({"role": "user", "content": text})
            result = self.engine.scan(
                self.history, state=self.state, message_count="auto", **options
            )
            self.state, self.prompt = (
                json.loads(json.dumps(result.state)),
                result.compose(self.history),
            )
            self.history.append({"role": "assistant", "content": f"reply {result.state['n']}"})
        return contents(message for message in self.prompt if message["role"] == "user")


@pytest.mark.parametrize("layout", ["tail", "append"])
def test_plain_constants_and_outlets_stay_and_the_rest_joins_the_user(layout):
    engine = engine_of(
        entry("plain", constant=True, content="{{user}}'s world"),
        entry("dice", constant=True, content="<_dice_>{{random::}}", position="after"),
        entry("deep", constant=True, position="at_depth", role="assistant"),
        entry("out", "dragon", position="outlet", outlet_name="o"),
        DRAGON,
        layout=layout,
    )
    result = engine.scan(history := chat("a", "b", "dragon"), state={})
    assert contents(result.compose(history, system="S {{outlet::o}}")) == [
        "User's world\nS <_out_>",
        *"ab",
        lore("dragon", "dice", "deep") + "dragon",
    ]
    assert "<_dragon_>" in result.text("before")


def test_under_tail_nothing_lingers():
    talk = Chat(DRAGON, ELF, layout="tail")
    assert talk.say("dragon", "elf") == ["dragon", lore("elf") + "elf"]
    assert len(json.dumps(talk.state)) < 300


def test_under_append_lore_stays_where_it_first_fired():
    said = Chat(DRAGON, ELF).say("dragon", "elf", "dragon")
    assert said == [lore("dragon") + "dragon", lore("elf") + "elf", "dragon"]


def test_it_is_sent_again_once_its_message_is_trimmed():
    talk = Chat(DRAGON)
    talk.say("dragon", "a")
    del talk.history[:2]
    assert talk.say("dragon") == ["a", lore("dragon") + "dragon"]


def test_a_history_that_is_trimmed_after_the_scan_still_gets_its_active_lore():
    talk = Chat(DRAGON, ELF)
    talk.say("dragon elf", "a")
    history = [*talk.history, "dragon"]
    prompt = talk.engine.scan(history, state=talk.state).compose(history[2:])
    assert contents(prompt) == ["a", "reply 3", lore("dragon") + "dragon"]


def test_it_is_sent_again_when_its_text_changes_or_its_group_moves_on():
    talk = Chat(entry("hp", constant=True, content="{{getvar::hp}}"))
    said = [talk.say("a", scene=Scene(variables={"hp": hp}))[-1] for hp in (9, 9, 5, 9)]
    assert [text != "a" for text in said] == [True, False, True, True]
    places = Chat(*(entry(name, name, group="place") for name in ("inn", "docks")))
    assert places.say("inn", "docks", "inn", "inn")[2:] == [lore("inn") + "inn", "inn"]


def test_the_note_and_constants_at_a_depth_are_repeated_ten_messages_on():
    talk = Chat(entry("style", constant=True, position="at_depth"))
    said = talk.say(*"abcdefg", scene=Scene(authors_note="<_note_>"))
    assert said == [lore("style", "note") + "a", *"bcde", lore("style", "note") + "f", "g"]


def test_past_the_cap_all_that_is_not_active_goes_at_once():
    talk = Chat(*(entry(name, name) for name in "abcd"), budget=12, linger_cap=18)
    assert talk.say(*"abc") == [lore(name) + name for name in "abc"]
    assert talk.say("a d") == [lore("a") + "a", "b", "c", lore("d") + "a d"]


def test_an_edit_or_a_rewind_forgets_what_came_after():
    talk = Chat(DRAGON, ELF)
    talk.say("a", "dragon", "elf")
    del talk.history[2:]
    assert talk.say("b", "elf") == ["a", "b", lore("elf") + "elf"]


def test_a_constant_that_the_budget_cuts_later_stays_at_the_top():
    talk = Chat(entry("top", constant=True), entry("big", "x", order=200), budget=8)
    talk.say("a", "x")
    assert talk.prompt[0]["content"] == "<_top_>"


@pytest.mark.parametrize("layout", ["tail", "append"])
def test_a_state_of_version_1_continues(layout):
    stored = json.loads((ROOT / "tests/data/v1/stored.json").read_bytes())["state"]
    talk = Chat(*Lorebook.load(ROOT / "tests/data/v1/book.json"), layout=layout)
    talk.state = stored
    talk.say("Onwards.")
    assert (talk.state["n"], talk.state["seed"]) == (stored["n"] + 2, stored["seed"])


BUILDERS = [
    name
    for name in APPS
    if name.split(".")[0] in [app.__name__ for app in (Core, Prompt, GraphNode, Agent, ChatEngine)]
]


@pytest.mark.parametrize("layout", ["tail", "append"])
@pytest.mark.parametrize("name", BUILDERS)
def test_every_adapter_that_builds_messages_lays_out_alike(name, layout):
    app, history = APPS[name](engine_of(DRAGON, ELF, layout=layout)), []
    for text in ("dragon", "elf"):
        app.say(history, text)
        history += [{"role": "user", "content": text}, {"role": "assistant", "content": "ok"}]
    first = lore("dragon") * (layout == "append") + "dragon"
    assert [m.content for m in app.log.prompts[-1][-3:]] == [first, "ok", lore("elf") + "elf"]


def test_a_chat_engine_sends_again_what_its_memory_has_let_go():
    llm, engine = LlamaIndexModel(), engine_of(entry("dragon", "dragon"), layout="append")
    talk = WorldInfoChatEngine(engine, llm=llm, memory=Memory.from_defaults(token_limit=60))
    for number in range(12):
        talk.chat(f"dragon {number}" + " la" * 8)
        assert llm.log.text.count("<_dragon_>") == 1
    assert talk.state["lingering"]["blocks"][0]["n"] > 1


def test_retrieved_documents_go_with_the_newest_message():
    prompt = WorldInfoPrompt(engine_of(layout="append"), TEMPLATE)
    value = prompt.invoke({"input": "Q", "context": [Document("<_page_>")]})
    assert contents(map(dict, value.messages)) == ["Be a guide.", lore("page") + "Q"]


def marked(text, mark=MARK):
    return [{"type": "text", "text": text, "cache_control": mark}]


def test_the_cache_mark_goes_before_lore_that_will_be_gone():
    history = chat("a", "b", "dragon")
    tail, append = (engine_of(DRAGON, layout=name).scan(history) for name in ("tail", "append"))
    said = lore("dragon") + "dragon"
    assert contents(tail.compose(history, cache_mark=True)) == ["a", marked("b"), said]
    assert contents(append.compose(history, cache_mark=True)) == ["a", "b", marked(said)]


def test_the_users_own_marks_are_matched_counted_and_kept_ahead_of_the_lore():
    engine, hour = engine_of(DRAGON, layout="tail"), MARK | {"ttl": "1h"}
    history = [*chat("a", "b"), {"role": "user", "content": marked("dragon", hour)}]
    _, before, newest = contents(engine.scan(history).compose(history, cache_mark=True))
    assert (before, newest[:1]) == (marked("b", hour), marked("dragon", hour))
    assert lore_in(newest[1]["text"]) == {"dragon"}
    full = engine.scan(history).compose(history, system=marked("S") * 3, cache_mark=True)
    assert str(full).count("cache_control") == 4


def test_llamaindexs_cache_points():
    llm, point = LlamaIndexModel(), CachePoint(cache_control=CacheControl(type="ephemeral"))
    system = ChatMessage(role="system", blocks=[TextBlock(text="S"), point])
    after = engine_of(entry("dragon", "dragon", position="after"))
    WorldInfoChatEngine(after, llm=llm, examples=[system]).chat("dragon")
    assert llm.log.prompts[-1][0].blocks == [*system.blocks, TextBlock(text="<_dragon_>")]
    tail = engine_of(DRAGON, layout="tail")
    WorldInfoChatEngine(tail, llm=llm, system_prompt="S", cache_mark=True).chat("dragon")
    assert llm.log.prompts[-1][0].blocks == system.blocks


def test_a_replay_has_the_bill_of_each_layout():
    history = chat(*(f"{topic} " + "la " * 200 for topic in ["dragon", "ok", "elf", "ok"] * 4))
    bills = engine_of(DRAGON, ELF).replay(history).bills()
    assert bills["append"] < bills["tail"] < bills["positions"]
    assert engine_of().replay(chat("1234567890", "b", "c")).bills("automatic")["tail"] == 10 + 1 + 2
    assert "append" in Engine(Lorebook.load(SALTMERE)).replay(history)._repr_html_()


@pytest.mark.parametrize(
    "message",
    [
        {"role": "user", "parts": [{"text": "dragon"}]},
        {"role": "user", "content": [object()]},
        {"role": "user", "content": [{"type": "text", "text": {"value": "dragon"}}]},
        {"role": "user", "content": {"text": "dragon"}},
    ],
)
def test_content_that_cannot_be_read_is_an_error(message):
    with pytest.raises(TypeError):
        engine_of(DRAGON).scan([message])


@pytest.mark.parametrize("layout", ["tail", "append"])
def test_a_constant_at_the_top_obeys_its_filter_on_every_turn(layout):
    talk = Chat(entry("secret", constant=True, character_filter={"names": ["Hodd"]}), layout=layout)
    seen = []
    for char in ("Hodd", "Mira", "Hodd"):
        talk.say("a", scene=Scene(char=char))
        seen.append(lore_in(str(talk.prompt)))
    assert seen == [{"secret"}, set(), {"secret"}]


@pytest.mark.parametrize(
    "later",
    [
        [entry("dose", "dose", enabled=False)],
        [],
        [entry("dose", "dose", content="<_corrected_>")],
        [entry("dose", "dose", when="stage > 1")],
        [entry("dose", "dose", position="outlet", outlet_name="o")],
    ],
)
def test_nothing_lingers_that_the_books_no_longer_have(later):
    talk = Chat(entry("dose", "dose"), ELF)
    talk.say("dose elf")
    talk.engine = Chat(*later, ELF).engine
    assert talk.say("a") == [lore("elf") + "dose elf", "a"]


@pytest.mark.parametrize(
    ("fields", "first", "then"),
    [
        ({"triggers": ["impersonate"]}, {"trigger": "impersonate"}, "a"),
        ({"keys": []}, {"force": ["it"]}, "a"),
        ({"cooldown": 4}, {}, "x"),
        ({"group": "sky"}, {}, "a"),
        ({"secondary_keys": ["not"], "selective_logic": "not_any"}, {}, "not x"),
        ({"keys": []}, {"scene": Scene(authors_note="<_it_>")}, "a"),
        ({"keys": []}, {"books": [Lorebook(name="own", entries=[entry("it", "x")])]}, "a"),
    ],
)
def test_what_a_rule_governs_is_sent_only_while_it_is_active(fields, first, then):
    talk = Chat(entry("it", "x", **fields))
    assert talk.say("x", **first) == [lore("it") + "x"]
    assert talk.say(then) == ["x", then]


def test_constants_at_the_top_count_towards_the_cap():
    talk = Chat(entry("top", constant=True), DRAGON, ELF, budget=20, linger_cap=20)
    assert talk.say("dragon", "elf") == ["dragon", lore("elf") + "elf"]


def test_what_lingers_is_counted_and_is_among_the_source_nodes():
    scans, engine = [], engine_of(DRAGON, ELF, layout="append", scan_depth=1)
    talk = WorldInfoChatEngine(engine, llm=LlamaIndexModel(), on_scan=scans.append)
    talk.chat("dragon")
    reasons = {n.metadata["title"]: n.metadata["reason"] for n in talk.chat("elf").source_nodes}
    assert reasons == {"elf": "key", "dragon": "lingering"}
    assert scans[-1].tokens == len("<_dragon_>\n<_elf_>\n")


@pytest.mark.parametrize("layout", ["positions", "tail", "append"])
def test_a_prompt_counts_its_parts_and_is_the_one_that_an_adapter_sends(layout):
    scans, engine = [], engine_of(DRAGON, layout=layout)
    values = {"input": "dragon", "history": [("ai", "Hi.")], "context": [Document("A page.")]}
    value = WorldInfoPrompt(engine, TEMPLATE, on_scan=scans.append).invoke(values)
    history = [{"role": "assistant", "content": "Hi."}, "dragon"]
    prompt = scans[0].prompt(history, system="Be a guide.")
    assert contents(prompt.messages) == contents(map(dict, value.messages))
    assert prompt.tokens == {
        "system": 11,
        "examples": 0,
        "lore": 10,
        "documents": 7,
        "history": 9,
    } | {"tools": 0, "recalled": 0}


def test_a_long_history_is_not_read():
    read = []

    class Watched(Dicts):
        def read(self, message):
            read.append(message)
            return message

    options, form = (
        Options(engine=engine_of(DRAGON, ELF, layout="append")),
        Watched(cache_mark=True),
    )
    history = [{"role": "user", "content": "dragon"}]
    state = Turn(options, form, history).scan(None).state
    for more in (1000, 1):
        history += [
            {"role": "assistant", "content": "ok"},
            {"role": "user", "content": "elf"},
        ] * more
        read.clear()
        scanned = Turn(options, form, history, history="stored").scan(state)
        state, prompt = scanned.state, form.weave(scanned.placement, [], history)
    assert (len(read) < 60, prompt[0]["content"]) == (True, lore("dragon") + "dragon")


@pytest.mark.parametrize("cause", ["a filter", "a condition", "the card"])
def test_what_a_hidden_cause_brought_does_not_linger_for_another_character(cause):
    rule = {"a filter": {"character_filter": {"names": ["Hodd"]}}, "a condition": {"when": "staff"}}
    door = entry("door", "x", hidden_keys=["cellar"], **rule.get(cause, {"enabled": False}))
    cellar = entry("cellar", "cellar", content="<_cellar_> keg", match_character_description=True)
    engine = engine_of(door, cellar, entry("keg", "keg"), entry("plain", "x"), layout="append")
    hodd = Scene(char="Hodd", variables={"staff": True}, description="cellar" * (cause not in rule))
    first = engine.scan("x", scene=hodd)
    assert {"cellar", "keg", "plain"} <= set(fired(first))
    later = engine.scan(chat("x", "ok", "y"), state=first.state, scene=Scene(char="Mira"))
    assert [each.entry.comment for each in later.lingering] == ["plain"]


def test_the_prompt_reports_what_had_no_room_and_the_result_never_changes():
    engine = engine_of(entry("a", "x"), layout="append", max_context=500)
    history, state = chat("x", "ok", "y"), engine.scan("x").state
    result = engine.scan(history, state=state)
    assert (result.explain("a").reason, result.tokens) == ("lingering", 6)
    prompt = result.prompt(history, system="s" * 480)
    assert ("<_a_>" in str(prompt.messages), prompt.tokens["lore"]) == (False, 0)
    assert (result.explain("a").reason, result.tokens, len(result.lingering)) == ("lingering", 6, 1)


def test_room_is_kept_for_lore_that_changes_so_that_the_cut_stays_put():
    engine = engine_of(entry("a", "x", content="." * 450), layout="tail", max_context=2000)
    moved = 0
    for length in range(100, 160, 2):
        earlier = [f"Message {n:03} of a long walk." for n in range(length)]
        cuts = {
            engine.scan(said).prompt(said).left_out for said in (chat(*earlier, t) for t in "xy")
        }
        assert 0 not in cuts
        moved += len(cuts) > 1
    assert moved <= 6  # The lore's tags can still tip it.
