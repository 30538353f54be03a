"""Everything that users may rely on, as lines of text. Run it to print tests/data/api.txt."""

import dataclasses
import enum
import inspect

import pydantic
import typer.main

import wi_core
import wi_core.adapter
import wi_langchain
import wi_llamaindex
from wi_core.cli import app

EXPORTS = {
    f"{package.__name__}.{name}": getattr(package, name)
    for package in (wi_core, wi_core.adapter, wi_langchain, wi_llamaindex)
    for name in package.__all__
}


def returned_types():
    """The types that users receive. They are listed under their bare names."""
    rows = [{"comment": "A", "keys": "a", "content": "b", "position": "at_depth"}]
    rows.append({"comment": "B", "keys": "b", "content": "c", "sticky": 1})
    engine = wi_core.Engine(wi_core.Lorebook.from_dict({"entries": rows}), count_tokens=len)
    result, report, graph = engine.scan("a"), engine.check(), engine.graph()
    notes = wi_core.Lorebook.from_dict({"entries": [], "x": 1}).notes
    items = [result.activated[0], result.at_depth[0], result.explain("A"), report, report[0]]
    items += [graph, graph.edges[0], engine.replay([]), notes[0], engine.explore()]
    return {type(item).__name__: type(item) for item in items}, result, notes[0]


def own_members(cls):
    """Methods and properties that this project defines."""
    for name, member in vars(cls).items():
        is_code = isinstance(member, property | classmethod) or inspect.isfunction(member)
        if is_code and not name.startswith(("_", "model_")):
            yield name, getattr(cls, name)


def parameters(name, function):
    """One line for each, so that adding a parameter changes no line."""
    yield f"{name}()"
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        how = "keyword" if parameter.kind >= parameter.KEYWORD_ONLY else place
        default = "" if parameter.default is parameter.empty else f"={parameter.default!r}"
        yield f"{name}({how}: {parameter.name}{default})"


def of_class(name, cls):
    if issubclass(cls, enum.Enum):
        yield from (f"{name}.{member.name} = {member.value}" for member in cls)
    elif issubclass(cls, pydantic.BaseModel):
        for field in inspect.get_annotations(cls):
            yield f"{name}(keyword: {field}={cls.model_fields[field].default!r})"
    elif dataclasses.is_dataclass(cls):
        for place, field in enumerate(dataclasses.fields(cls)):
            default = "" if field.default is dataclasses.MISSING else f"={field.default!r}"
            if field.init and not field.name.startswith("_"):
                yield f"{name}({'keyword' if field.kw_only else place}: {field.name}{default})"
    elif issubclass(cls, tuple):
        yield f"{name}({', '.join(cls._fields)})"
    elif "__init__" in vars(cls) and cls.__name__ not in ("ScanResult", "Explorer"):
        yield from parameters(name, cls)
    for member, value in own_members(cls):
        is_property = isinstance(value, property)
        yield from [f"{name}.{member}"] if is_property else parameters(f"{name}.{member}", value)


def lines():
    returned, *instances = returned_types()
    for name, value in (EXPORTS | returned).items():
        yield name
        if inspect.isfunction(value):
            yield from parameters(name, value)
        elif inspect.isclass(value) and (name in returned or value not in returned.values()):
            yield from of_class(name, value)
    for item in instances:
        yield from (f"{type(item).__name__}.{name}" for name in vars(item) if name[0] != "_")
    for name, command in typer.main.get_command(app).commands.items():
        for option in command.params:
            yield from (f"worldinfo {name} {flag}" for flag in option.opts + option.secondary_opts)


if __name__ == "__main__":
    print(*lines(), sep="\n")
