"""The digest, for a terminal."""

from shiftboss.cli.output import Data, ago, moment, say
from shiftboss.model.money import dollars
from shiftboss.model.text import count, first_line


def print_digest(digest: Data) -> None:
    say(f"Since {moment(digest['since'])} ({ago(digest['since'])}): {_totals(digest['totals'])}", bold=True)
    say("\nNeeds you" if digest["needsYou"] else "\nNothing needs you.", bold=True, fg="yellow")
    for signal in digest["needsYou"]:
        say(f"  {signal['subject']}  {first_line(signal['headline'], 300)}")
    _print_happenings("Delivered", digest["delivered"], digest["deliveredCount"])
    _print_happenings("Setbacks", digest["setbacks"], digest["setbackCount"])
    for agent in digest["agents"]:
        say(f"\n{agent['agent']}: {_totals(agent)}", bold=True)
        for summary in agent["summaries"]:
            say(f"  {summary}")


def _totals(totals: Data) -> str:
    if not totals["runs"]:
        return "no runs"
    statuses = ", ".join(f"{number:,} {status}" for status, number in totals["byStatus"].items())
    parts = [f"{count(totals['runs'], 'run')} ({statuses})"]
    if totals["tokens"] is not None:
        parts.append(count(totals["tokens"], "token"))
    if totals["costUsd"] is not None:
        parts.append(f"{dollars(totals['costUsd'])} at list price")
    if totals["runsWithoutCost"]:
        parts.append(f"cost unknown for {totals['runsWithoutCost']:,}")
    return ", ".join(parts)


def _print_happenings(title: str, happenings: list[Data], total: int) -> None:
    if happenings:
        say(
            f"\n{title}{f' (the last {len(happenings)} of {total:,})' if total > len(happenings) else ''}",
            bold=True,
        )
    for happening in happenings:
        say(f"  {moment(happening['at'])}  {first_line(happening['headline'], 300)}")
