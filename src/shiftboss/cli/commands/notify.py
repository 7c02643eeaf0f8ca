import sys

import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say


@click.group("notify")
def command() -> None:
    """Choose where you are told of what needs you."""


@cli_command(command)
@click.argument("url", required=False)
def add(url: str | None) -> Data:
    """Add an Apprise address: ntfy, Slack, mail and many more.

    Without URL it is read from stdin, which keeps it out of your shell's history.
    """
    if url is None:
        url = (
            click.prompt("Address", hide_input=True, err=True)
            if sys.stdin.isatty()
            else sys.stdin.read(5_000)
        )
    added = call("notifications.add", url=url)
    say(f"Added {added['channel']}. Try it with: shiftboss notify test")
    return added


@cli_command(command, "list")
def list_channels() -> Data:
    """Name the channels. Their addresses are never shown."""
    listed = call("notifications.list")
    say("\n".join(listed["channels"]) or "Notifications go nowhere. See: shiftboss notify add --help")
    return listed


@cli_command(command)
@click.argument("channel")
def remove(channel: str) -> Data:
    """Forget a channel."""
    removed = call("notifications.remove", channel=channel)
    say("Removed.")
    return removed


@cli_command(command, "test")
def send_test() -> Data:
    """Send a message to every channel now."""
    reached = call("notifications.test")
    say(f"Sent to {', '.join(reached['channels'])}.")
    return reached
