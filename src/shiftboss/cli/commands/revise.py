from contextlib import suppress

import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.output import Data, cli_command, say
from shiftboss.cli.project_text import say_advice
from shiftboss.cli.transcript import announce_gate, follow_thread
from shiftboss.model.errors import InvalidInput


@cli_command()
@click.argument("gate")
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--now", is_flag=True, help="Go ahead of the queue, and skip pacing.")
@click.option("--wait", is_flag=True, help="Like --now, and follow the run until its gate opens.")
def command(gate: str, words: tuple[str, ...], now: bool, wait: bool) -> Data:
    """Send a gate's work back to its session with a note."""
    ensure_daemon()
    thread = call("gates.show", gate=gate)["gate"]["thread"]
    earlier_runs = call("threads.show", thread=thread)["runs"]
    decided = call("gates.revise", gate=gate, text=" ".join(words))
    say(f"Sent {decided['gate']['id']} back. The new commit will get a gate of its own.")
    if now or wait:
        # It may have started already.
        with suppress(InvalidInput):
            call("threads.hurry", thread=thread)
    if wait:
        followed = follow_thread(thread, earlier_runs=earlier_runs)
        announce_gate(followed)
        return decided | {"runs": followed["runs"]}
    return decided | {"hold": say_advice("quota.forecast", thread=thread).get("hold")}
