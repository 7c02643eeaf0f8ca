from typing import Any

import click

from shiftboss.cli.backlog_options import call_here, project_option, say_written
from shiftboss.cli.output import Data, cli_command, say


@click.group()
def command() -> None:
    """The agent-data branch as a whole."""


@cli_command(command)
@click.option("--allow-secrets", is_flag=True, help="Push what was taken for a secret.")
@project_option
def sync(**given: Any) -> Data:
    """Exchange a shared backlog with origin now, and list its conflicts."""
    data = call_here("backlog.sync", **given)
    say("In step with origin." if data["shared"] else "This backlog is not shared.")
    for copy in data["conflicts"]:
        say(f"Conflict: git show {data['tip'][:10]}:{copy}", fg="yellow")
    return data


@cli_command(command)
@click.argument("path")
@click.option("--keep", type=click.Choice(["current", "other"]), required=True)
@project_option
def resolve(**given: Any) -> Data:
    """Settle a conflict over a file."""
    return say_written(call_here("backlog.resolve", **given), "Settled")
