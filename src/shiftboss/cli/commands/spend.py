import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say, table
from shiftboss.model.money import dollars
from shiftboss.model.text import count


@cli_command()
@click.option("--days", type=int, help="This many local days, counting today. Default: 1.")
def command(days: int | None) -> Data:
    """Dollars, tokens and runs for each agent."""
    data = call("fleet.spend", days=days)
    if not data["agents"]:
        say("No runs in this period.")
        return data
    tokens = ("inputTokens", "outputTokens", "cachedTokens")
    rows = [
        (
            s["agent"] or "total",
            s["runs"],
            dollars(s["costUsd"]),
            *("unknown" if s[t] is None else f"{s[t]:,}" for t in tokens),
        )
        for s in (*data["agents"], data["total"])
    ]
    table(("AGENT", "RUNS", "COST", "INPUT", "OUTPUT", "CACHED"), rows)
    say("On a subscription, cost is the list-price equivalent, not a charge.", dim=True)
    if unknown := data["total"]["runsWithoutCost"]:
        say(f"The cost of {count(unknown, 'run')} is unknown, and not in these sums.", dim=True)
    rails = call("rails.list")["rails"]
    if in_use := [rail for rail in rails if rail["used"]]:
        say()
        table(("RAIL", "TODAY", "LIMIT", ""), [_rail_row(rail) for rail in in_use])
    return data | {"rails": rails}


def _rail_row(rail: Data) -> tuple[str, ...]:
    show = dollars if rail["measure"] == "dollars" else "{:,.0f}".format
    name = f"{rail['agent'] or rail['account'] or 'fleet'} {rail['measure']}"
    return name, show(rail["used"]), show(rail["limit"]), "crossed" if rail["crossed"] else ""
