import json

import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, json_option, say


@click.group(invoke_without_command=True)
@click.option("--all", "everything", is_flag=True, help="Also earlier suggestions, with their outcomes.")
@json_option
@click.pass_context
def command(context: click.Context, everything: bool) -> Data | None:
    """See what the advisors suggest from the fleet's own figures."""
    if context.invoked_subcommand:
        return None
    data = call("suggestions.refresh")
    shown = [each for each in data["suggestions"] if everything or each["state"] == "open"]
    for suggestion in shown:
        _describe(suggestion)
    if not shown:
        say("The advisors have nothing to suggest.")
    elif shown[0]["state"] == "open":
        say(f"Next: shiftboss advice apply {shown[0]['id']}, or dismiss {shown[0]['id']}", dim=True)
    return data


@cli_command(command)
@click.argument("suggestion")
def apply(suggestion: str) -> Data:
    """Make a suggested change."""
    return _describe(call("suggestions.apply", suggestion=suggestion))


@cli_command(command)
@click.argument("suggestion")
@click.option("--reason", type=click.Choice(["not_now", "wrong_evidence", "disagree"]), default="not_now")
def dismiss(suggestion: str, reason: str) -> Data:
    """Turn a suggestion down. Its advisor keeps quiet for a week, a month or half a year, by the reason."""
    return _describe(call("suggestions.dismiss", suggestion=suggestion, reason=reason))


def _describe(suggestion: Data) -> Data:
    state = {"open": "", "observing": " (applied)"}.get(suggestion["state"], f" ({suggestion['state']})")
    say(f"{suggestion['id']}  {suggestion['headline']}{state}", bold=True)
    changes = (f"{change['key']} = {json.dumps(change['after'])}" for change in suggestion["changes"])
    for line in filter(None, (suggestion["evidence"], *changes, suggestion["outcome"])):
        say(f"    {line}")
    return suggestion
