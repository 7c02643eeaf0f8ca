import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.output import Data, cli_command, say


@cli_command()
@click.argument("ask")
@click.argument("words", metavar="TEXT", nargs=-1)
@click.option("--reply", type=int, metavar="N", help="Answer with the Nth suggested reply.")
def command(ask: str, words: tuple[str, ...], reply: int | None) -> Data:
    """Answer an agent's question."""
    ensure_daemon()
    view = call("asks.answer", ask=ask, text=" ".join(words) or None, reply=reply)
    say(f"Answered {view['id']}.")
    return view
