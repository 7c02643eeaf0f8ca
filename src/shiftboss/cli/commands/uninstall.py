import sys
import time

import click

from shiftboss.cli.client import call, ensure_daemon, stop_daemon
from shiftboss.cli.commands import service, wake
from shiftboss.cli.output import Data, cli_command, say, session
from shiftboss.host.service import service_for
from shiftboss.host.wake_service import WakeService
from shiftboss.model.errors import Unavailable
from shiftboss.model.files import remove_tree
from shiftboss.model.home import Home
from shiftboss.model.sizes import size_text
from shiftboss.model.text import count

_CLOUD_PATIENCE = 90


@cli_command()
@click.option(
    "--yes", is_flag=True, help="Do it without asking. Otherwise it is only a preview until you agree."
)
def command(yes: bool) -> Data:
    """Remove the service, the wake helper and the caches, and disable cloud routines. Your work stays."""
    home, found = Home.locate(), call("fleet.belongings")
    unit, helper = service_for(home).file, WakeService(home)
    cloud = dict.fromkeys((*found["cloudAccounts"], *found["armedAccounts"]))
    steps = [
        *(f"Disable the cloud routine of {account}" for account in cloud),
        *([f"Remove the wake helper {helper.helper}, with sudo"] if helper.installed else []),
        *([f"Remove the service {unit}"] if unit.exists() else []),
        "Stop the daemon",
        f"Remove the dependency caches, {size_text(found['cacheBytes'])}",
    ]
    say("This will:\n" + "\n".join(f"  {step}" for step in steps))
    say(f"It keeps {home.root}: your settings, logins, history and undelivered work.")
    for work in found["undelivered"]:
        say(f"  {work['thread']} {work['title']}: commit {work['commit'][:10]} in {work['mirror']}")
    if not yes and not (sys.stdin.isatty() and not session.json and click.confirm("Go on?")):
        say("Nothing was changed. To do it: shiftboss uninstall --yes")
        return found | {"steps": steps, "done": False}
    if live := found["liveRuns"]:
        raise Unavailable(f"Nothing was changed, because of {count(live, 'live run')}. Run: shiftboss drain")
    armed = _disable_cloud_routines(found)
    context = click.get_current_context()
    if helper.installed:
        context.invoke(wake.uninstall, only_print=False)
    if unit.exists():
        context.invoke(service.uninstall)
    stop_daemon("daemon.stop", timeout=30)
    # The daemon may have started queued work meanwhile.
    if live := call("fleet.belongings")["liveRuns"]:
        say(f"The caches stay for {count(live, 'run')} that began meanwhile: {home.root / 'caches'}")
    else:
        remove_tree(home.root / "caches")
    for account in armed:
        say(
            f"The cloud routine of {account} is still armed. It fires once more, unless you disable it on claude.ai."
        )
    say("Done. Remove the program itself with what installed it, such as: uv tool uninstall shiftboss")
    return found | {"steps": steps, "done": True, "armedAccounts": armed}


def _disable_cloud_routines(found: Data) -> list[str]:
    """Only a run can do it, and only while a usage window is open. Returns those that are still armed."""
    for account in found["cloudAccounts"]:
        call("accounts.set", account=account, cloud_routine=False)
    armed: list[str] = found["armedAccounts"]
    deadline = time.monotonic() + _CLOUD_PATIENCE
    if armed:
        say(f"Disabling cloud routines, for up to {_CLOUD_PATIENCE} s.")
    while armed and time.monotonic() < deadline:
        ensure_daemon()
        time.sleep(1)
        armed = call("fleet.belongings")["armedAccounts"]
    return armed
