import os
from typing import BinaryIO

import click

from shiftboss.cli.backlog_options import given_text
from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.output import Data, cli_command, say
from shiftboss.cli.project_text import say_advice, say_registered
from shiftboss.cli.transcript import announce_gate, follow_thread
from shiftboss.model.errors import InvalidInput


@cli_command()
@click.argument("words", metavar="TEXT", nargs=-1)
@click.option("-f", "--file", type=click.File("rb"), help="Read the task from this file.")
@click.option("--project", help="A project's name or path. Default: the repository around this directory.")
@click.option("--base", help="Start from this branch or commit, not the newest default branch.")
@click.option("--priority", type=click.IntRange(0, 10), help="10 is the most urgent. Default: 5.")
@click.option("--after", multiple=True, metavar="TICKET", help="Build on this ticket's work.")
@click.option("--now", is_flag=True, help="Go ahead of the queue, and skip pacing.")
@click.option("--wait", is_flag=True, help="Like --now, and follow the run until its gate opens.")
def command(words: tuple[str, ...], file: BinaryIO | None, now: bool, wait: bool, **where: object) -> Data:
    """Queue a task. With - as TEXT, it is read from stdin."""
    text = given_text(words, file)
    if not text.strip():
        raise InvalidInput('The task is empty. Say what to do: shiftboss do "Fix the flaky date test"')
    ensure_daemon()
    queued = call("work.do", text=text, cwd=os.getcwd(), now=now or wait, **where)
    _announce(queued, is_stacked=bool(where["after"]))
    if not wait:
        return queued | {"hold": say_advice("quota.forecast", thread=queued["thread"]).get("hold")}
    thread = follow_thread(queued["thread"])
    announce_gate(thread)
    return queued | {"gate": thread["gate"], "runs": thread["runs"]}


def _announce(queued: Data, *, is_stacked: bool) -> None:
    if queued["registered"]:
        say_registered(queued["project"], queued)
    say(f"Queued {queued['thread']}: {queued['title']}", bold=True)
    say(f"Ticket: {queued['ticket']}")
    base = "the work that it waits on" if is_stacked else f"{queued['base']} at {queued['baseCommit'][:10]}"
    say(f"Base: {base}")
    for warning in queued["warnings"]:
        say(warning, fg="yellow")
    if not queued["check"]:
        say("There is no check, so the diff will arrive untested. Set `check` in fleet.toml.", fg="yellow")
