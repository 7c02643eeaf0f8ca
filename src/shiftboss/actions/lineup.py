"""What the fleet is made of."""

import sqlalchemy as sa

from shiftboss.actions.registry import OPERATOR, Caller, Nothing, action
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import FLEET
from shiftboss.model.values import Value
from shiftboss.store.tables.conditions import obstacles
from shiftboss.store.tables.proposals import proposals


class Roster(Value):
    agents: list[str]
    projects: list[str]
    accounts: list[str]
    timezone: str
    paused: bool
    # Such as "agent:digest".
    paused_subjects: list[str]
    # No account is a real one, as in the demo.
    scripted: bool
    open_gates: int


@action("fleet.roster", callers=[OPERATOR], writes=False)
def roster(fleet: Fleet, caller: Caller, params: Nothing) -> Roster:
    """The names of the agents, projects and accounts, and whether the fleet is paused."""
    config = fleet.config
    with fleet.store.read() as tx:
        paused = [row.subject for row in tx.all(obstacles.select().filter_by(kind="paused"))]
        return Roster(
            agents=list(config.agents),
            projects=list(config.projects),
            accounts=list(config.accounts),
            timezone=str(config.zone),
            paused=FLEET in paused,
            paused_subjects=paused,
            scripted=all(account.provider == "scripted" for account in config.accounts.values()),
            open_gates=tx.scalar(sa.select(sa.func.count()).where(proposals.c.state == "open")),
        )
