import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.output import Data, cli_command, say
from shiftboss.daemon.main import run_daemon
from shiftboss.model.home import Home


@cli_command()
@click.option("--foreground", is_flag=True, help="Be the daemon, instead of starting one.")
@click.option("--port", type=click.IntRange(0, 65535), help="0 picks a free port.")
def command(foreground: bool, port: int | None) -> Data:
    """Start the daemon, and return once it is healthy."""
    if foreground:
        run_daemon(Home.locate(), port)
        return {}
    started = ensure_daemon(port)
    daemon = call("fleet.status")["daemon"]
    say(f"The daemon is {'now' if started else 'already'} running at {daemon['url']} (pid {daemon['pid']}).")
    return {"daemon": daemon, "started": started}
