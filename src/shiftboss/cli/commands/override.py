import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
@click.argument("agent", required=False)
@click.option("--account", help="An account's rails, in place of an agent's.")
def command(agent: str | None, account: str | None) -> Data:
    """Allow an agent, an account or the fleet as much again today as its rails give it."""
    data = call("rails.override", agent=agent, account=account)
    say(f"{agent or account or 'The fleet'} has a new allowance for today.")
    return data
