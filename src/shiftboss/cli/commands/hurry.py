import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.output import Data, cli_command
from shiftboss.cli.project_text import say_advice


@cli_command()
@click.argument("thread")
def command(thread: str) -> Data:
    """Put a waiting thread ahead of the queue and of pacing, as `do --now` would have."""
    ensure_daemon()
    view = call("threads.hurry", thread=thread)
    return view | {"hold": say_advice("quota.forecast", thread=view["id"]).get("hold")}
