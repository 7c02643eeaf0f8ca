import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
@click.argument("thread")
@click.option("--to", "account", metavar="ACCOUNT", help="Default: any of its agent's that can take it.")
def command(thread: str, account: str | None) -> Data:
    """Move a thread off a machine that has gone silent."""
    ensure_daemon()
    view = call("threads.move", thread=thread, account=account)
    say(f"The next run of {view['id']} starts from its last reported commit, in a new session.")
    if view["state"] == "stuck":
        say(f"It still waits for you: shiftboss retry {view['id']}")
    return view
