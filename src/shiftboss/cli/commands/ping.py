import time

import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.output import Data, cli_command, say, session
from shiftboss.cli.usage_text import when
from shiftboss.model.errors import Refusal

_EXIT_CODES = {"anchored": 0, "failed": 2, "skipped": 2, "stale": 3, "deferred": 4, "unverified": 5}


@cli_command()
@click.argument("account")
@click.option("--method", type=click.Choice(["headless", "terminal", "sdk"]), help="Default: the account's.")
def command(account: str, method: str | None) -> Data:
    """Open an account's five-hour window now, with one tiny turn.

    The exit codes differ from other commands': 0 anchored, 2 failed, 3 stale, 4 deferred (a window
    is already open), 5 unverified.
    """
    try:
        ensure_daemon()
        ping = call("pings.send", account=account, method=method)
        while ping["state"] in ("waiting", "firing", "verifying"):
            time.sleep(0.2)
            ping = call("pings.show", ping=ping["id"])
    except Refusal:
        # The common 3 and 4 would read as stale and deferred.
        session.exit_code = _EXIT_CODES["failed"]
        raise
    ending = f" The window ends {when(ping['resetsAt'])}." if ping["resetsAt"] else ""
    say(f"{ping['state'].capitalize()}: {ping['detail'].rstrip('.')}.{ending}")
    session.exit_code = _EXIT_CODES.get(ping["state"], 0)
    if session.exit_code == _EXIT_CODES["failed"] and session.json:
        raise Refusal(ping["detail"], data=ping)
    return ping
