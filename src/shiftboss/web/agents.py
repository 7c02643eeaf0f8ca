"""Agents, as the home page and the console list them."""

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
