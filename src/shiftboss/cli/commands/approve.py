import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
@click.argument("gate")
def command(gate: str) -> Data:
    """Approve a gate's exact payload, and deliver it."""
    decided = call("gates.approve", gate=gate)
    where = f" Its commit is on the branch {decided['branch']}." if decided["branch"] else ""
    say(f"Approved {decided['gate']['id']}.{where}", fg="green")
    return decided
