import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
@click.argument("gate")
def command(gate: str) -> Data:
    """Merge a gate's commit into your current branch, if that is clean. Nothing is pushed."""
    applied = call("gates.apply", gate=gate)
    say(f"Merged into {applied['branch']}, which is now at {applied['commit'][:10]}.")
    return applied
