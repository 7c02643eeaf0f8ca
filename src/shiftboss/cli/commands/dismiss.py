import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
@click.argument("subject")
def command(subject: str) -> Data:
    """Close an ask (a3) without answering, or give up on a thread (t7)."""
    is_thread = subject.lower().startswith("t")
    view = call("threads.dismiss", thread=subject) if is_thread else call("asks.dismiss", ask=subject)
    say(f"Dismissed {view['id']}.")
    return view
