from textwrap import indent
from typing import Any

import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, ago, cli_command, json_option, say, table
from shiftboss.model.text import count


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context) -> Any:
    """List sensors, and poll one now."""
    return None if context.invoked_subcommand else context.invoke(list_sensors)


@cli_command(command, "list")
def list_sensors() -> Data:
    """Every sensor, and how it is doing."""
    data = call("sensors.list")
    if not data["sensors"]:
        say("There are no sensors. Add one to fleet.toml as [sensors.NAME].")
        return data
    rows = [
        (
            *(sensor[key] for key in ("name", "kind", "every")),
            *(ago(sensor[key]) if sensor[key] else "-" for key in ("polledAt", "changedAt")),
            ", ".join(sensor["wakes"]) or "nobody",
            sensor["problem"] or "",
        )
        for sensor in data["sensors"]
    ]
    table(("SENSOR", "KIND", "EVERY", "POLLED", "NEWS", "WAKES", ""), rows)
    return data


@cli_command(command)
@click.argument("name")
def poll(name: str) -> Data:
    """Poll a sensor now. What it finds wakes its agents as usual."""
    data = call("sensors.poll", name=name)
    say(f"{name} found {count(len(data['news']), 'new item')}.", bold=True)
    for text in data["news"]:
        say(indent(text, "  "))
    return data
