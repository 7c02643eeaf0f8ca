import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.output import Data, ago, cli_command, say, table


@click.group()
def command() -> None:
    """The other machines that work for this fleet."""


@cli_command(command, "list")
def list_machines() -> Data:
    """Each worker, with its accounts and live runs."""
    data = call("machines.list")
    rows = [
        (
            m["name"],
            m["state"],
            ago(m["since"]),
            *(" ".join(m[key]) or "-" for key in ("accounts", "labels", "liveRuns")),
        )
        for m in data["machines"]
    ]
    if rows:
        table(("MACHINE", "STATE", "SINCE", "ACCOUNTS", "LABELS", "RUNS"), rows)
    else:
        say("This machine does all the work. Add another with: shiftboss machine add NAME")
    return data


@cli_command(command)
@click.argument("name")
@click.option("--label", "labels", multiple=True, help="What projects can ask for, such as gpu.")
def add(name: str, labels: tuple[str, ...]) -> Data:
    """Declare a worker, and print the code with which it joins."""
    ensure_daemon()
    data = call("machines.add", name=name, labels=labels)
    say(f"On {name}, run `shiftboss worker --join` and paste this code. Keep it secret.\n")
    say(data["joinCode"])
    say(f'\nThen give the accounts that are logged in there `machine = "{name}"` in fleet.toml.')
    return data


@cli_command(command)
@click.argument("name")
def remove(name: str) -> Data:
    """Revoke a worker's token and database role."""
    data = call("machines.remove", name=name)
    say(f"Removed {name}.")
    return data
