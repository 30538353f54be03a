"""How many tokens a message takes, with its tool calls and its pictures."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from wi_core.model.message import as_plain, field_of
from wi_core.prompt.messages import M, MessageFormat

FRAME = 4  # tokens for a message's role and its ends
PICTURE = 1600  # tokens: about the most that providers charge for one
_MEDIA = re.compile(r"(input_)?(image|audio|video|file|document)(_url)?")
_UNREAD = {"role", "type", "signature", "encrypted_content", "cache_control", "annotations"}
_MOST_REMEMBERED = 100_000
# A chat's messages are counted on every turn. Their hashes are kept, so that no text is.
_counts: dict[tuple[Callable[[str], int], int], int] = {}


class Sizes:
    def __init__(self, count: Callable[[str], int], limit: int) -> None:
        self._count = count
        self._picture = min(PICTURE, limit // 4)  # A small model shrinks its pictures.

    def of_text(self, text: str) -> int:
        if (tokens := _counts.get(key := (self._count, hash(text)))) is None:
            if len(_counts) >= _MOST_REMEMBERED:
                _counts.clear()
            tokens = _counts[key] = self._count(text) if text else 0
        return tokens

    def of_message(self, form: MessageFormat[M], message: M) -> int:
        fields = form.read(message)
        text = fields.get("content")
        if type(text) is str and not (fields.get("tool_calls") or fields.get("reasoning")):
            return FRAME + self.of_text(text) + self.of_text(fields.get("name") or "")
        return FRAME + self.of_value(fields)

    def of_tools(self, form: MessageFormat[M]) -> int:
        return sum(self.of_text(_as_json(form.definition(tool))) for tool in form.model.tools)

    def of_value(self, value: Any) -> int:
        if isinstance(value, str) or value is None:
            return self.of_text(value or "")
        if isinstance(value, bytes):
            return self.of_text(value.decode(errors="replace"))
        if isinstance(value, list | tuple):
            return sum(map(self.of_value, value))
        if hasattr(value, "model_dump"):
            value = as_plain(value)
        if not isinstance(value, Mapping):
            return self.of_text(str(value))
        if is_media(value) and not _is_text_file(value):
            return self._picture
        return sum(
            self.of_text(_as_json(part))
            if name in ("tool_calls", "input", "json") and part
            else self.of_value(part)
            for name, part in value.items()
            if name not in _UNREAD
        )


def is_media(block: Any) -> bool:
    """A picture, a sound or a file."""
    if not isinstance(block, Mapping):
        return False
    kind = block.get("type") or (next(iter(block)) if len(block) == 1 else "")  # as Bedrock has it
    return _MEDIA.fullmatch(str(kind)) is not None and "text" not in block


def _is_text_file(block: Mapping[str, Any]) -> bool:
    kind = block.get("type") or next(iter(block))
    shape = field_of(block.get("source"), "type") or field_of(block.get(kind), "format")
    return shape in ("text", "content", "txt", "md", "csv", "html")


def _as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_schema_of)


def _schema_of(value: Any) -> Any:
    is_model = isinstance(value, type) and hasattr(value, "model_json_schema")
    return value.model_json_schema() if is_model else str(value)
