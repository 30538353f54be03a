"""The templates' environment, which escapes every value."""

from collections.abc import Iterable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from wi_core.model.text import counted, printable, shortened


def _visible(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_templates = Environment(
    loader=PackageLoader("wi_core.views"),
    autoescape=True,
    finalize=_visible,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(counted=counted, shortened=shortened, figure="{:,}".format)


def render(template: str, **values: Any) -> str:
    return _templates.get_template(f"{template}.html").render(**values)


def page(title: str, shown: Iterable[Any]) -> str:
    """One page of several objects' views, which needs no network and runs no script."""
    return render("page", title=title, views=[Markup(item._repr_html_()) for item in shown])
