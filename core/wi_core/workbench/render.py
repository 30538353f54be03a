"""The templates' environment, which escapes every value."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from wi_core.index.catalog import Catalog
from wi_core.lorebook import Lorebook
from wi_core.settings import Settings
from wi_core.text.strings import counted, printable, shortened

MAX_ROWS = 5_000  # of one list
MAX_TEXT = 200_000  # characters, of one text
# Translucent, so that they suit any theme. They are set on each element, since a notebook that is
# not trusted loses its style sheets.
_GREEN, _AMBER, _RED, _BLUE = "47,158,95", "217,144,26", "224,82,77", "75,143,226"
_TINTS = {"hit": _GREEN, "near": _AMBER, "warning": _AMBER, "error": _RED, "info": _BLUE}
_TINTS |= {"fired": _GREEN, "sticky": _AMBER, "cooling": _BLUE, "cut": _RED, "lingering": _GREEN}


def asset(name: str) -> str:
    return (files("wi_core.workbench") / "assets" / name).read_text("utf-8")


@cache
def _script(name: str) -> str:
    """The body of an event handler, since a notebook does not run the scripts of a stored view."""
    return " ".join(asset(f"{name}.js").partition("*/")[2].split())


def _visible(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _tint(kind: str, opacity: float = 0.27) -> str:
    return f"rgba({_TINTS.get(kind, '136,136,136')},{opacity})"


_templates = Environment(
    loader=PackageLoader("wi_core.workbench"),
    autoescape=True,
    finalize=_visible,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(counted=counted, shortened=shortened, figure="{:,}".format)
_templates.globals.update(MAX_ROWS=MAX_ROWS, MAX_TEXT=MAX_TEXT, tint=_tint, script=_script)
_templates.globals["style_sheet"] = Markup(asset("views.css"))


def settings_line(catalog: Catalog, **in_force: object) -> str:
    return " · ".join(settings_shown(catalog, **in_force))


def settings_shown(catalog: Catalog, *also: str, **in_force: object) -> list[str]:
    """The settings that matter most, those named, and any other that is not at its default."""
    shown = ("selection", "layout", "scan_depth", *also, *changed_settings(catalog))
    settings = catalog.settings_in_force()
    values = {name: getattr(settings, name) for name in shown}
    values |= {"budget": f"{catalog.budget:,}", **in_force}
    return [f"{name.replace('_', ' ')} {_setting(value)}" for name, value in values.items()]


def changed_settings(catalog: Catalog) -> list[str]:
    settings, defaults = catalog.settings, Settings()
    names = (field.name for field in fields(Settings))
    return [name for name in names if getattr(settings, name) != getattr(defaults, name)]


def _setting(value: object) -> object:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple):
        return ", ".join(value) or "off"
    return "not set" if value is None else value


def render(template: str, books: Sequence[Lorebook] = (), **values: Any) -> str:
    """With one book in `books`, an id is shown without the book's name."""
    prefix = f"{books[0].name}." if len(books) == 1 else ""
    return _templates.get_template(f"{template}.html").render(books=books, prefix=prefix, **values)


def page(title: str, shown: Iterable[Any]) -> str:
    """One page of several objects' views, or of their HTML, which needs no network."""
    views = [item if isinstance(item, str) else item._repr_html_() for item in shown]
    return render("page", title=title, views=list(map(Markup, views)))
