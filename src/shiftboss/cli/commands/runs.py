import os

import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, ago, cli_command, say, table
from shiftboss.model.money import dollars


@cli_command()
@click.option("--project")
@click.option("--agent")
@click.option("--status")
@click.option("--ticket", help="Those on this ticket, even if it is closed.")
@click.option("--branch", help="Those that made this branch.")
@click.option("-n", "--limit", type=int, default=50, help="Default: 50.")
def command(limit: int, **wanted: object) -> Data:
    """List runs, newest first. In a clone with a backlog, also those of other machines."""
    listed = call("runs.list", cwd=os.getcwd(), limit=limit, **wanted)
    runs = listed["runs"]
    if listed["cards"]:
        runs = sorted(runs + listed["cards"], key=lambda run: run["startedAt"], reverse=True)[:limit]
    rows = [
        (
            r["id"],
            r["agent"],
            f"{r['status']} {r['failure'] or ''}",
            dollars(r["costUsd"]),
            ago(r["startedAt"]),
            r["title"],
        )
        for r in runs
    ]
    if rows:
        table(("RUN", "AGENT", "STATUS", "COST", "STARTED", "TITLE"), rows)
    else:
        say("No runs.")
    return {"runs": runs}
