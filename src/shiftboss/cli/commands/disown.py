import os

import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
@click.argument("number", metavar="PULL_REQUEST")
@click.option("--project", help="By default, the repository around this directory.")
def command(number: str, project: str | None) -> Data:
    """Leave a pull request to people: no agent repairs, merges or writes to it."""
    pull = call("pulls.disown", number=number, project=project, cwd=os.getcwd())
    say(
        f"{pull['repository']}#{pull['number']} is left to you. To undo that: shiftboss reclaim {pull['number']}"
    )
    return pull
