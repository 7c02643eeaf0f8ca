import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
@click.argument("gate")
@click.option("--reason", required=True, help="Why. It is kept with the decision.")
def command(gate: str, reason: str) -> Data:
    """Turn a gate's work down."""
    decided = call("gates.reject", gate=gate, reason=reason)
    say(f"Rejected {decided['gate']['id']}.")
    return decided
