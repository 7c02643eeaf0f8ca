import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
@click.argument("thread")
@click.argument("words", metavar="[TEXT]", nargs=-1)
def command(thread: str, words: tuple[str, ...]) -> Data:
    """Run a stuck thread again, optionally with a note."""
    ensure_daemon()
    view = call("threads.retry", thread=thread, text=" ".join(words) or None)
    say(f"Retrying {view['id']}: {view['title']}")
    return view
