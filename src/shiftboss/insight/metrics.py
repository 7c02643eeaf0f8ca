"""What the fleet spent and what came of it, over local days."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from statistics import median
from typing import get_args

import sqlalchemy as sa

from shiftboss.delivery.assessment import RiskLevel
from shiftboss.fleet.core import Fleet
from shiftboss.insight.day_totals import Sort, Spent, add_up, totals_of
from shiftboss.model.values import Instant, ThreadId, Value
from shiftboss.store.database import Tx
from shiftboss.store.tables.conditions import feed

_APPROVED = ("approved", "performed")
_JUDGED = (*_APPROVED, "revised", "rejected")
_LISTED = 20
_NAMED_EACH_DAY = 5
_NOT_RATED = "not rated"
_RISKS = (*get_args(RiskLevel), _NOT_RATED)


class Use(Value):
    """Sums of what is known. Null if there were runs and none of them said."""

    runs: int
    cost_usd: float | None
    tokens: int | None
    runs_without_cost: int


class Day(Use):
    day: date
    # Those of the five that used most in the period, and all the rest together.
    agents: dict[str, Use]
    others: Use


class Verdicts(Value):
    """The operator's own decisions. What a policy or a grant approved is counted apart."""

    name: str
    approved: int
    revised: int
    rejected: int
    in_advance: int
    rate: float | None


class RefusedWrite(Value):
    at: Instant
    headline: str
    agent: str | None


class MergedTicket(Use):
    thread: ThreadId
    title: str


class Metrics(Value):
    total: Use
    days: list[Day]
    # The most tokens first.
    agents: dict[str, Use]
    verdicts: Verdicts
    by_agent: list[Verdicts]
    by_class: list[Verdicts]
    by_risk: list[Verdicts]
    refused_count: int
    refused: list[RefusedWrite]
    merged_count: int
    merged: list[MergedTicket]
    # Over the merged tickets whose whole cost is known.
    median_cost_per_merged: float | None


def measure(fleet: Fleet, tx: Tx, days: int) -> Metrics:
    zone = fleet.config.zone
    today = datetime.fromtimestamp(tx.now, zone).date()
    dates = [today - timedelta(days=back) for back in range(days - 1, -2, -1)]
    midnights = [datetime.combine(day, time(), zone).timestamp() for day in dates]
    totals, since = totals_of(fleet, tx, midnights), midnights[0]
    by_agent = defaultdict(list)
    for day in totals:
        for agent, spent in day.agents.items():
            by_agent[agent].append(spent)
    agents = sorted(
        ((a, add_up(own)) for a, own in by_agent.items()), key=lambda each: -(each[1].tokens or 0)
    )
    named = [agent for agent, _ in agents[:_NAMED_EACH_DAY]]
    merged = list({ticket.key: ticket for day in totals for ticket in day.merged}.values())
    costs = [
        t.spent.cost_usd for t in merged if t.spent.cost_usd is not None and not t.spent.runs_without_cost
    ]
    decided = Counter[Sort]()
    for day in totals:
        decided.update({sort: number for sort, number in day.decided.items() if sort.state in _JUDGED})
    refusals = (feed.c.kind == "proposal.refused", feed.c.at >= since)
    refused = tx.all(feed.select().where(*refusals).order_by(feed.c.id.desc()).limit(_LISTED))
    return Metrics(
        total=_use(add_up([spent for _, spent in agents])),
        days=[_day(day, own.agents, named) for day, own in zip(dates, totals, strict=False)],
        agents={agent: _use(spent) for agent, spent in agents},
        verdicts=_verdicts("all", decided),
        by_agent=_verdicts_by(decided, lambda gates: gates.agent),
        by_class=_verdicts_by(decided, lambda gates: gates.class_name),
        by_risk=sorted(
            _verdicts_by(decided, lambda gates: gates.risk or _NOT_RATED), key=lambda v: _RISKS.index(v.name)
        ),
        refused_count=tx.scalar(sa.select(sa.func.count()).where(*refusals)),
        refused=[RefusedWrite.model_validate(row) for row in refused],
        merged_count=len(merged),
        merged=[
            MergedTicket(thread=ticket.thread, title=ticket.title, **dict(_use(ticket.spent)))
            for ticket in reversed(merged[-_LISTED:])
        ],
        median_cost_per_merged=median(costs) if costs else None,
    )


def _use(spent: Spent) -> Use:
    return Use(**spent._asdict()) if spent.runs else Use(runs=0, cost_usd=0, tokens=0, runs_without_cost=0)


def _day(day: date, agents: dict[str, Spent], named: Sequence[str]) -> Day:
    return Day(
        day=day,
        agents={agent: _use(agents[agent]) for agent in named if agent in agents},
        others=_use(add_up([spent for agent, spent in agents.items() if agent not in named])),
        **dict(_use(add_up(list(agents.values())))),
    )


def _verdicts(name: str, sorts: Mapping[Sort, int]) -> Verdicts:
    own, in_advance = Counter[str](), 0
    for sort, number in sorts.items():
        if sort.by_operator:
            own[sort.state] += number
        elif sort.state in _APPROVED:
            in_advance += number
    approved = sum(own[state] for state in _APPROVED)
    return Verdicts(
        name=name,
        approved=approved,
        revised=own["revised"],
        rejected=own["rejected"],
        in_advance=in_advance,
        rate=approved / own.total() if own.total() else None,
    )


def _verdicts_by(sorts: Mapping[Sort, int], key: Callable[[Sort], str]) -> list[Verdicts]:
    groups: dict[str, dict[Sort, int]] = defaultdict(dict)
    for sort, number in sorts.items():
        groups[key(sort)][sort] = number
    return [_verdicts(name, own) for name, own in sorted(groups.items())]
