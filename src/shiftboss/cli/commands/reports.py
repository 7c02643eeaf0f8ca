import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, ago, cli_command, say


@cli_command()
@click.argument("agent", required=False)
@click.option("-n", "--limit", type=int, default=5, help="Default: 5.")
def command(agent: str | None, limit: int) -> Data:
    """What the latest beats reported, in full, the newest last."""
    data = call("agents.reports", agent=agent, limit=limit)
    for report in reversed(data["reports"]):
        who = "/".join(dict.fromkeys((report["agent"], report["title"])))
        say(f"{who}, {report['run']}, {ago(report['at'])}", bold=True, fg="cyan")
        summary, text = report["summary"], report["report"] or ""
        # Without a structured result, the summary is only the report's first line.
        if not text.startswith(summary.rstrip("…")):
            say(summary)
        say(f"{text}\n" if text else "")
    if not data["reports"]:
        say("No beat has reported yet. `shiftboss routine list` says when the next one runs.")
    return data
