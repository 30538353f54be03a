"""The tags that set our texts off in a prompt. Nothing inside one can close it or open another."""

import re

_OUR_TAG = re.compile(r"<(?=\s*/?\s*(?:passage|journal|recalled|lore)\b)", re.IGNORECASE)
_IN_QUOTES = str.maketrans({'"': "&quot;", "<": "&lt;", ">": "&gt;"})


def defused(text: str) -> str:
    return _OUR_TAG.sub("&lt;", text)


def cited(text: str, source: str) -> str:
    """The source is escaped no more than it has to be, since the model will copy it."""
    name = " ".join(source.splitlines()).translate(_IN_QUOTES)
    return f'<passage source="{name}">\n{defused(text)}\n</passage>'
