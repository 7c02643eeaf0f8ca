"""Agents, as the home page and the console list them."""

import re

from shiftboss.model.text import first_line
from shiftboss.web.page import Data, Visit


def by_need(visit: Visit) -> list[Data]:
    """Each with its signals and its purpose, in the order of its first signal."""
    signals = visit.call("fleet.status")["signals"]
    roles = {role["name"]: role["description"] for role in visit.call("roles.list")["roles"]}
    agents = []
    for agent in visit.call("agents.list")["agents"]:
        own = [signal for signal in signals if signal["agent"] == agent["name"]]
        agents.append(
            agent
            | {
                "signals": own,
                "group": own[0]["group"] if own else "quiet",
                "working": [signal for signal in own if signal["group"] == "working"],
                "purpose": first_line(agent["prompt"] or roles.get(agent["role"], ""), 200),
            }
        )
    return sorted(agents, key=lambda a: signals.index(a["signals"][0]) if a["signals"] else len(signals))


def waiting_threads(visit: Visit) -> list[Data]:
    """Work that has yet to run, with what holds it. What waits for the operator has a signal instead."""
    holds = visit.call("fleet.why")["holds"]
    signalled = {signal["subject"] for signal in visit.call("fleet.status")["signals"]}
    return [
        hold
        for hold in holds
        if re.fullmatch(r"t\d+", hold["subject"])
        and hold["kind"] not in ("gate", "needs_answer")
        and hold["subject"] not in signalled
    ]
