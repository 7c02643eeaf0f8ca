"""What commands print. With --json they print nothing here, and their return value goes in the envelope."""

import shutil
import sys
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

import click

from shiftboss.model.clock import DAY, HOUR, MINUTE, from_iso
from shiftboss.model.text import clip, plain

Data = dict[str, Any]


class _Session:
    json = False
    command = ""
    # For the one command whose exit codes are its own: `ping`.
    exit_code = 0


session = _Session()


def _choose_json(context: click.Context, _: click.Parameter, chosen: bool) -> None:
    session.json |= chosen
    if context.parent:
        session.command = ".".join(context.command_path.split()[1:])


json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    is_eager=True,
    callback=_choose_json,
    help="Print one JSON envelope.",
)


def cli_command(
    group: click.Group | None = None, name: str | None = None, **settings: Any
) -> Callable[..., click.Command]:
    """Like `click.command`, with --json."""
    return lambda function: (group.command if group else click.command)(name, **settings)(
        json_option(function)
    )


def say(text: str = "", **style: Any) -> None:
    """Agents' words pass through here, so nothing that a terminal would obey survives."""
    if not session.json:
        click.secho(plain(text), **style)


def warn(text: str) -> None:
    click.secho(plain(text), fg="red", err=True)


def table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """The last column takes what is left of a terminal's width."""
    cells = [list(headings), *([" ".join(plain(str(cell)).split()) for cell in row] for row in rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(headings))]
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000
    for number, row in enumerate(cells):
        say(clip("  ".join(map(str.ljust, row, widths)).rstrip(), width), dim=number == 0)


def span(seconds: float) -> str:
    for unit, letter in ((DAY, "d"), (HOUR, "h"), (MINUTE, "m")):
        if seconds >= 2 * unit:
            return f"{seconds / unit:.0f}{letter}"
    return f"{max(seconds, 0):.0f}s"


def ago(instant: str) -> str:
    return f"{span(time.time() - from_iso(instant))} ago"


def moment(instant: str) -> str:
    """In the terminal's own time zone."""
    local = datetime.fromisoformat(instant).astimezone()
    return local.strftime(
        "%H:%M:%S" if local.date() == datetime.now(UTC).astimezone().date() else "%a %d %b %H:%M"
    )
