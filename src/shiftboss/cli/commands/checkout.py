from typing import Any

import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, ago, cli_command, say, table


@click.group()
def command() -> None:
    """The private checkouts in which agents work."""


@cli_command(command, "list")
@click.option("--all", is_flag=True, help="Also the removed ones, which can be restored.")
@click.option("--project")
@click.option("-n", "--limit", type=int, help="Default: 100.")
def list_checkouts(**wanted: Any) -> Data:
    """The checkouts on this machine, newest first."""
    data = call("checkouts.list", **wanted)
    rows = [
        (
            c["thread"],
            c["project"] or "-",
            c["reason"] or c["state"],
            "yes" if c["path"] else "no",
            ago(c["updatedAt"]),
            c["title"],
        )
        for c in data["checkouts"]
    ]
    if rows:
        table(("THREAD", "PROJECT", "STATE", "ON DISK", "CHANGED", "TITLE"), rows)
    else:
        say("No checkouts.")
    return data


@cli_command(command, "open")
@click.argument("thread")
def open_checkout(thread: str) -> Data:
    """Print a checkout's path, for `cd` or an editor. An agent wrote its files: run nothing there unread."""
    data = call("checkouts.open", thread=thread)
    say(data["path"])
    return data


@cli_command(command)
@click.argument("thread")
@click.option("--branch", help="Default: shiftboss/restored/THREAD-TITLE.")
def restore(**given: Any) -> Data:
    """Put all that a checkout holds or last held, committed or not, on a new branch of your repository."""
    data = call("checkouts.restore", **given)
    say(f"Restored to the branch {data['branch']} in {data['repository']}")
    return data
