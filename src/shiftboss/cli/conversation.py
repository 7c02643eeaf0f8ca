"""Say what became of a message or a beat, and wait for it."""

import time

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, say
from shiftboss.cli.transcript import announce_gate, describe_hold, follow_thread
from shiftboss.model.errors import Refusal, Unavailable

_POLL = 0.1
# Holds that end by themselves, and soon.
_BRIEF_HOLDS = (
    "capacity",
    "login_check",
    "backoff",
    "not_due",
    "offline",
    "provider_errors",
    "spacing",
    "verifying",
)


def await_reply(sent: Data) -> Data:
    """Print the reply to a message that `agents.prompt` stored, and return its turn."""
    last_line = ""
    while True:
        page = call("agents.conversation", agent=sent["agent"], message=sent["message"])
        turn: Data = page["turns"][0]
        if turn["state"] == "answered":
            say(turn["reply"])
            return turn
        if turn["state"] in ("failed", "dropped"):
            raise Refusal(f"{sent['agent']} did not answer. {turn['detail'] or 'The message was dismissed.'}")
        if hold := page["hold"]:
            if hold["kind"] not in _BRIEF_HOLDS:
                raise Unavailable(f"{describe_hold(hold)}\nThe message is kept, and is delivered afterwards.")
            if hold["kind"] != "login_check" and (line := describe_hold(hold)) != last_line:
                say(last_line := line, dim=True)
        time.sleep(_POLL)


def report_start(started: Data, *, wait: bool) -> Data:
    more = f", and {len(started['others'])} more" if started["others"] else ""
    say(f"Woke {started['agent']} for {started['thread']}: {started['title']}{more}", bold=True)
    hold = started["hold"]
    if wait and hold and hold["kind"] not in _BRIEF_HOLDS:
        raise Unavailable(f"{describe_hold(hold)}\nIt stays waiting, and starts by itself afterwards.")
    if not wait:
        if hold and hold["kind"] != "login_check":
            say(f"Waiting: {describe_hold(hold)}")
        return started
    thread = follow_thread(started["thread"])
    if thread["reason"] in ("failed", "withdrawn"):
        raise Refusal(f"{started['thread']} {thread['reason']}. See: shiftboss feed")
    for ended in call("agents.reports", thread=started["thread"], limit=1)["reports"]:
        # Without a structured result, the transcript has shown these words already.
        if ended["report"] and not ended["report"].startswith(ended["summary"].rstrip("…")):
            say(ended["report"])
    announce_gate(thread)
    return started | {"gate": thread["gate"], "runs": thread["runs"]}
