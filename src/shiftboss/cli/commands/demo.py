import os
import sys
import tempfile
from pathlib import Path

import click

from shiftboss.cli import demo_world
from shiftboss.cli.client import call, stop_daemon
from shiftboss.cli.commands import approve, do, gates, review
from shiftboss.cli.output import Data, cli_command, say, session
from shiftboss.model.files import remove_tree


@cli_command()
@click.option("--keep", is_flag=True, help="Leave the throwaway repository and home in place.")
@click.pass_context
def command(context: click.Context, keep: bool) -> Data:
    """See the whole path on a throwaway repository, with a scripted agent and no account."""
    root = Path(tempfile.mkdtemp(prefix="shiftboss-demo-")).resolve()
    environment = demo_world.environment(root)
    os.environ.clear()
    os.environ.update(environment)
    try:
        os.chdir(demo_world.build(root))
        say(
            "This agent is scripted: no model and no account are used. Everything else is real.\n",
            fg="magenta",
        )
        say(f'$ shiftboss do --wait "{demo_world.TASK}"', bold=True)
        queued = context.invoke(do.command, words=(demo_world.TASK,), wait=True)
        say("\n$ shiftboss review", bold=True)
        if sys.stdin.isatty() and not session.json:
            context.invoke(review.command)
        else:
            context.invoke(gates.command, gate=queued["gate"])
            context.invoke(approve.command, gate=queued["gate"])
        return {"scripted": True, "directory": str(root), **call("runs.list")}
    finally:
        stop_daemon("daemon.drain", timeout=60)
        if keep:
            say(f"The repository and the home are in {root}")
        else:
            remove_tree(root)
