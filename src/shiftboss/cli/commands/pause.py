import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
@click.argument("name", required=False)
def command(name: str | None) -> Data:
    """Start no new runs, in the whole fleet or for one agent, project or account."""
    data = call("fleet.pause", name=name)
    say(f"Paused {name or 'the fleet'}. Live runs will finish.")
    return data
