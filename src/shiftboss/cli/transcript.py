"""Print a run's transcript, or follow a thread, as it happens."""

import json
import time
from collections.abc import Collection
from contextlib import suppress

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
# Never a tool that acts: a shell command can be valid JSON too.
_CLOSING_EVENTS = (("text", None), ("tool_call", "StructuredOutput"))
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


def print_run(run: str, *, follow: bool, full: bool = False, with_report: bool = False) -> Data:
    """Returns the run with all its events."""
    events: list[Data] = []
    offset, closing_call, report, explained = 0, None, "", False
    while True:
        page = _call_across_restarts("runs.logs", run=run, offset=offset)
        offset, view = page["offset"], page["run"]
        if view["reason"] == "check_failed" and not explained:
            explained = True
            say(f"The check failed, so {view['id']} is a repair round.", fg="yellow")
        for event in page["events"]:
            if not full and (result := _closing_result(event)):
                closing_call, report = event["callId"], str(result["report"])
            elif event["isError"] or not closing_call or event["callId"] != closing_call:
                print_event(event, full=full)
        events += page["events"]
        if page["more"]:
            continue
        if not follow or view["status"] != "running":
            break
        _pause(needs_daemon=not page["events"])
    failure = f" ({view['failure']})" if view["failure"] else ""
    say(f"{view['id']} {view['status']}{failure}, cost {dollars(view['costUsd'])}", bold=True)
    for words in filter(None, (view["detail"] or view["summary"], report if with_report else "")):
        say(words)
    return {"run": view, "events": events}


def _closing_result(event: Data) -> Data | None:
    """The JSON with which an agent ends, which reads better as plain words under the run."""
    if (event["kind"], event["tool"]) in _CLOSING_EVENTS and event["text"].startswith("{"):
        with suppress(ValueError, RecursionError):
            result: Data = json.loads(event["text"])
            return result if result.keys() == {"status", "summary", "report"} else None
    return None


def announce_gate(thread: Data) -> None:
    if thread["gateState"] == "open":
        say(f"{thread['gate']} is ready. Next: shiftboss review", fg="green")


def follow_thread(thread: str, *, earlier_runs: Collection[str] = ()) -> Data:
    """Until it has a gate or has ended. It raises if the thread needs the operator for anything else."""
    printed, last_line = set(earlier_runs), ""
    while True:
        view = _call_across_restarts("threads.show", thread=thread)
        if unseen := [run for run in view["runs"] if run not in printed]:
            printed.add(unseen[0])
            last_line = ""
            print_run(unseen[0], follow=True)
            continue
        if view["state"] == "stuck":
            raise Refusal(
                f"{thread} needs you ({view['reason'].replace('_', ' ')}): {view['detail']}\n"
                "`shiftboss status` shows what you can do."
            )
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
