import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, moment, say, span, table
from shiftboss.cli.usage_text import absence, bar, colour, reset_text, when


@cli_command()
@click.argument("account", required=False)
@click.option("--refresh", is_flag=True, help="Ask the CLIs even if the last reading is recent.")
@click.option("--cached", is_flag=True, help="Start no CLI, and show the last readings.")
@click.option("--history", is_flag=True, help="List the last week's readings.")
def command(account: str | None, refresh: bool, cached: bool, history: bool) -> Data:
    """How much of each account's plan is used, and when it resets."""
    if history:
        return _history(account)
    data = (
        call("usage.show", account=account)
        if cached
        else call("usage.refresh", account=account, force=refresh)
    )
    width = max((len(window["title"]) for each in data["accounts"] for window in each["windows"]), default=0)
    for each in data["accounts"]:
        best = "recommended" if each["recommended"] and len(data["accounts"]) > 1 else None
        say(f"{each['id']}  ({', '.join(filter(None, (each['provider'], each['plan'], best)))})", bold=True)
        for window in each["windows"]:
            used = window["usedPercent"]
            age = f"read {span(window['ageSeconds'])} ago"
            say(
                f"  {window['title']:{width}}  {bar(used)} {used:3.0f}%  {reset_text(window):16}  {age}",
                fg=colour(used),
            )
        _print_notes(each)
    if not data["accounts"]:
        say("Neither Claude Code nor Codex is installed, and fleet.toml declares no account.")
    return data


def _print_notes(account: Data) -> None:
    if not account["windows"]:
        say(f"  {absence(account)}", dim=True)
    elif account["error"]:
        say(f"  The last try to read it failed: {account['error']}", dim=True)
    if hold := account["hold"]:
        say(
            f"  Unattended work waits{' until ' + when(hold['until']) if hold['until'] else ''}: {hold['reason']}"
        )
    if account["nextPing"]:
        say(f"  Next ping: {when(account['nextPing'])}", dim=True)


def _history(account: str | None) -> Data:
    data = call("usage.history", account=account)
    rows = [
        (
            moment(reading["at"]),
            reading["account"],
            reading["runId"] or "probe",
            ", ".join(f"{window['kind']} {window['usedPercent']:.0f}%" for window in reading["windows"]),
        )
        for reading in data["readings"]
    ]
    if rows:
        table(("WHEN", "ACCOUNT", "FROM", "USED"), rows)
    else:
        say("There are no readings from the last week.")
    return data
