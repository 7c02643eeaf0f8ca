"""The operator's editor."""

import os
import sys

import click

from shiftboss.model.errors import InvalidInput


def edit_text(text: str) -> str | None:
    """None if it was not saved."""
    _require_editor()
    return click.edit(text, extension=".md")


def edit_files(paths: list[str]) -> None:
    _require_editor()
    click.edit(filename=paths)


def _require_editor() -> None:
    # The fallback is vi or nano, which would hang a script. An editor that was named may need no terminal.
    if not (sys.stdin.isatty() or os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        raise InvalidInput("There is no terminal to open an editor in, and neither VISUAL nor EDITOR is set.")
