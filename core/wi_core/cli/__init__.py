"""The `worldinfo` command."""

from wi_core.cli.commands import app

__all__ = ["app"]
