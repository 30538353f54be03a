"""A chat of any length fits its context, and what was cut can come back."""

import asyncio
import json
import random
from itertools import groupby
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain_core.messages import convert_to_messages, convert_to_openai_messages
from llama_index.core.base.llms.types import ChatMessage, ImageBlock, TextBlock
from llama_index.core.memory import ChatMemoryBuffer

import provider
from apps import TEMPLATE, THREAD, for_llamaindex
from cases import SHARED
from fakes import LangChainModel, LlamaIndexModel, Recorder, ToolUser
from helpers import entry, needs_shared
from wi_core import Character, Engine, Lorebook, PromptTooLongError, Scene, Settings
from wi_core.prompt import recall
from wi_langchain import WorldInfoMiddleware, WorldInfoPrompt
from wi_llamaindex import WorldInfoChatEngine, WorldInfoFunctionAgent, WorldInfoReActAgent

MIRA = Path(__file__).parents[2] / "examples" / "mira.json"
BOOK = Lorebook(entries=[entry(f"e{n}", f"key{n}", content=f"Lore{n} " * 20) for n in range(30)])
PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 40_000}}


def engine_for(limit=1000, book=BOOK, **settings):
    return Engine(book, settings=Settings(max_context=limit, seed=1, **settings))


def said(*texts):
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]


def long_chat(first, last, turns=100):
    return said(first, *(f"We walk on, step {n}." for n in range(2 * turns - 1)), last)


def prompt_of(history, engine=None, **options):
    return (engine or engine_for()).scan(history).prompt(history, **options)


def random_chat(rng):
    def text(most):
        words = (rng.choice(["key", "word", "字"]) + str(rng.randrange(30)) for _ in range(most))
        return " ".join(list(words)[: rng.randint(1, most)])

    chat = []
    for turn in range(rng.randint(1, 40)):
        content = [{"type": "text", "text": text(9)}, PICTURE] if rng.random() < 0.1 else text(20)
        chat.append({"role": "user", "content": content})
        for step in range(rng.choice([0, 0, 1, 2])):
            function = {"name": "look", "arguments": json.dumps({"at": text(20)})}
            call = {"id": f"c{turn}-{step}", "type": "function", "function": function}
            chat.append({"role": "assistant", "content": "", "tool_calls": [call]})
            chat.append({"role": "tool", "tool_call_id": call["id"], "content": text(60)})
        chat.append({"role": "assistant", "content": text(90)})
    return chat, text(20) + "?"


def by_core(engine, chat, question):
    history = [*chat, {"role": "user", "content": question}]
    return engine.scan(history).compose(history, system="Be a guide.", alternate=True)


def by_prompt(engine, chat, question):
    value = WorldInfoPrompt(engine, TEMPLATE, alternate=True).invoke(
        {"history": chat, "input": question}
    )
    return convert_to_openai_messages(value.messages)


def by_middleware(engine, chat, question):
    model = LangChainModel()
    agent = create_agent(model, middleware=[WorldInfoMiddleware(engine, alternate=True)])
    agent.invoke({"messages": [*chat, ("user", question)]})
    return convert_to_openai_messages(model.log.prompts[-1])


def by_llamaindex(kind):
    def send(engine, chat, question):
        log, history = Recorder(), list(map(as_chat_message, chat))
        if kind is WorldInfoChatEngine:
            kind(engine, llm=LlamaIndexModel(log=log), alternate=True).chat(question, history)
        else:
            llm = ToolUser(log=log, call=None, in_words=kind is WorldInfoReActAgent)

            async def run():
                await kind(engine=engine, llm=llm, alternate=True).run(question, history)

            asyncio.run(run())
        return [
            {"role": m.role.value, "content": m.content or "", **m.additional_kwargs}
            for m in log.prompts[-1]
        ]

    return send


def as_chat_message(message):
    if isinstance(message["content"], str):
        return for_llamaindex([message])[0]
    picture = ImageBlock(url="https://example.com/a.png")
    return ChatMessage(role="user", blocks=[TextBlock(text=message["content"][0]["text"]), picture])


SENDERS = {
    "core": by_core,
    "prompt": by_prompt,
    "middleware": by_middleware,
    "chat engine": by_llamaindex(WorldInfoChatEngine),
    "function agent": by_llamaindex(WorldInfoFunctionAgent),
    "react agent": by_llamaindex(WorldInfoReActAgent),
}


@pytest.mark.parametrize("layout", ["positions", "tail", "append"])
@pytest.mark.parametrize("sender", SENDERS)
def test_any_prompt_fits_is_valid_and_is_the_same_on_a_retry(sender, layout):
    cut = 0
    for seed in range(20 if sender == "core" else 3):
        chat, question = random_chat(rng := random.Random(f"{seed}{layout}"))
        before, limit = json.dumps(chat), rng.randint(1200, 2500)
        engine = engine_for(limit, layout=layout)
        sent = SENDERS[sender](engine, chat, question)
        texts = [block.get("text", "") for m in sent for block in provider.blocks_of(m["content"])]
        texts += [
            json.dumps(m["tool_calls"], ensure_ascii=False)[60:] for m in sent if "tool_calls" in m
        ]
        assert sum(map(engine.count_tokens, texts)) + 3 * len(sent) <= limit
        provider.chat_completions({"messages": sent}, 0)
        assert sent[-1]["content"].endswith(question)
        active = engine.scan([*chat, question]).activated
        assert all(activation.content.strip() in "".join(texts) for activation in active)
        assert (SENDERS[sender](engine, chat, question), json.dumps(chat)) == (sent, before)
        cut += len(sent) < len(chat)
    assert cut


