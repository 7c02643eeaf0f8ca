"""What runs have cost."""

from datetime import datetime, time, timedelta

import sqlalchemy as sa
from pydantic import Field

from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, action
from shiftboss.fleet.core import Fleet
from shiftboss.model.runs import Spend
from shiftboss.model.values import Instant, Value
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


@action("fleet.spend", callers=[OPERATOR, OUTSIDE], writes=False)
def spend(fleet: Fleet, caller: Caller, params: Period) -> Spending:
    """Dollars, tokens and runs, for each agent and in total."""
    zone = fleet.config.zone
    first_day = datetime.fromtimestamp(fleet.clock(), zone).date() - timedelta(days=params.days - 1)
    since = datetime.combine(first_day, time(), zone).timestamp()
    sums = sa.select(
        *(sa.func.sum(runs.c[name]).label(name) for name in Spend.model_fields),
        sa.func.count().label("runs"),
        (sa.func.count() - sa.func.count(runs.c.cost_usd)).label("runs_without_cost"),
    ).where(runs.c.started_at >= since, runs.c.launched_at.is_not(None))
    with fleet.store.read() as tx:
        total = tx.first(sums)
        by_agent = tx.all(sums.add_columns(runs.c.agent).group_by(runs.c.agent).order_by(runs.c.agent))
    return Spending(
        since=since, total=Sum.model_validate(total), agents=[Sum.model_validate(row) for row in by_agent]
    )
