from itertools import groupby
from typing import Any

import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, json_option, say, table

_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_WHAT_PINGS_ARE = (
    "A ping is one tiny turn, sent through the official CLI, that opens a five-hour window at a chosen time so "
    "that more windows fit your working day. It uses a little of your plan, and adds nothing to the weekly limit."
)
_lanes = click.option("--lanes", type=int, help="How many accounts you use at the same time. Default: all.")
_min_slice = click.option(
    "--min-slice", metavar="DURATION", help="The least work worth a window. Default: 1h."
)


@click.group("schedule", invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context) -> Data | None:
    """Your working hours, the reserve, and planned pings."""
    return None if context.invoked_subcommand else _print_schedule(call("schedule.show"))


@cli_command(command)
def show() -> Data:
    """The working hours, and the pings that they give."""
    return _print_schedule(call("schedule.show"))


@cli_command(command, "set")
@click.argument("hours", nargs=-1)
@click.option(
    "--reserve", metavar="PERCENT", help="Kept for you of each window in working hours. Default: 40."
)
@click.option("--ping-method", type=click.Choice(["headless", "terminal", "sdk"]))
@click.option("--keep-awake/--no-keep-awake", default=None, help="Hold the machine awake for runs.")
@_lanes
@_min_slice
def change(hours: tuple[str, ...], **settings: Any) -> Data:
    """Set the working hours, such as "mon-fri 9-12,13-17; sat 10-14"."""
    return _print_schedule(call("schedule.set", hours=" ".join(hours) or None, **settings))


@cli_command(command)
@click.argument("state", type=click.Choice(["on", "off"]))
def pings(state: str) -> Data:
    """Switch the planned pings on or off."""
    schedule = _print_schedule(call("schedule.set", pings=state == "on"))
    if state == "on":
        say(f"\n{_WHAT_PINGS_ARE} The daemon sends them, so it must be running and the machine awake.")
    return schedule


@cli_command(command)
@click.option("--hours", help="Default: your working hours.")
@click.option("--accounts", type=int, help="Plan for this many. Default: your accounts.")
@_lanes
@_min_slice
def plan(**what_if: Any) -> Data:
    """Plan a week of pings, and change nothing."""
    data = call("schedule.plan", **what_if)
    _print_pings(data["pings"])
    return data


def _print_schedule(schedule: Data) -> Data:
    say(f"Working hours: {schedule['hours']} ({schedule['timezone']})", bold=True)
    say(f"Reserve: {schedule['reserve']:g}% of each five-hour window that overlaps them")
    if schedule["pingsOn"]:
        say(f"Pings: on ({schedule['pingMethod']})\n")
    else:
        say("Pings: off. With `shiftboss schedule pings on`, these would be sent:\n")
    _print_pings(schedule["pings"])
    return schedule


def _print_pings(planned: list[Data]) -> None:
    rows = []
    for account in dict.fromkeys(ping["account"] for ping in planned):
        own = groupby((ping for ping in planned if ping["account"] == account), lambda ping: ping["weekday"])
        days: dict[str, list[str]] = {}
        for weekday, day in own:
            times = "  ".join("{:02}:{:02}".format(*divmod(ping["minute"], 60)) for ping in day)
            days.setdefault(times, []).append(_DAYS[weekday])
        rows += [(account, " ".join(names), times) for times, names in days.items()]
    if rows:
        table(("ACCOUNT", "DAYS", "PINGS"), rows)
    else:
        say("No pings: there are no hours or no subscriptions.")
