import click

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, cli_command, say, session
from shiftboss.model.errors import Unavailable
from shiftboss.model.text import count

_MARKS = {"ok": ("ok  ", "green"), "note": ("note", "yellow"), "failed": ("FAIL", "red")}


@cli_command()
@click.option(
    "--confinement",
    is_flag=True,
    help="Instead, have your own CLIs try canary reads and writes, on a scripted model. It spends no quota.",
)
def command(confinement: bool) -> Data:
    """Check everything that a run depends on, and print the fix for each failure."""
    diagnosis = call("fleet.drill" if confinement else "fleet.doctor")
    for finding in diagnosis["findings"]:
        mark, colour = _MARKS[finding["status"]]
        say(f"{mark}  {finding['name']}: {finding['detail']}", fg=colour)
        if finding["fix"]:
            say(f"      {finding['fix']}")
    if not diagnosis["healthy"]:
        failed = [finding for finding in diagnosis["findings"] if finding["status"] == "failed"]
        message = "; ".join(f"{finding['name']}: {finding['detail']}. {finding['fix']}" for finding in failed)
        raise Unavailable(
            message if session.json else f"{count(len(failed), 'check')} failed.", data=diagnosis
        )
    return diagnosis
