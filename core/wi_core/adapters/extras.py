"""Telling the user which extra a missing framework is in."""

from importlib.util import find_spec


def require(module: str, *, extra: str, needed_by: str) -> None:
    try:
        is_installed = find_spec(module) is not None
    except ModuleNotFoundError:  # Its parent package is missing.
        is_installed = False
    if not is_installed:
        raise ImportError(
            f"{needed_by} needs {module}, which is in the extra worldinfo[{extra}]. "
            f'In a checkout of worldinfo, run: pip install ".[{extra}]"'
        )
