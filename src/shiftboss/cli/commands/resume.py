import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
@click.argument("name", required=False)
def command(name: str | None) -> Data:
    """End a pause, and try again at once whatever was waiting for a repair."""
    data = call("fleet.resume", name=name)
    say(f"Resumed {name or 'the fleet'}." if data["changed"] else f"{name or 'The fleet'} was not paused.")
    return data
