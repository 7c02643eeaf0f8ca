import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, ago, cli_command, dollars, say, table


@cli_command()
@click.option("--project")
@click.option("--agent")
@click.option("--status")
@click.option("-n", "--limit", type=int, help="Default: 50.")
def command(**wanted: object) -> Data:
    """List runs, newest first."""
    data = call("runs.list", **wanted)
    rows = [
        (
            r["id"],
            r["agent"],
            f"{r['status']} {r['failure'] or ''}",
            dollars(r["costUsd"]),
            ago(r["startedAt"]),
            r["title"],
        )
        for r in data["runs"]
    ]
    if rows:
        table(("RUN", "AGENT", "STATUS", "COST", "STARTED", "TITLE"), rows)
    else:
        say("No runs.")
    return data
