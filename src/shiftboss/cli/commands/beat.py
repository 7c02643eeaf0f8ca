import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.conversation import report_start
from shiftboss.cli.output import Data, cli_command


@cli_command()
@click.argument("agent")
@click.option("--wait", is_flag=True, help="Follow the run.")
def command(agent: str, wait: bool) -> Data:
    """Run an agent now. It skips cadence, but not rails."""
    ensure_daemon()
    return report_start(call("agents.beat", agent=agent), wait=wait)
