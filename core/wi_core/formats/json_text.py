"""JSON text to data, with errors that say what the text is instead."""

import json
from typing import Any

from wi_core.errors import LorebookError, brief
from wi_core.formats.slips import advice

CHAT_LOG = "it is a chat log, not a lorebook"


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, strict=False, object_pairs_hook=unique_pairs)
    except json.JSONDecodeError as error:
        raise LorebookError(_diagnosis(error)) from None
    except LorebookError:
        raise
    except ValueError:
        raise LorebookError("it holds a number with too many digits") from None


def unique_pairs(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Parsers keep the last of two values under one name, and lose the first without a word."""
    data = dict(pairs)
    if len(data) < len(pairs):
        for name, value in pairs:
            if value is not data[name] and value != data[name]:
                raise LorebookError(
                    f"{brief(name)} stands twice in one object, as {brief(value)} and as "
                    f"{brief(data[name])}; remove or rename one"
                )
    return data


def _diagnosis(error: json.JSONDecodeError) -> str:
    place = f"line {error.lineno}, column {error.colno}"
    first_line = error.doc[: error.pos]
    if error.msg == "Extra data" and ('"user_name"' in first_line or '"role"' in first_line):
        return CHAT_LOG
    if error.pos and error.msg != "Extra data" and not error.doc.rstrip().endswith(("}", "]")):
        return f"the JSON is truncated: it stops unfinished, near {place}"
    if error.msg.startswith("Unterminated") or error.pos >= len(error.doc.rstrip()):
        return f"the JSON is truncated, or lacks a closing bracket or quote, near {place}"
    found = brief(error.doc[error.pos : error.pos + 20])
    hint = advice(error.doc, error.pos)
    return f"it is not valid JSON: {error.msg} at {place}, before {found}{hint}"
