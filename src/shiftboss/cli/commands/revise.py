import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
@click.argument("gate")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
def command(gate: str, words: tuple[str, ...]) -> Data:
    """Send a gate's work back to its session with a note."""
    ensure_daemon()
    decided = call("gates.revise", gate=gate, text=" ".join(words))
    say(f"Sent {decided['gate']['id']} back. The new commit will get a gate of its own.")
    return decided
