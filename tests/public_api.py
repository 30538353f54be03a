"""The names that the packages export."""

import inspect
from functools import cached_property

import wi_core
import wi_core.adapter
import wi_langchain
import wi_llamaindex

EXPORTS = {
    f"{package.__name__}.{name}": getattr(package, name)
    for package in (wi_core, wi_core.adapter, wi_langchain, wi_llamaindex)
    for name in package.__all__
}


def own_members(cls):
    """Methods and properties that this project defines."""
    for name, member in vars(cls).items():
        is_code = isinstance(
            member, property | cached_property | classmethod
        ) or inspect.isfunction(member)
        if is_code and not name.startswith(("_", "model_")):
            yield name, getattr(cls, name)
