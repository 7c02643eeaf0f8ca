"""What the backlog's commands share: naming the project, reading text, and saying where a write went."""

import os
import sys
from typing import Any, BinaryIO

import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, moment, say
from shiftboss.cli.typed_text import read_text
from shiftboss.daemon.address import running_daemon
from shiftboss.model.errors import InvalidInput
from shiftboss.model.home import Home

SCORE = click.IntRange(0, 10)
project_option = click.option(
    "--project", help="A project's name or path. Default: the repository around this directory."
)
holder_option = click.option("--holder", envvar="AGENT_ID", help="Default: $AGENT_ID, or git's user.email.")
lease_option = click.option("--for", "lease", help='How long it holds, such as "3h". Default: a day.')
force_option = click.option("--force", is_flag=True, help="Even if someone else has claimed it.")


def call_here(action: str, /, **params: Any) -> Data:
    data = call(action, cwd=os.getcwd(), **params)
    for warning in data.get("warnings", ()):
        say(warning, fg="yellow", err=True)
    return data


def given_text(words: tuple[str, ...], file: BinaryIO | None) -> str:
    """From the arguments, from a file, or from stdin when the only argument is -."""
    if words and file:
        raise InvalidInput("Give the text as arguments or in a file, not both.")
    source = sys.stdin.buffer if words == ("-",) else file
    return read_text(source, "The text") if source else " ".join(words)


def stem(path: str) -> str:
    return path.removeprefix("tickets/").removesuffix(".md")


def say_written(data: Data, text: str, *, queued: bool = False) -> Data:
    say(text + (" (on origin)" if data["shared"] else ""))
    if queued and not data["shared"]:
        if not data["project"]:
            say("Nothing works this queue yet. Register the repository: shiftboss project add", fg="yellow")
        elif not running_daemon(Home.locate()):
            say("It starts once the daemon is up: shiftboss up", fg="yellow")
    return data


def say_claimed(data: Data) -> Data:
    return say_written(data, f"{data['holder']} has {stem(data['target'])} until {moment(data['until'])}")


def say_released(data: Data) -> Data:
    target = stem(data["target"])
    return say_written(
        data,
        f"Released {data['holder']}'s claim on {target}" if data["holder"] else f"{target} was not claimed",
    )
