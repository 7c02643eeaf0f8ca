import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command
from shiftboss.cli.transcript import print_run
from shiftboss.model.errors import UnknownTarget


@cli_command()
@click.argument("run", required=False)
@click.option("-f", "--follow", is_flag=True, help="Go on until the run ends.")
@click.option("--full", is_flag=True, help="With the agent's thinking, and all of each tool's output.")
def command(run: str | None, follow: bool, full: bool) -> Data:
    """Print a run's transcript. Given a thread (t7), its newest run's; given nothing, the newest of all."""
    return print_run(_chosen(run), follow=follow, full=full, with_report=True)


def _chosen(name: str | None) -> str:
    if name is None:
        if not (newest := call("runs.list", limit=1)["runs"]):
            raise UnknownTarget("Nothing has run yet. `shiftboss why` says what is waiting.")
        return str(newest[0]["id"])
    if name[:1] in ("t", "T") and name[1:].isdecimal():
        if not (runs := call("threads.show", thread=name)["runs"]):
            raise UnknownTarget(f"{name} has not run yet. See: shiftboss why {name}")
        return str(runs[-1])
    return name