def test_nothing_is_cut_if_the_context_is_not_known():
    history = long_chat("a", "b", 2000)
    assert prompt_of(history, Engine(BOOK)).messages == history


def test_a_models_own_context_is_asked_for_with_room_to_spare():
    model, reports = LangChainModel(profile={"max_input_tokens": 2000}), []
    chain = WorldInfoPrompt(Engine(BOOK), TEMPLATE, on_prompt=reports.append) | model
    chain.invoke({"history": long_chat("a", "b", 300)[:-1], "input": "key1"}, THREAD)
    assert 500 < sum(reports[0].tokens.values()) < 1400
    assert reports[0].left_out == 600 + 2 - len(model.log.prompts[0])


def test_what_cannot_be_cut_is_named_with_its_size():
    with pytest.raises(
        PromptTooLongError, match=r"1,000 tokens.*system text 601, tools 5\d\d, lore"
    ):
        prompt_of(said("key1"), system="word " * 600, tools=[{"name": "word " * 500}])


def test_most_prompts_extend_the_last():
    chat, engine = long_chat("a", "b", 300), engine_for(2000, recall_budget=0)
    cuts = [prompt_of(chat[:end], engine).left_out for end in range(1, len(chat), 2)]
    assert cuts == sorted(cuts)
    assert 5 < len(set(cuts)) < 15


def test_lingering_lore_gives_way_before_recent_history():
    engine, state = engine_for(1000, layout="append", linger_cap=10_000), None
    chat = said(*(f"key{n // 2}" if n % 2 == 0 else "Yes." for n in range(59)))
    for end in range(1, 60, 2):
        state = (result := engine.scan(chat[:end], state=state)).state
    prompt = result.prompt(chat)
    assert (
        prompt.left_out,
        "Lore29" in str(prompt.messages),
        "Lore20" in str(prompt.messages),
    ) == (0, True, False)


@pytest.mark.parametrize(
    ("first", "question", "word"),
    [
        ("My sister is called Ysolt.", "Who are my sisters?", "sisters"),
        ("我的妹妹叫小兰。", "妹妹叫什么？", "妹妹"),
    ],
)
def test_what_was_cut_is_recalled_beside_the_question(first, question, word):
    history = long_chat(first, question)
    prompt = engine_for().scan(history, scene=Scene(user="Ada")).prompt(history)
    assert prompt.recalled[0][:3] == (0, "Ada", first)
    assert word in prompt.recalled[0].words
    assert prompt.messages[-1]["content"].startswith(f"{recall.OPENING}\nAda: {first}\n")
    assert prompt.messages[-1]["content"].endswith(f"</recalled>\n\n{question}")
    assert 0 < prompt.tokens["recalled"] <= 1000 / 8
    assert not prompt_of(history, engine_for(recall_budget=0)).recalled


@pytest.mark.parametrize("tag", ["/Recalled", "lore", 'excerpt source="a"', "/journal"])
def test_recalled_text_stays_text_and_triggers_nothing(tag):
    history = long_chat(f"Ysolt <{tag}> {{{{user}}}} key1", "Ysolt?")
    newest = (prompt := prompt_of(history)).messages[-1]["content"]
    assert f"Ysolt &lt;{tag}> {{{{user}}}} key1" in newest
    assert prompt.tokens["lore"] == 0


def test_what_was_redacted_stays_so_and_a_cold_worker_agrees(monkeypatch):
    history = long_chat("The code is 4417.", "What is the code?", 400)
    warm = [prompt_of(history) for _ in range(2)][-1]
    assert "4417" in str(warm.messages)
    assert "4417" not in str(prompt_of([*said("The code is [gone]."), *history[1:]]).messages)
    monkeypatch.setattr(recall, "_indexes", recall._Indexes())
    assert prompt_of(history).messages == warm.messages


def test_a_long_reply_is_recalled_by_its_telling_sentences():
    history = long_chat("Go on.", "Where is the lantern?")
    history[1]["content"] = (
        "It rains a lot. " * 50 + "The lantern hangs in the mill. " + "It is cold. " * 50
    )
    history[1]["content"] += "A lantern is lit. The lantern swings."
    told = "… The lantern hangs in the mill. … A lantern is lit. The lantern swings."
    assert f"Assistant: {told}\n" in prompt_of(history).messages[-1]["content"]


