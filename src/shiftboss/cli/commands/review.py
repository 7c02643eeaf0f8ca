import shutil

import click

from shiftboss.cli.client import call
from shiftboss.cli.commands import apply, approve, gates, reject, revise
from shiftboss.cli.gate_text import render_gate
from shiftboss.cli.output import Data, say, warn
from shiftboss.model.errors import Refusal

_LABELS = {
    "approve": "[a]pprove",
    "merge": "approve and [m]erge",
    "text": "edit the [t]ext",
    "drop": "[d]rop entries",
    "apply": "a[p]ply to your branch",
    "revise": "[r]evise",
    "reject": "re[j]ect",
    "skip": "[s]kip",
    "quit": "[q]uit",
}


@click.command()
@click.option("--project", help="Only this project's.")
@click.pass_context
def command(context: click.Context, project: str | None) -> None:
    """Walk through the open gates: read each diff, then approve, revise or reject it."""
    seen: set[str] = set()
    while unseen := [gate for gate in call("gates.list", project=project)["gates"] if gate["id"] not in seen]:
        seen.add(unseen[0]["id"])
        detail = call("gates.show", gate=unseen[0]["id"])
        _show(render_gate(detail))
        choice = _ask(detail)
        if choice == "quit":
            return
        try:
            _decide(context, unseen[0], choice)
        except Refusal as refusal:
            warn(str(refusal))
        say()
    left = ", ".join(gate["id"] for gate in call("gates.list", project=project)["gates"])
    say(
        (f"Still open: {left}." if left else "No more gates." if seen else "No gate is open.")
        + gates.still_coming()
    )


def _show(text: str) -> None:
    if text.count("\n") < shutil.get_terminal_size().lines - 1:
        click.echo(text)
    else:
        click.echo_via_pager(text)


def _ask(detail: Data) -> str:
    applies = {
        "apply": detail["payload"].get("delivery") == "branch",
        "merge": detail["canMerge"],
        "text": detail["text"] is not None,
        "drop": len(detail["entries"]) > 1,
    }
    labels = {word: label for word, label in _LABELS.items() if applies.get(word, True)}
    letters = {label[label.index("[") + 1]: word for word, label in labels.items()}

    def choose(typed: str) -> str:
        word = letters.get(typed.strip().lower(), typed.strip().lower())
        if word not in labels:
            *most, last = letters
            raise click.BadParameter(f"type {', '.join(most)} or {last}")
        return word

    return str(click.prompt(f"{detail['gate']['id']}: {', '.join(labels.values())}", value_proc=choose))


def _decide(context: click.Context, gate: Data, choice: str) -> None:
    if choice in ("approve", "merge", "text"):
        context.invoke(approve.command, gate=gate["id"], merge=choice == "merge", edit=choice == "text")
    elif choice == "apply":
        context.invoke(apply.command, gate=gate["id"])
    elif choice == "drop":
        context.invoke(approve.command, gate=gate["id"], drop=[click.prompt("Approve without which entries")])
    elif choice == "revise":
        context.invoke(revise.command, gate=gate["id"], words=[click.prompt("What should change")])
    elif choice == "reject":
        context.invoke(reject.command, gate=gate["id"], reason=click.prompt("Why"))
