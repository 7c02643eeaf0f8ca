import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
@click.argument("gate")
@click.option("--reason", required=True, help="Why. The agent keeps it as a standing lesson.")
@click.option("--one-off", is_flag=True, help="The reason concerns this work only, and is no lesson.")
def command(gate: str, reason: str, one_off: bool) -> Data:
    """Turn a gate's work down."""
    decided = call("gates.reject", gate=gate, reason=reason, oneOff=one_off)
    say(f"Rejected {decided['gate']['id']}.")
    return decided
