import os

import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
@click.argument("number", metavar="PULL_REQUEST")
@click.option("--project", help="By default, the repository around this directory.")
def command(number: str, project: str | None) -> Data:
    """Hand a pull request back to its thread, with fresh repairs."""
    pull = call("pulls.reclaim", number=number, project=project, cwd=os.getcwd())
    ensure_daemon()
    say(f"{pull['repository']}#{pull['number']} is the fleet's again.")
    return pull
