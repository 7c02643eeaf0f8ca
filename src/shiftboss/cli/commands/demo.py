import os
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import click

from shiftboss.cli import demo_world
from shiftboss.cli.client import call, ensure_daemon, stop_daemon
from shiftboss.cli.commands import approve, do, gates, review
from shiftboss.cli.commands.open import show_link
from shiftboss.cli.demo_fleet import DemoFleet
from shiftboss.cli.output import Data, cli_command, say, session
from shiftboss.daemon.address import running_daemon
from shiftboss.model.errors import InvalidInput
from shiftboss.model.files import remove_tree
from shiftboss.model.home import Home


@cli_command()
@click.option(
    "--dashboard/--no-dashboard",
    default=None,
    help="Go on to a busy scripted fleet in the dashboard, until Ctrl-C. Default: in a terminal.",
)
@click.option("--keep", is_flag=True, help="Leave the throwaway repositories and home in place.")
@click.pass_context
def command(context: click.Context, dashboard: bool | None, keep: bool) -> Data:
    """See the whole path on a throwaway repository, with scripted agents and no account."""
    if dashboard and session.json:
        raise InvalidInput("With --json the demo ends by itself, so it cannot go on to --dashboard.")
    is_attended = sys.stdin.isatty() and not session.json
    root, own_environment = Path(tempfile.mkdtemp(prefix="shiftboss-demo-")).resolve(), dict(os.environ)
    environment = demo_world.environment(root)
    os.environ.clear()
    os.environ.update(environment)
    # Closing the terminal must tidy up too.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    with ExitStack() as afterwards:
        afterwards.callback(lambda: say(f"It is all in {root}") if keep else remove_tree(root))
        afterwards.callback(_wind_down)
        fleet = DemoFleet(root, Home.locate())
        for folder in ("user", "home"):
            (root / folder).mkdir()
        # First, since pages open on the first project and account.
        if dashboard := is_attended if dashboard is None else dashboard:
            fleet.build(time.time())
        os.chdir(demo_world.build(root, fleet.turns_for_anything()))
        # Not on the usual port, which the real fleet will want.
        ensure_daemon(0)
        _walk_the_path(context, is_attended)
        result = {"scripted": True, "directory": str(root), **call("runs.list")}
        if dashboard:
            say("\nNow a whole fleet. Its agents are scripted too, and its past is made up.", fg="magenta")
            fleet.set_to_work(call)
            say("$ shiftboss open", bold=True)
            show_link(call("browsers.link"), own_environment)
            _wait_for_the_end(is_attended, own_environment)
        return result


def _walk_the_path(context: click.Context, is_attended: bool) -> None:
    say("This agent is scripted: no model and no account are used. Everything else is real.\n", fg="magenta")
    say(f'$ shiftboss do --wait "{demo_world.TASK}"', bold=True)
    queued = context.invoke(do.command, words=(demo_world.TASK,), wait=True)
    say("\n$ shiftboss review", bold=True)
    if is_attended:
        context.invoke(review.command)
    else:
        context.invoke(gates.command, gate=queued["gate"])
        context.invoke(approve.command, gate=queued["gate"])


def _wait_for_the_end(is_attended: bool, own_environment: dict[str, str]) -> None:
    say(f"{'Enter gives a new link. ' if is_attended else ''}Ctrl-C ends the demo.")
    with suppress(KeyboardInterrupt):
        while is_attended and sys.stdin.readline():
            show_link(call("browsers.link"), own_environment)
        while not is_attended and running_daemon(Home.locate()):
            time.sleep(0.5)


def _wind_down() -> None:
    """Runs outlive a daemon, and these must not outlive their folder."""
    if running_daemon(Home.locate()):
        call("fleet.pause")
        while live := call("runs.list", status="running")["runs"]:
            for run in live:
                call("runs.stop", run=run["id"])
            time.sleep(0.2)
        stop_daemon("daemon.drain", timeout=60)
