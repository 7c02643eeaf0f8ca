"""Authority descends: operator, manager, agents, sub-agents."""

from shiftboss.config.agent import Agent
from shiftboss.config.fleet import Config
from shiftboss.model.errors import Forbidden, UnknownTarget
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import runs

MANAGER = "manager"
# For an action's `callers`.
MANAGER_ROLE = f"role:{MANAGER}"


def check_agent_names(config: Config) -> None:
    """A note names its sender, and the operator's are instructions."""
    if name := next((name for name in config.agents if name.casefold() == "operator"), None):
        raise ValueError(f"agents.{name}: its messages would pass for yours. Choose another name")


def calling_run(tx: Tx, run_id: int | None) -> Row:
    if run := tx.find(runs, id=run_id):
        return run
    raise Forbidden("Only an agent's run can do this.")


def agent_named(config: Config, name: str) -> Agent:
    if agent := config.agents.get(name):
        return agent
    raise UnknownTarget(f"There is no agent {name[:80]!r}. Agents: {', '.join(config.agents) or 'none'}.")
