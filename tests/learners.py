"""Models that learn by rule: "SET door=open." in a message is a fact with the title "door"."""

import json
import re
from typing import Any

from pydantic import Field

from fakes import LangChainModel, LlamaIndexModel, Recorder


class Scribe(Recorder):
    """Gives its `answers` first, if it has any."""

    def __init__(self, *answers):
        super().__init__()
        self.answers = list(answers)

    def answer(self, prompt):
        super().answer(prompt)
        if self.answers:
            return self.answers.pop(0)
        said = re.findall(r"SET (\w+)=(\w+)", self.text.partition("\nMessages:\n")[2])
        return json.dumps({"facts": [{"title": k, "text": f"The {k} is {v}."} for k, v in said]})


class Learner(LangChainModel):
    log: Any = Field(default_factory=Scribe)


class LlamaIndexLearner(LlamaIndexModel):
    log: Any = Field(default_factory=Scribe)


def facts_in(prompt):
    """By title, the value of each fact that was sent."""
    return dict(re.findall(r"^- \w+: The (\w+) is (\w+)\.$", prompt, re.MULTILINE))
