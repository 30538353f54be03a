"""The tags that set our texts off in a prompt. Nothing inside one can close it or open another."""

import re

_OUR_TAG = re.compile(r"<(?=\s*/?\s*(?:excerpt|journal|recalled|lore)\b)", re.IGNORECASE)
_IN_QUOTES = str.maketrans({'"': "&quot;", "<": "&lt;", ">": "&gt;"})


def defused(text: str) -> str:
    return _OUR_TAG.sub("&lt;", text)


def citation(**attributes: object) -> str:
    """A value is escaped no more than it has to be, since the model will copy it."""
    values = {
        name: " ".join(str(x).splitlines()) for name, x in attributes.items() if x is not None
    }
    return " ".join(f'{name}="{value.translate(_IN_QUOTES)}"' for name, value in values.items())


def cited(text: str, citation: str) -> str:
    return f"<excerpt {citation}>\n{defused(text)}\n</excerpt>"
