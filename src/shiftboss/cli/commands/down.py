from shiftboss.cli.client import stop_daemon
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
def command() -> Data:
    """Stop the daemon. Live runs go on, and the next daemon adopts them."""
    stopped = stop_daemon("daemon.stop", timeout=30)
    say("The daemon has stopped." if stopped else "The daemon is not running.")
    return {"stopped": stopped}
