import shutil

import click

from shiftboss.cli.client import call
from shiftboss.cli.commands import approve, reject, revise
from shiftboss.cli.gate_text import render_gate
from shiftboss.cli.output import Data, say, warn
from shiftboss.model.errors import Refusal
from shiftboss.model.text import count

_QUESTION = "[a]pprove, [r]evise, re[j]ect, [s]kip, [q]uit"
_CHOICES = {"a": "approve", "r": "revise", "j": "reject", "s": "skip", "q": "quit"}


@click.command()
@click.option("--project", help="Only this project's.")
@click.pass_context
def command(context: click.Context, project: str | None) -> None:
    """Walk through the open gates: read each diff, then approve, revise or reject it."""
    seen: set[str] = set()
    while unseen := [gate for gate in call("gates.list", project=project)["gates"] if gate["id"] not in seen]:
        seen.add(unseen[0]["id"])
        _show(render_gate(call("gates.show", gate=unseen[0]["id"])))
        choice = click.prompt(f"{unseen[0]['id']}: {_QUESTION}", value_proc=_choice)
        if choice == "quit":
            return
        try:
            _decide(context, unseen[0], choice)
        except Refusal as refusal:
            warn(str(refusal))
        say()
    status = call("fleet.status")
    on_the_way = sum(signal["group"] == "working" for signal in status["signals"]) + status["waiting"]
    coming = (
        f" {count(on_the_way, 'thread')} still working or waiting: see `shiftboss status`."
        if on_the_way
        else ""
    )
    say(("No more gates." if seen else "No gate is open.") + coming)


def _show(text: str) -> None:
    if text.count("\n") < shutil.get_terminal_size().lines - 1:
        click.echo(text)
    else:
        click.echo_via_pager(text)


def _choice(typed: str) -> str:
    word = typed.strip().lower()
    if word not in (*_CHOICES, *_CHOICES.values()):
        raise click.BadParameter("type a, r, j, s or q")
    return _CHOICES.get(word, word)


def _decide(context: click.Context, gate: Data, choice: str) -> None:
    if choice == "approve":
        context.invoke(approve.command, gate=gate["id"])
    elif choice == "revise":
        context.invoke(revise.command, gate=gate["id"], words=[click.prompt("What should change")])
    elif choice == "reject":
        context.invoke(reject.command, gate=gate["id"], reason=click.prompt("Why"))
