"""Chat files: SillyTavern's JSON Lines, and OpenAI-style JSON."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from wi_core.errors import LorebookError, errors_naming
from wi_core.formats import PathLike
from wi_core.formats.files import decode, read_bytes
from wi_core.formats.json_text import parse_json
from wi_core.model.message import Message, as_message
from wi_core.model.spelling import as_flag


class ChatLog(NamedTuple):
    messages: list[Message]
    user: str | None
    char: str | None


def read_chat(path: PathLike) -> ChatLog:
    with errors_naming(path):
        records = _records(decode(read_bytes(Path(path))))
        header = records.pop(0) if records and _is_header(records[0]) else {}
        messages = [_message(record, number) for number, record in enumerate(records, 1)]
    names = {message.role: message.name for message in reversed(messages)}
    user = names.get("user") or _name(header, "user_name")
    char = names.get("assistant") or _name(header, "character_name")
    return ChatLog(messages, user, char)


def _records(text: str) -> list[Any]:
    lines = re.split(r"\r\n?|\n", text.strip())
    if len(lines) > 1 and lines[0].startswith("{") and lines[0].rstrip().endswith("}"):
        return [_line(line, number) for number, line in enumerate(lines, 1) if line.strip()]
    data = parse_json(text)
    if isinstance(data, Mapping) and "entries" in data:
        raise LorebookError("it is a lorebook, not a chat")
    data = data.get("messages", data) if isinstance(data, Mapping) else data
    return data if isinstance(data, list) else [data]


def _line(line: str, number: int) -> Any:
    try:
        return json.loads(line)
    except ValueError as error:
        raise LorebookError(f"line {number} is not valid JSON: {error}") from None


def _is_header(record: object) -> bool:
    marks = {"user_name", "character_name", "chat_metadata"}
    return isinstance(record, Mapping) and "mes" not in record and bool(record.keys() & marks)


def _name(header: Mapping[str, Any], field: str) -> str | None:
    name = header.get(field)
    return name.strip() if isinstance(name, str) and name != "unused" else None


def _message(record: Any, number: int) -> Message:
    try:
        if not isinstance(record, Mapping) or "mes" not in record:
            return as_message(record)
        speaker = "user" if as_flag(record.get("is_user")) else "assistant"
        hidden = as_flag(record.get("is_system"))
        return Message(record["mes"], "system" if hidden else speaker, _name(record, "name"))
    except (TypeError, ValueError) as error:
        raise LorebookError(f"message {number}: {error}") from None
