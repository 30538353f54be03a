"""When lore gives way in a small context, the tools say what an application's adapter does."""

from apps import TEMPLATE, THREAD
from helpers import entry, fired
from wi_core import Engine, Lorebook, Settings
from wi_langchain import WorldInfoPrompt


def test_replay_the_widget_and_evaluate_agree_with_the_adapter():
    dragon = entry("Dragon", "dragon", content="She is red. " * 12, sticky=4)
    engine = Engine(Lorebook(entries=[dragon]), settings=Settings(max_context=300))
    texts = ["A dragon! " + "It is so. " * 65, "Oh.", "And then?"]
    chat = [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]
    scans = []
    prompt = WorldInfoPrompt(engine, TEMPLATE, on_scan=scans.append)
    for end in (0, 2):
        prompt.invoke({"input": texts[end], "history": chat[:end]}, THREAD)
    whole = [{"role": "system", "content": "Be a guide."}, *chat]
    assert list(map(fired, engine.replay(whole).results)) == list(map(fired, scans)) == [[], []]
    assert fired(engine.explore(whole).result) == []
    assert engine.evaluate([{"chat": chat[:1], "fires": "Dragon"}]).recall == 0
    assert engine.evaluate([{"chat": "A dragon!", "fires": "Dragon"}]).recall == 1
