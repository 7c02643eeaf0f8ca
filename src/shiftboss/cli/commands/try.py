import click

from shiftboss.cli.output import Data, cli_command, say, session
from shiftboss.cli.tryout import tryout


@cli_command()
@click.argument("gate")
def command(gate: str) -> Data:
    """Make a runnable checkout of a gate's commit and print its path: cd "$(shiftboss try g3)"

    What you run there is not confined.
    """
    made = tryout(gate)
    say(made["path"])
    if made["setup"] and not session.json:
        click.echo("Set-up ran on the base. If the diff changes dependencies, install them there.", err=True)
    return made
