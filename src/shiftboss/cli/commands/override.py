import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
@click.argument("agent", required=False)
def command(agent: str | None) -> Data:
    """Allow an agent, or the fleet, as much again today as its rails give it."""
    data = call("rails.override", agent=agent)
    say(f"{agent or 'The fleet'} has a new allowance for today.")
    return data
