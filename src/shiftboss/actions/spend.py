"""What runs have cost, and the rails that limit it."""

import sqlalchemy as sa
from pydantic import Field

from shiftboss.accounts.roster import account_named
from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, Nothing, action
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.routines.cadence import day_start
from shiftboss.fleet.routines.rails import Owner, Rail, current_rails, override
from shiftboss.fleet.routines.roster import agent_named
from shiftboss.model.errors import InvalidInput
from shiftboss.model.runs import Spend
from shiftboss.model.values import Instant, Value
from shiftboss.store.schema import unindexed
from shiftboss.store.tables.work import runs


class Period(Value):
    # Local days, counting today.
    days: int = Field(1, ge=1, le=3650)


class Sum(Spend):
    """Sums of what is known. On a subscription, dollars are the list-price equivalent."""

    agent: str | None = None
    runs: int
    runs_without_cost: int


class Spending(Value):
    since: Instant
    total: Sum
    agents: list[Sum]


class RailView(Value):
    # Both are None for the fleet's.
    agent: str | None
    account: str | None
    measure: str
    limit: float
    # Since midnight, or since today's override.
    used: float
    crossed: bool
    resets_at: Instant


class Rails(Value):
    rails: list[RailView]


class Whose(Value):
    # Without either, the fleet's own rails.
    agent: str | None = None
    account: str | None = None


@action("fleet.spend", callers=[OPERATOR, OUTSIDE], writes=False)
def spend(fleet: Fleet, caller: Caller, params: Period) -> Spending:
    """Dollars, tokens and runs, for each agent and in total."""
    since = day_start(fleet.clock(), fleet.config.zone, days_later=1 - params.days)
    sums = sa.select(
        *(sa.func.sum(runs.c[name]).label(name) for name in Spend.model_fields),
        sa.func.count().label("runs"),
        (sa.func.count() - sa.func.count(runs.c.cost_usd)).label("runs_without_cost"),
    ).where(runs.c.started_at >= since, runs.c.launched_at.is_not(None))
    agent = unindexed(runs.c.agent)
    with fleet.store.read() as tx:
        total = tx.first(sums)
        by_agent = tx.all(sums.add_columns(agent.label("agent")).group_by(agent).order_by(agent))
    return Spending(
        since=since, total=Sum.model_validate(total), agents=[Sum.model_validate(row) for row in by_agent]
    )


@action("rails.list", callers=[OPERATOR, OUTSIDE], writes=False)
def list_rails(fleet: Fleet, caller: Caller, params: Nothing) -> Rails:
    """Today's use of every daily limit."""
    with fleet.store.read() as tx:
        return Rails(rails=[_view(rail) for rail in current_rails(fleet, tx)])


@action("rails.override", callers=[OPERATOR], writes=True)
def override_rails(fleet: Fleet, caller: Caller, params: Whose) -> Rails:
    """Allow an agent, an account or the fleet as much again today."""
    if params.agent and params.account:
        raise InvalidInput("Name an agent or an account, not both.")
    owner = Owner(
        agent_named(fleet, params.agent).name if params.agent else None,
        account_named(fleet.config, params.account).name if params.account else None,
    )
    with fleet.store.write() as tx:
        rails = current_rails(fleet, tx)
        if not any(rail.owner == owner for rail in rails):
            crossed = sorted({rail.owner.command for rail in rails if rail.crossed})
            hint = f" Did you mean: {', or '.join(crossed)}" if crossed else ""
            raise InvalidInput(f"{owner.title} has no daily limit of its own.{hint}")
        override(fleet, tx, owner)
        return Rails(rails=[_view(rail) for rail in current_rails(fleet, tx) if rail.owner == owner])


def _view(rail: Rail) -> RailView:
    amounts = {key: value for key, value in rail._asdict().items() if key != "owner"}
    return RailView(**rail.owner._asdict(), **amounts, crossed=rail.crossed)
