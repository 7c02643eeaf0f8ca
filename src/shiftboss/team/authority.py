"""Authority descends: operator, manager, agents, sub-agents."""

from shiftboss.config.agent import Agent
from shiftboss.config.fleet import Config
from shiftboss.model.errors import UnknownTarget

MANAGER = "manager"
# For an action's `callers`.
MANAGER_ROLE = f"role:{MANAGER}"


def agent_named(config: Config, name: str) -> Agent:
    if agent := config.agents.get(name):
        return agent
    raise UnknownTarget(f"There is no agent {name[:80]!r}. Agents: {', '.join(config.agents) or 'none'}.")
