import os
import sys

import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.editor import edit_files
from shiftboss.cli.output import Data, cli_command, say, session
from shiftboss.cli.tryout import tryout
from shiftboss.model.errors import InvalidInput


@cli_command()
@click.argument("gate")
@click.argument("files", nargs=-1)
@click.option("-m", "--message", help="The new commit's message.")
def command(gate: str, files: tuple[str, ...], message: str | None) -> Data:
    """Change a gate's commit yourself. Your change becomes a new commit, which is checked and gets a gate.

    It takes what you changed in the checkout of `shiftboss try`. FILES open in your editor first.
    With no FILES and no change yet, the files of the diff open.
    """
    edited = {} if files else call("gates.edit", gate=gate, message=message)
    if not edited.get("gate"):
        path = tryout(gate)["path"]
        if not files and sys.stdin.isatty() and not session.json:
            changed = (file["path"] for file in call("gates.show", gate=gate)["files"])
            files = tuple(name for name in changed if _is_own_file(path, name))
        if files:
            edit_files([os.path.join(path, name) for name in files])
            edited = call("gates.edit", gate=gate, message=message)
        if not edited.get("gate"):
            raise InvalidInput(f"Nothing is changed yet. Edit files in {path}, then run this again.")
    ensure_daemon()
    say(f"Your change is {edited['commit'][:10]}. Once it is checked, it waits as {edited['gate']}.")
    return edited


def _is_own_file(checkout: str, name: str) -> bool:
    """An agent's link could lead the editor to any file of the operator's."""
    path = os.path.join(checkout, name)
    return os.path.isfile(path) and os.path.realpath(path) == path
