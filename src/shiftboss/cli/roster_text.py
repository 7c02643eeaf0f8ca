"""Show an agent and a change to fleet.toml, and ask before writing it."""

import sys
from collections.abc import Callable
from typing import Any

import click

from shiftboss.cli.output import Data, moment, say, session
from shiftboss.model.errors import Cancelled
from shiftboss.model.money import dollars


def previewed(function: Callable[..., Any]) -> Callable[..., Any]:
    function = click.option("--dry-run", is_flag=True, help="Only show the result.")(function)
    return click.option("-y", "--yes", is_flag=True, help="Write without asking at a terminal.")(function)


def preview_then_write(
    attempt: Callable[[bool], Data], show: Callable[[Data], None], *, yes: bool, dry_run: bool
) -> Data:
    """`attempt(preview)` calls the action. Its data has a `diff`."""
    asking = not (yes or dry_run or session.json) and sys.stdin.isatty()
    data = attempt(dry_run or asking)
    show(data)
    for line in data["diff"].splitlines():
        say(f"  {line}", fg={"+": "green", "-": "red"}.get(line[:1]))
    if not data["diff"]:
        say("fleet.toml is unchanged.")
        return data
    if asking:
        if not click.confirm("Write this to fleet.toml?", default=True):
            raise Cancelled("Nothing was written.")
        data = attempt(False)
    say("Nothing was written." if dry_run else "Wrote fleet.toml.", bold=True)
    return data


def cadence_of(routine: Data) -> str:
    if routine["problem"] or not routine["enabled"]:
        return routine["problem"] or "off"
    return str(routine["cadence"]) + (f", next {moment(routine['nextAt'])}" if routine["nextAt"] else "")


def show_agent(agent: Data) -> None:
    place = f" on {agent['project']}" if agent["project"] else ""
    say(
        f"{agent['name']}: {agent['role']}{place}{', read-only' if place and agent['readOnly'] else ''}",
        bold=True,
    )
    effort = f", effort {agent['effort']}" if agent["effort"] else ""
    per_run = [agent["maxDollars"] and dollars(agent["maxDollars"]), _amount(agent["maxTurns"], "turns")]
    per_day = [agent["dailyDollars"] and dollars(agent["dailyDollars"])]
    per_day += [_amount(agent["dailyTokens"], "tokens"), _amount(agent["dailyRuns"], "runs")]
    unmetered = ", ".join(seat["account"] for seat in agent["seats"] if not seat["metered"])
    lines = {
        "Accounts": [
            f"{s['account']} ({s['provider']}), {s['model'] or 'its default model'}{effort}"
            for s in agent["seats"]
        ],
        "Cadence": [f"{r['routine']}: {cadence_of(r)}" for r in agent["routines"]] or ["only when you ask"],
        "Per run": [", ".join(filter(None, (*per_run, agent["timeout"])))],
        "Per day": [", ".join(filter(None, per_day)) or "no limit"],
        "Note": [f"dollars and turns do not bind on {unmetered}"] if unmetered else [],
    }
    for label, values in lines.items():
        for number, value in enumerate(values):
            say(f"  {'' if number else label:<9} {value}")


def _amount(number: int | None, noun: str) -> str | None:
    return f"{number:,} {noun}" if number else None
