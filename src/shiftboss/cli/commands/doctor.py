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
@click.option(
    "--accept-upgrade", is_flag=True, help="Instead, trust a changed CLI that has failed that drill."
)
def command(confinement: bool, accept_upgrade: bool) -> Data:
    """Check everything that a run depends on, and print the fix for each failure."""
    if accept_upgrade:
        data = call("fleet.accept_upgrade")
        say(f"Work goes on with {' and '.join(data['accepted'])}." if data["accepted"] else "No CLI is held.")
        return data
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
