import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
@click.argument("agent")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
def command(agent: str, words: tuple[str, ...]) -> Data:
    """Leave a note in an agent's inbox."""
    delivered = call("inbox.send", agent=agent, text=" ".join(words))
    if delivered["wakes"]:
        ensure_daemon()
    say(f"{agent} will {'be woken to read it' if delivered['wakes'] else 'read it in its next run'}.")
    return delivered
