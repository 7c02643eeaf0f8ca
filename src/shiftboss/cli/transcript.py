"""Print a run's transcript, or follow a thread, as it happens."""

import time

from shiftboss.cli.client import call
from shiftboss.cli.output import Data, moment, say
from shiftboss.daemon.address import running_daemon
from shiftboss.model.errors import HostUnavailable, Refusal, Unavailable
from shiftboss.model.home import Home
from shiftboss.model.money import dollars
from shiftboss.model.text import clip, count

_POLL = 0.15
# A service manager waits 10 s before it starts the daemon again.
_RESTART_PATIENCE = 20
_OUTPUT_LINES = 6
# Holds that only the operator can end.
_HOLDS_NOT_WORTH_WAITING_FOR = (
    "logged_out",
    "no_cli",
    "no_agent",
    "sandbox",
    "setup",
    "environment",
    "billing",
)


def print_event(event: Data, *, full: bool = False) -> None:
    text = event["text"].rstrip()
    match event["kind"]:
        case "text":
            say(text)
        case "tool_call":
            say(f"→ {event['tool']}: {text if full else clip(text, 400)}", fg="cyan")
        case "tool_result" if text:
            lines = text.splitlines()
            if not full and len(lines) > _OUTPUT_LINES:
                lines = [*lines[:_OUTPUT_LINES], f"… {count(len(lines) - _OUTPUT_LINES, 'more line')}"]
            for line in lines:
                say(
                    f"  {line if full else clip(line, 200)}", dim=True, fg="red" if event["isError"] else None
                )
        case "notice" | "log":
            say(text, fg="yellow")
        case "thinking" if full:
            say(text, dim=True, italic=True)


def print_run(run: str, *, follow: bool, full: bool = False) -> Data:
    """Returns the run with all its events."""
    events, offset = [], 0
    while True:
        page = _call_across_restarts("runs.logs", run=run, offset=offset)
        for event in page["events"]:
            print_event(event, full=full)
        events += page["events"]
        offset, view = page["offset"], page["run"]
        if page["more"]:
            continue
        if not follow or view["status"] != "running":
            break
        _pause(needs_daemon=not page["events"])
    failure = f" ({view['failure']})" if view["failure"] else ""
    say(f"{view['id']} {view['status']}{failure}, cost {dollars(view['costUsd'])}", bold=True)
    if words := view["detail"] or view["summary"]:
        say(words)
    return {"run": view, "events": events}


def follow_thread(thread: str) -> Data:
    """Until it has a gate or has ended. It raises if the thread needs the operator for anything else."""
    printed, last_line = set(), ""
    while True:
        view = _call_across_restarts("threads.show", thread=thread)
        if unseen := [run for run in view["runs"] if run not in printed]:
            printed.add(unseen[0])
            print_run(unseen[0], follow=True)
            continue
        if view["state"] == "stuck":
            raise Refusal(f"{thread} needs you ({view['reason'].replace('_', ' ')}): {view['detail']}")
        if view["state"] != "active" or view["gateState"] in ("open", "performed"):
            return view
        hold = view["hold"]
        if hold and hold["kind"] in _HOLDS_NOT_WORTH_WAITING_FOR:
            raise Unavailable(f"{hold['reason']}\nThe ticket stays queued, and starts by itself afterwards.")
        line = (
            "Checking the commit…"
            if view["gateState"] in ("checking", "assessing")
            else describe_hold(hold)
            if hold
            else ""
        )
        if line and line != last_line:
            say(last_line := line, dim=True)
        _pause()


def _pause(*, needs_daemon: bool = True) -> None:
    """Without a daemon no run is closed and none starts, so following would never end."""
    deadline = time.monotonic() + _RESTART_PATIENCE
    time.sleep(_POLL)
    while needs_daemon and not running_daemon(Home.locate()):
        if time.monotonic() > deadline:
            raise HostUnavailable("The daemon has stopped. Nothing is lost. Go on with: shiftboss up")
        time.sleep(_POLL)


def describe_hold(hold: Data) -> str:
    return str(hold["reason"]) + (f" (until {moment(hold['until'])})" if hold["until"] else "")


def _call_across_restarts(action: str, **params: object) -> Data:
    try:
        return call(action, **params)
    except HostUnavailable:
        time.sleep(1)
        return call(action, **params)
