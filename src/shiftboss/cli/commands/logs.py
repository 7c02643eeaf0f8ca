import click

from shiftboss.cli.output import Data, cli_command
from shiftboss.cli.transcript import print_run


@cli_command()
@click.argument("run")
@click.option("-f", "--follow", is_flag=True, help="Go on until the run ends.")
@click.option("--full", is_flag=True, help="With the agent's thinking, and all of each tool's output.")
def command(run: str, follow: bool, full: bool) -> Data:
    """Print a run's transcript."""
    return print_run(run, follow=follow, full=full)
