"""Agents, as the home page and the console list them."""

from shiftboss.model.text import first_line
from shiftboss.web.page import Data, Visit


def by_need(visit: Visit) -> list[Data]:
    """Each with its signals and its purpose, in the order of its first signal."""
    signals: dict[str | None, list[Data]] = {}
    for signal in visit.call("fleet.status")["signals"]:
        signals.setdefault(signal["agent"], []).append(signal)
    places = {name: place for place, name in enumerate(signals)}
    roles = {role["name"]: role["description"] for role in visit.call("roles.list")["roles"]}
    listed = sorted(visit.call("agents.list")["agents"], key=lambda a: places.get(a["name"], len(places)))
    return [
        agent
        | {
            "signals": own,
            "group": own[0]["group"] if own else "quiet",
            "working": [signal for signal in own if signal["group"] == "working"],
            "purpose": first_line(agent["prompt"] or roles.get(agent["role"], ""), 200),
        }
        for agent in listed
        for own in [signals.get(agent["name"], [])]
    ]


def waiting_threads(visit: Visit) -> list[Data]:
    """Work that has yet to run, with what holds it. What waits for the operator has a signal instead."""
    holds = visit.call("fleet.why", threads_only=True)["holds"]
    signalled = {signal["subject"] for signal in visit.call("fleet.status")["signals"]}
    return [
        hold
        for hold in holds
        if hold["kind"] not in ("gate", "needs_answer") and hold["subject"] not in signalled
    ]
