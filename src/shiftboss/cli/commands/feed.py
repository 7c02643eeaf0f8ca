import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, moment, say, table


@cli_command()
@click.option("--project")
@click.option("--agent")
@click.option("--kind", help="Such as run, gate or run.failed.")
@click.option("-n", "--limit", type=int, help="Default: 50.")
def command(**wanted: object) -> Data:
    """What happened, with the latest at the bottom."""
    data = call("fleet.feed", **wanted)
    rows = [(moment(e["at"]), e["kind"], e["agent"] or "-", e["headline"]) for e in reversed(data["events"])]
    if rows:
        table(("WHEN", "KIND", "AGENT", "WHAT"), rows)
    else:
        say("Nothing has happened yet.")
    return data
