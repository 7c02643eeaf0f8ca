import os
from collections.abc import Callable
from typing import Any

import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.conversation import report_start
from shiftboss.cli.output import Data, ago, cli_command, json_option, moment, say, table


def _one_routine(function: Callable[..., Any]) -> Callable[..., Any]:
    function = click.option("--agent", help="Needed if several agents could be meant.")(function)
    function = click.option("--project", help="Default: the repository around this directory.")(function)
    return click.argument("name")(function)


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context) -> Any:
    """List routines, run one now, and turn them on and off."""
    return None if context.invoked_subcommand else context.invoke(list_routines)


@cli_command(command, "list")
def list_routines() -> Data:
    """Each agent's routines, then those that are off."""
    data = call("routines.list")
    rows = [
        (
            r["name"],
            r["agent"] or "-",
            r["origin"],
            ago(r["firedAt"]) if r["firedAt"] else "-",
            _next(r),
            r["problem"] or r["cadence"],
        )
        for r in data["routines"]
    ]
    table(("ROUTINE", "AGENT", "FROM", "LAST", "NEXT", "RUNS"), rows)
    say(f"To add one, put a folder with a SKILL.md in {data['folder']}", dim=True)
    return data


@cli_command(command)
@_one_routine
@click.option("--wait", is_flag=True, help="Follow the run.")
def run(wait: bool, **which: str | None) -> Data:
    """Run a routine now. It skips cadence, but not rails."""
    ensure_daemon()
    return report_start(call("routines.run", cwd=os.getcwd(), **which), wait=wait)


@cli_command(command)
@_one_routine
def enable(**which: str | None) -> Data:
    """List a routine for an agent, so that it runs by itself."""
    data = call("routines.enable", cwd=os.getcwd(), **which)
    routine = data["routine"]
    state = "now" if data["changed"] else "already"
    say(f"{routine['name']} ({routine['origin']}) is {state} on for {routine['agent']}: {routine['cadence']}")
    return data


@cli_command(command)
@_one_routine
def disable(**which: str | None) -> Data:
    """Stop a routine from running by itself."""
    data = call("routines.disable", cwd=os.getcwd(), **which)
    say(f"{data['routine']['name']} is off for {data['routine']['agent']}.")
    return data


def _next(routine: Data) -> str:
    hold = routine["hold"]
    if routine["problem"] or not routine["enabled"]:
        return "broken" if routine["problem"] else "off"
    return "under way" if not hold else moment(hold["until"]) if hold["until"] else "-"
