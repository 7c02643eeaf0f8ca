from typing import Any

import click

from shiftboss.cli import backlog_options as shared
from shiftboss.cli.backlog_options import SCORE, call_here, given_text, project_option, say_written
from shiftboss.cli.output import Data, cli_command, say, table


@click.group()
def command() -> None:
    """The queue of work. It works in any clone, with no daemon.

    ENTRY is a position, a ticket's name, or a part of the text that fits one entry only.
    """


@cli_command(command, "list")
@click.option("-n", "--limit", type=int, default=1_000_000, help="Default: all.")
@project_option
def list_entries(**wanted: Any) -> Data:
    """The queue, in working order."""
    data = call_here("queue.list", **wanted)
    rows = [
        (
            e["position"],
            e["priority"],
            e["state"].replace("_", " "),
            e["gate"] or e["thread"] or "-",
            e["title"],
        )
        for e in data["entries"]
    ]
    if rows:
        table(("#", "PRIORITY", "STATE", "AT", "ENTRY"), rows)
    else:
        say("The queue is empty.")
    return data


@cli_command(command)
@click.argument("words", metavar="TICKET-OR-TEXT", nargs=-1, required=True)
@click.option("--priority", type=SCORE, help="10 is the most urgent. Default: the ticket's own, or 5.")
@click.option("--first", is_flag=True, help="Ahead of the others of its priority.")
@project_option
def add(words: tuple[str, ...], **given: Any) -> Data:
    """Queue a ticket by its name, or free text."""
    data = call_here("queue.add", text=given_text(words, None), **given)
    return say_written(data, _placed(data, "Queued" if data["changed"] else "Already queued"), queued=True)


@cli_command(command)
@click.argument("words", metavar="ENTRY", nargs=-1, required=True)
@project_option
def done(words: tuple[str, ...], **given: Any) -> Data:
    """Take an entry out, and end the work on it. Its ticket stays open."""
    data = call_here("queue.done", entry=" ".join(words), **given)
    return say_written(data, f"Out of the queue: {data['title']}")


@cli_command(command)
@click.argument("entry")
@click.option("--priority", type=SCORE, help="To the end of this priority.")
@click.option("--first", is_flag=True, help="To the front of the queue, or of --priority.")
@click.option("--before", metavar="ENTRY")
@click.option("--after", metavar="ENTRY")
@project_option
def move(**given: Any) -> Data:
    """Change an entry's place."""
    data = call_here("queue.move", **given)
    return say_written(data, _placed(data, "Now"))


@cli_command(command)
@click.argument("entry")
@shared.holder_option
@shared.lease_option
@project_option
def claim(**given: Any) -> Data:
    """Claim an entry, so that nobody else works on it."""
    return shared.say_claimed(call_here("queue.claim", **given))


@cli_command(command)
@click.argument("entry")
@shared.holder_option
@shared.force_option
@project_option
def release(**given: Any) -> Data:
    """Give up a claim. In a project of yours, anyone's."""
    return shared.say_released(call_here("queue.release", **given))


def _placed(data: Data, verb: str) -> str:
    entry = data["entry"]
    return (
        f"{verb} at position {entry['position']}: {entry['title']}"
        if entry
        else "It has left the queue since."
    )
