import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, moment, say, table


@cli_command()
@click.option("-n", "--limit", type=int, help="How many. Default: 50.")
def command(limit: int | None) -> Data:
    """The HTTP requests that Shiftboss itself made."""
    data = call("network.list", limit=limit)
    rows = [
        (moment(r["at"]), r["source"], r["status"] or r["error"] or "", f"{r['method']} {r['url']}")
        for r in reversed(data["requests"])
    ]
    if rows:
        table(("WHEN", "FOR", "RESULT", "REQUEST"), rows)
    else:
        say("Shiftboss has made no HTTP request. The CLIs and git make their own, which are not listed.")
    return data
