import os
import sys
from typing import BinaryIO

import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.output import Data, cli_command, say
from shiftboss.cli.transcript import describe_hold, follow_thread
from shiftboss.model.errors import InvalidInput
from shiftboss.model.home import Home

_MAX_BYTES = 600_000


@cli_command()
@click.argument("words", metavar="TEXT", nargs=-1)
@click.option("-f", "--file", type=click.File("rb"), help="Read the task from this file.")
@click.option("--project", help="A project's name or path. Default: the repository around this directory.")
@click.option("--base", help="Start from this branch or commit, not the newest default branch.")
@click.option("--priority", type=click.IntRange(0, 10), help="10 is the most urgent. Default: 5.")
@click.option("--now", is_flag=True, help="Go ahead of the queue, and skip pacing.")
@click.option("--wait", is_flag=True, help="Like --now, and follow the run until its gate opens.")
def command(words: tuple[str, ...], file: BinaryIO | None, now: bool, wait: bool, **where: object) -> Data:
    """Queue a task. With - as TEXT, it is read from stdin."""
    if words and file:
        raise InvalidInput("Give the task as TEXT or with --file, not both.")
    source = sys.stdin.buffer if words == ("-",) else file
    text = _read(source) if source else " ".join(words)
    if not text.strip():
        raise InvalidInput('The task is empty. Say what to do: shiftboss do "Fix the flaky date test"')
    ensure_daemon()
    queued = call("work.do", text=text, cwd=os.getcwd(), now=now or wait, **where)
    _announce(queued)
    if not wait:
        hold = call("threads.show", thread=queued["thread"])["hold"]
        if hold and hold["kind"] != "login_check":
            say(f"Waiting: {describe_hold(hold)}")
        return queued | {"hold": hold}
    thread = follow_thread(queued["thread"])
    if thread["gateState"] == "open":
        say(f"{thread['gate']} is ready. Next: shiftboss review", fg="green")
    return queued | {"gate": thread["gate"], "runs": thread["runs"]}


def _read(source: BinaryIO) -> str:
    content = source.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise InvalidInput(f"The task is larger than {_MAX_BYTES:,} bytes.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InvalidInput(f"The task is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None


def _announce(queued: Data) -> None:
    if queued["registered"]:
        say(f"Added the project {queued['project']}. Its settings are in {Home.locate().config}")
        for name in ("setup", "check"):
            if queued[name]:
                say(f"  {name} = {queued[name]}")
    say(f"Queued {queued['thread']}: {queued['title']}", bold=True)
    say(f"Base: {queued['base']} at {queued['baseCommit'][:10]}")
    for warning in queued["warnings"]:
        say(warning, fg="yellow")
    if not queued["check"]:
        say("There is no check, so the diff will arrive untested. Set `check` in fleet.toml.", fg="yellow")
