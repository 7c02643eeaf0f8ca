import sys

import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.commands.prompt import command as prompt
from shiftboss.cli.output import Data, cli_command, say, session, warn
from shiftboss.model.errors import InvalidInput, Refusal


@cli_command()
@click.argument("words", metavar="[TEXT]", nargs=-1)
@click.pass_context
def command(context: click.Context, words: tuple[str, ...]) -> Data:
    """Talk with the manager. Without TEXT, keep talking until Ctrl-D, or read one message from a pipe."""
    interactive = not words and sys.stdin.isatty()
    if interactive and session.json:
        raise InvalidInput("With --json, give the message as TEXT.")
    ensure_daemon()
    appointed = call("team.appoint")
    manager = appointed["agent"]
    if appointed["added"]:
        say("Added a manager to fleet.toml. It runs only when you talk to it.", dim=True)

    def exchange(*message: str) -> Data:
        answered: Data = context.invoke(prompt, agent=manager, words=message, wait=True, key=None)
        return answered | {"gates": _name_gates(manager)}

    if not interactive:
        return exchange(*words or ["-"])
    _recall(manager)
    while (line := _read_line()) is not None:
        try:
            if line not in ("", "-"):
                exchange(line)
        except Refusal as refusal:
            warn(str(refusal))
    return {}


def _recall(manager: str) -> None:
    for turn in call("agents.conversation", agent=manager)["turns"][-2:]:
        say(f"> {turn['text']}\n{turn['reply'] or '(' + turn['state'] + ')'}", dim=True)
    _name_gates(manager)


def _name_gates(manager: str) -> list[str]:
    gates = [gate for gate in call("gates.list")["gates"] if gate["agent"] == manager]
    for gate in gates:
        say(f"{gate['id']} waits for you: {gate['title']}. See: shiftboss gates {gate['id']}", fg="yellow")
    return [gate["id"] for gate in gates]


def _read_line() -> str | None:
    # Importing it gives `input` line editing and history.
    import readline  # noqa: F401

    try:
        return input("\n> ").strip()
    except EOFError:
        say()
        return None
