from shiftboss.cli.client import stop_daemon
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
def command() -> Data:
    """Start nothing new, let live runs and checks finish, then stop the daemon."""
    stopped = stop_daemon("daemon.drain", timeout=float("inf"))
    say(
        "Everything live has finished, and the daemon has stopped."
        if stopped
        else "The daemon is not running."
    )
    return {"stopped": stopped}
