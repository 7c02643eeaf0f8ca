import os
import sys

import click

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.cli.conversation import await_reply
from shiftboss.cli.output import Data, ago, cli_command, say
from shiftboss.cli.transcript import describe_hold
from shiftboss.cli.typed_text import read_text
from shiftboss.model.errors import HostUnavailable


@cli_command()
@click.argument("agent")
@click.argument("words", metavar="TEXT", nargs=-1)
@click.option("--wait", is_flag=True, help="Wait for the reply, and print it.")
@click.option("--key", "--idempotency-key", help="Sending again with the same key adds nothing.")
def command(agent: str, words: tuple[str, ...], wait: bool, key: str | None) -> Data:
    """Send an agent a message. With - as TEXT, it is read from stdin; with none, the conversation is shown."""
    if not words:
        return _show(agent)
    text = read_text(sys.stdin.buffer, "The message") if words == ("-",) else " ".join(words)
    message = {"agent": agent, "text": text, "key": key or os.urandom(12).hex()}
    ensure_daemon()
    try:
        sent = call("agents.prompt", **message)
    except HostUnavailable:
        # It may have been stored before the daemon went. The key makes this safe.
        ensure_daemon()
        sent = call("agents.prompt", **message)
    if sent["resumed"]:
        say(f"{agent} was paused, and is resumed.", fg="yellow")
    if wait:
        turn = await_reply(sent)
        return sent | {"run": turn["run"], "reply": turn["reply"]}
    say(f"{'Already sent' if sent['repeated'] else 'Sent'}. For the reply: shiftboss prompt {agent}")
    hold = call("agents.conversation", agent=agent, message=sent["message"])["hold"]
    if hold and hold["kind"] != "login_check":
        say(f"Waiting: {describe_hold(hold)}")
    return sent | {"hold": hold}


def _show(agent: str) -> Data:
    data = call("agents.conversation", agent=agent)
    turns = data["turns"]
    for turn, following in zip(turns, [*turns[1:], None], strict=False):
        say(f"{turn['sender']}, {ago(turn['at'])}", bold=True)
        say(turn["text"])
        if not (following and turn["run"] and following["run"] == turn["run"]):
            say(f"{agent}{', ' + turn['run'] if turn['run'] else ''}", bold=True, fg="cyan")
            say(f"{turn['reply'] or turn['detail'] or '(' + turn['state'] + ')'}\n")
    if data["hold"]:
        say(f"Waiting: {describe_hold(data['hold'])}")
    if not turns:
        say(f"No messages yet. Send one: shiftboss prompt {agent} TEXT")
    return data
