import os
from typing import BinaryIO

import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say
from shiftboss.cli.roster_text import preview_then_write, previewed, show_agent
from shiftboss.cli.typed_text import read_text


@cli_command()
@click.argument("roster", type=click.File("rb"))
@previewed
def command(roster: BinaryIO, yes: bool, dry_run: bool) -> Data:
    """Convert a custode routines.toml, and add its agents and sensors to fleet.toml."""
    given = {"text": read_text(roster, "The roster"), "folder": os.path.dirname(os.path.abspath(roster.name))}
    return preview_then_write(
        lambda preview: call("roster.import", preview=preview, **given), _show, yes=yes, dry_run=dry_run
    )


def _show(data: Data) -> None:
    for agent in data["agents"]:
        show_agent(agent)
    if data["leftBehind"]:
        say("Not carried over", bold=True, fg="yellow")
    for item in data["leftBehind"]:
        say(f"  {item['where']}: {item['reason']}.")
    for project in data["projects"]:
        say(f"The new project {project} has no `check` yet, so its diffs would arrive untested.", fg="yellow")
