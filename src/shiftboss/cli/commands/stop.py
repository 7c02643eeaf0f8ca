import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
@click.argument("run")
def command(run: str) -> Data:
    """End a run and all its processes. Its files and session are kept."""
    view = call("runs.stop", run=run)
    say(f"Stopping {view['id']}." if view["status"] == "running" else f"{view['id']} has already ended.")
    return view
