"""Questions on documents in five languages, with no language named.

The data is from XQuAD (Artetxe, Ruder and Yogatama, 2019), CC BY-SA 4.0. A question is answered
when a passage of its own paragraph, holding the answer, is active within 512 tokens.

Usage: python benchmarks/languages.py
"""

import json
import statistics

from cases import SHARED
from timing import print_table
from wi_core import Engine, Lorebook, Settings

LANGUAGES = ("ar", "de", "ru", "tr", "zh")


def answered(language: str) -> float:
    data = json.loads((SHARED / "dialogues" / "xquad" / f"{language}.json").read_bytes())
    paragraphs = data["paragraphs"]
    engine = Engine(Lorebook.from_documents(paragraphs), settings=Settings(budget=512))

    def is_answered(question: str, answer: str, paragraph: int) -> bool:
        passages = (activation.entry.content for activation in engine.scan(question).activated)
        return any(answer in text and text in paragraphs[paragraph] for text in passages)

    return statistics.mean(is_answered(**question) for question in data["questions"])


if __name__ == "__main__":
    shares = {language: answered(language) for language in LANGUAGES}
    shares["Mean"] = statistics.mean(shares.values())
    print_table([{name: f"{share:.3f}" for name, share in shares.items()}])
