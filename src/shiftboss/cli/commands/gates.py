import click

from shiftboss.cli.client import call
from shiftboss.cli.gate_text import check_summary, cost_summary, render_gate
from shiftboss.cli.output import Data, ago, cli_command, say, session, table
from shiftboss.model.text import count


@cli_command()
@click.argument("gate", required=False)
@click.option("--project", help="Only this project's.")
@click.option("--since", is_flag=True, help="Show only what has changed since the last revision.")
def command(gate: str | None, project: str | None, since: bool) -> Data:
    """List the open gates, or show one with its diff."""
    if gate:
        detail = call("gates.show", gate=gate)
        if not session.json:
            click.echo(render_gate(detail, since_revision=since), nl=False)
        return detail
    data = call("gates.list", project=project)
    rows = [
        (
            g["id"],
            g["project"] or "-",
            g["class"],
            check_summary(g),
            g["risk"]["level"] if g["risk"] else "-",
            cost_summary(g),
            ago(g["createdAt"]),
            g["title"],
        )
        for g in data["gates"]
    ]
    if rows:
        table(("GATE", "PROJECT", "CLASS", "CHECK", "RISK", "COST", "OPENED", "TITLE"), rows)
    else:
        say("No gate is open." + ("" if session.json else still_coming()))
    return data


def still_coming() -> str:
    status = call("fleet.status")
    threads = sum(signal["group"] == "working" for signal in status["signals"]) + status["waiting"]
    return f" {count(threads, 'thread')} still working or waiting: see `shiftboss status`." if threads else ""
