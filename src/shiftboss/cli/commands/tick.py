from shiftboss.cli.output import Data, cli_command, say
from shiftboss.daemon.address import running_daemon
from shiftboss.model.errors import Refusal
from shiftboss.model.home import Home


@cli_command()
def command() -> Data:
    """Do whatever is due, wait for it, and exit. For cron, in place of a resident daemon."""
    home = Home.locate()
    if running_daemon(home):
        # Silently, or cron would send mail about every tick that overlaps a long run.
        return {"runs": [], "faults": [], "skipped": True}
    from shiftboss.daemon.tick import tick

    data: Data = tick(home) | {"skipped": False}
    for run in data["runs"]:
        say(f"{run['id']} {run['status']}: {run['agent']}, {run['title']}")
    if data["faults"]:
        raise Refusal("\n".join(data["faults"]), data=data)
    return data
