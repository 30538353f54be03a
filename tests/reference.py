"""Writes docs/reference/api.md from the docstrings. `make reference` runs it."""

import dataclasses
import enum
import inspect
import re
from functools import cached_property
from pathlib import Path

import pydantic

import wi_core
from public_api import EXPORTS, own_members

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "api.md"
OPENING = "# API\n\nEvery public name, from its docstring. `make reference` writes this page."
VALUES = {
    "OUTLET": "The compiled pattern of `{{outlet::name}}`.",
    "Steps": "The type of a generator that yields each `Wait`.",
}  # A constant has no docstring.
RECEIVED = (wi_core.ScanResult, wi_core.LorebookError, wi_core.Report, wi_core.Note)


def parameter(name, default):
    is_unset = default in (inspect.Parameter.empty, dataclasses.MISSING)
    value = default.value if isinstance(default, enum.Enum) else default
    return name if is_unset else f"{name}={'…' if inspect.isfunction(value) else repr(value)}"


def signature(function):
    shown = []
    for p in inspect.signature(function).parameters.values():
        if p.kind is p.KEYWORD_ONLY and "*" not in shown:
            shown.append("*")
        stars = {p.VAR_POSITIONAL: "*", p.VAR_KEYWORD: "**"}.get(p.kind, "")
        shown += [stars + parameter(p.name, p.default)] * (p.name != "self")
    return f"({', '.join(shown)})"


def shape(value):
    """How it is called, or else its fields or its values."""
    if not inspect.isclass(value):
        return (
            f"`{value.__name__}{signature(value)}`"
            if inspect.isroutine(value) or inspect.isclass(value)
            else ""
        )
    if issubclass(value, enum.Enum):
        return "Values: " + ", ".join(f"`{member.value}`" for member in value)
    if issubclass(value, pydantic.BaseModel):
        ours = (base for base in value.__mro__ if base.__module__.startswith("wi_"))
        names = [n for base in ours for n in inspect.get_annotations(base) if n[0] != "_"]
    elif dataclasses.is_dataclass(value):
        fields = (field for field in dataclasses.fields(value) if field.name[0] != "_")
        names = [parameter(field.name, field.default) for field in fields]
    elif issubclass(value, tuple):
        names = value._fields
    else:
        is_built = "__init__" in vars(value) and value not in RECEIVED
        return f"`{value.__name__}{signature(value.__init__)}`" if is_built else ""
    return "Fields: " + ", ".join(f"`{name}`" for name in names) if names else ""


def prose(value, indent=""):
    text = inspect.cleandoc(value.__doc__).replace("Args:\n", "")
    text = re.sub(r"^    (\w+): ", r"- `\1`: ", text, flags=re.MULTILINE)
    text = re.sub(r"^ {8}", "  ", text, flags=re.MULTILINE)
    text = re.sub(r"docs/([\w/-]+\.md)", r"[\1](../\1)", text)
    return re.sub(r"\n(?=.)", f"\n{indent}", text)


def section(name, value):
    yield f"### {name}"
    yield shape(value)
    yield VALUES.get(name) or prose(value)
    for member, code in own_members(value) if inspect.isclass(value) else ():
        call = "" if isinstance(code, property | cached_property) else signature(code)
        yield f"- **{member}**{f'`{call}`' * bool(call)}: {prose(code, '  ')}"


def page():
    parts, current = [OPENING], None
    for path, value in EXPORTS.items():
        package, _, name = path.rpartition(".")
        parts += [f"## {package}"] * (package != current)
        parts += filter(None, section(name, value))
        current = package
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
