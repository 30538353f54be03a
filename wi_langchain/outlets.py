"""Turning `{{outlet::name}}` in a template's own text into real variables."""

import re
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.prompts import PromptTemplate

from wi_core.adapter import OUTLET

_VARIABLES = {"f-string": "{%s}", "mustache": "{{{%s}}}", "jinja2": "{{ %s }}"}
# The macro may be escaped in the template's own way. In jinja2 it has to be.
_ESCAPED = {
    "f-string": re.compile(rf"\{{\{{({OUTLET.pattern})\}}\}}", re.IGNORECASE),
    "jinja2": re.compile(rf"\{{% *raw *%\}}({OUTLET.pattern})\{{% *endraw *%\}}", re.IGNORECASE),
}


class Outlets:
    """`variables` maps each variable that was introduced to its outlet's name."""

    def __init__(self) -> None:
        self.variables: dict[str, str] = {}

    def rewrite(self, part: Any) -> Any:
        """A copy of one of a chat template's message templates."""
        prompt = None if isinstance(part, BaseMessage) else getattr(part, "prompt", None)
        if prompt is None:
            return part
        is_list = isinstance(prompt, list)
        rewritten = list(map(self._prompt, prompt)) if is_list else self._prompt(prompt)
        return part.model_copy(update={"prompt": rewritten})

    def _prompt(self, prompt: Any) -> Any:
        if not isinstance(prompt, PromptTemplate) or not OUTLET.search(prompt.template):
            return prompt
        style, text = prompt.template_format, prompt.template
        if style in _ESCAPED:
            text = _ESCAPED[style].sub(r"\1", text)
        text = OUTLET.sub(lambda macro: _VARIABLES[style] % self._variable(macro[1].strip()), text)
        partials = dict(prompt.partial_variables)
        return PromptTemplate.from_template(text, template_format=style, partial_variables=partials)

    def _variable(self, outlet: str) -> str:
        variable = f"lore_outlet_{len(self.variables)}"
        self.variables[variable] = outlet
        return variable
