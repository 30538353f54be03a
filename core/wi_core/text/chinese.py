"""Han characters: their two ways of writing, and those that are a word by themselves."""

import re
from functools import cache

_CHARACTERS = range(0x3400, 0xA000)
_HAN = f"{chr(_CHARACTERS[0])}-{chr(_CHARACTERS[-1])}"
PARTICLES = "的了是吗嗎呢啊呀吧哦我你您他她它们們这這那很也就都还還请請谢謝"
# By themselves these say nothing of the topic. Some are what a particle leaves of a common word.
_EVERYDAY = frozenset(
    "好对不没有在和与或但可只真总要想会能说看来去做给让把被用到得地着过再又才太更最多少大小上下里"
    "个些么样边儿哪谁啥几嗯哈喂嗨啦嘛哇呵唉噢喔行早先等别为因于其吉解许算完走坐问知道一二两三人事天"
    "点次种位时今何私仆见查帮呗而"
)
_ASKING = re.compile("[为叫有]?什么|怎么样?|[在去]?哪[里儿个些]?|有?多[少大久]|如何|这个|那个|一下")
_ALONE = re.compile(rf"(?<![{_HAN}\d])[{_HAN}](?![{_HAN}])")  # After a number it is only a unit.
_PARTICLE = re.compile(f"[{PARTICLES}]")
_ANY = re.compile(f"[{_HAN}]")


def simplified(text: str) -> str:
    """Character by character, so that a word comes out the same in any sentence."""
    return text.translate(_simplifications()) if _ANY.search(text) else text


def characters_in(text: str) -> list[str]:
    return [] if text.isascii() else _ANY.findall(simplified(text))


def lone_characters(text: str) -> list[str]:
    """Those that stand alone between particles and question words, as they were typed."""
    if text.isascii():
        return []
    blanked = _PARTICLE.sub(" ", _ASKING.sub(lambda found: " " * len(found[0]), simplified(text)))
    return [text[found.start()] for found in _ALONE.finditer(blanked) if found[0] not in _EVERYDAY]


@cache
def _simplifications() -> dict[int, int]:
    import opencc  # Only those who have Chinese text load it.

    converter = opencc.OpenCC("t2s", include_tofu_risk_dictionaries=False)
    simple = converter.convert("\n".join(map(chr, _CHARACTERS))).split("\n")
    pairs = zip(_CHARACTERS, map(ord, simple), strict=True)
    # Taiwan writes these two where the mainland has another, but OpenCC's standard keeps them.
    return {old: new for old, new in pairs if new in _CHARACTERS} | str.maketrans("著妳", "着你")