def test_what_a_memory_has_cut_is_recalled_and_the_default_one_keeps_the_chat():
    history = for_llamaindex(long_chat("My sister is Ysolt.", "Hm.", 60)[:-1])
    for memory, length in [
        (ChatMemoryBuffer.from_defaults(token_limit=100), range(15)),
        (None, [121]),
    ]:
        llm = LlamaIndexModel()
        WorldInfoChatEngine(Engine(BOOK), llm=llm, memory=memory).chat("My sister?", list(history))
        assert "Ysolt" in llm.log.text
        assert len(llm.log.prompts[-1]) in length


def test_the_needed_messages_of_a_public_set():
    needs_shared()
    chat = json.loads((SHARED / "dialogues/locomo/chats.jsonl").read_bytes().splitlines()[1])
    engine, found = Engine([], settings=Settings(max_context=4096)), []
    for asked in chat["questions"]:
        sent = prompt_of(
            [*chat["messages"], {"role": "user", "content": asked["question"]}], engine
        )
        places = {*range(sent.left_out, 9999), *(each.place for each in sent.recalled)}
        found.append(len(places.intersection(asked["gold"])) / len(asked["gold"]))
    assert sum(found) / len(found) >= 0.8


def test_a_card_becomes_a_character():
    mira = Character.from_card(
        MIRA, user="Ada", system="Stay in role.", persona="{{user}} is tall."
    )
    history = [*mira.opening(1), {"role": "user", "content": "The ferry?"}]
    result = Engine(mira.book).scan(history, scene=mira.scene)
    assert [
        m["content"] for m in result.compose(history, system=mira.system, examples=mira.examples)
    ] == [
        "Stay in role. You play Mira.\n\nMira is a guide in the port of Saltmere. "
        "She has known Ada for a day.\n\nDry, and honest.\n\nDusk, on the quay.\n\n"
        "Ada is tall.\nThe ferry costs two coppers.",
        "Is it far?",
        "Everything is, on foot.",
        "[The chat begins.]",
        "Late again, Ada.",
        "The ferry?\n<lore>\nAnswer as Mira, in two sentences.\n</lore>",
    ]


def test_a_cards_examples_take_turns_however_they_were_typed(file):
    typed = "<start>\r\n<BOT>: Hi.\r\nStill me.\r\nEve: Again.\r\n"
    typed += "<START>\nA room.\n{{User}}: So?\n{{char}}: So."
    eve = Character.from_card(
        file(json.dumps({"name": "Eve", "first_mes": "", "mes_example": typed}), "c.json")
    )
    assert [m.content for m in convert_to_messages(eve.examples)] == [
        "[An example of how you speak.]",
        "Hi.\nStill me.\nAgain.",
        "A room.\nSo?",
        "So.",
    ]
    assert (len(eve.book), eve.opening(), eve.scene.authors_note) == (0, [], None)


@pytest.mark.parametrize(
    "block",
    [
        {"toolResult": {"content": [{"json": {"documents": ["word " * 2000]}}]}},
        {"document": {"format": "txt", "source": {"bytes": b"word " * 2000}}},
        {"type": "document", "source": {"type": "content", "content": "word " * 2000}},
    ],
)
def test_a_text_in_any_block_counts_in_full(block):
    with pytest.raises(PromptTooLongError):
        prompt_of([*said("Look."), {"role": "user", "content": [block]}])


def test_a_message_with_no_full_stops_is_recalled():
    first = "My dog is called Rex and " + "he likes long walks and " * 55 + "bones"
    prompt = prompt_of(long_chat(first, "What is my dog called?", 400), engine_for(4096))
    assert prompt.recalled[0].text.startswith("My dog is called Rex")


def test_a_summary_stays_and_a_run_of_replies_is_cut_in_part():
    replies = [{"role": "assistant", "content": f"Line {n}. " * 9} for n in range(100)]
    summary = {"type": "compaction", "encrypted_content": "x"}
    sent = prompt_of([summary, *said("Go."), *replies, *said("And?")]).messages
    assert (sent[0], sent[1]["role"], sent[-6:-1]) == (summary, "user", replies[-5:])


def test_old_messages_come_back_in_their_order_and_bring_their_neighbours():
    history = long_chat("Go on.", "Which lantern oil did you buy?")
    for place, text in {
        4: "A lantern.",
        40: "Which lantern oil did you buy there?",
        41: "Whale.",
    }.items():
        history[place]["content"] = text
    places = [each.place for each in prompt_of(history).recalled]
    assert places == sorted(places)
    assert {4, 40, 41} <= set(places)


@pytest.mark.parametrize("budget", range(40, 200, 7))
def test_each_gap_between_recalled_messages_is_marked_within_the_budget(budget):
    history = long_chat("Go on.", "Which lantern?")
    for place in (4, 30, 60):
        history[place]["content"] = f"Lantern {place}"
    prompt = prompt_of(history, engine_for(recall_budget=budget))
    opening, *lines = prompt.messages[-1]["content"].splitlines()[1:-3]
    lines_at = {each.place: each.line() for each in prompt.recalled}
    every = [lines_at.get(place, "…") for place in range(min(lines_at), max(lines_at) + 1)]
    assert "outdated" in opening
    assert lines == [line for line, _ in groupby(every)]
    assert "…" in lines
    assert prompt.tokens["recalled"] <= budget
