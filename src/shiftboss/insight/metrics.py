"""What the fleet spent and what came of it, over local days."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date, datetime, time, timedelta
from statistics import median
from typing import get_args
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from shiftboss.delivery.assessment import Assessment, RiskLevel
from shiftboss.delivery.tickets.backlogs import thread_key
from shiftboss.model.values import Instant, ThreadId, Value
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.conditions import feed
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import runs, threads

_APPROVED = ("approved", "performed")
_LISTED = 20
_RISKS = (*get_args(RiskLevel), "not rated")
_LAUNCHED = sa.select(
    *runs.c["agent", "thread_id", "started_at", "cost_usd"],
    (runs.c.input_tokens + runs.c.output_tokens).label("tokens"),
).where(runs.c.launched_at.is_not(None), runs.c.status != "running")


class Use(Value):
    """Sums of what is known. Null if there were runs and none of them said."""

    runs: int
    cost_usd: float | None
    tokens: int | None
    runs_without_cost: int


class Day(Use):
    day: date
    agents: dict[str, Use]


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


def measure(tx: Tx, zone: ZoneInfo, days: int) -> Metrics:
    today = datetime.fromtimestamp(tx.now, zone).date()
    dates = [today - timedelta(days=back) for back in reversed(range(days))]
    since = datetime.combine(dates[0], time(), zone).timestamp()
    spent = tx.all(_LAUNCHED.where(runs.c.started_at >= since))
    by_day = _grouped(spent, lambda run: datetime.fromtimestamp(run.started_at, zone).date().isoformat())
    columns = proposals.c["agent", "class_name", "state", "decided_by", "assessment"]
    decided = tx.all(
        sa.select(*columns).where(
            proposals.c.decided_at >= since, proposals.c.state.in_((*_APPROVED, "revised", "rejected"))
        )
    )
    refusals = (feed.c.kind == "proposal.refused", feed.c.at >= since)
    refused = tx.all(feed.select().where(*refusals).order_by(feed.c.id.desc()).limit(_LISTED))
    merged = _merged(tx, since)
    costs = [ticket.cost_usd or 0 for ticket in merged if ticket.runs and not ticket.runs_without_cost]
    return Metrics(
        total=_use(spent),
        days=[
            Day(day=day, agents=_by_agent(own), **dict(_use(own)))
            for day in dates
            for own in [by_day.get(day.isoformat(), [])]
        ],
        agents=_by_agent(spent),
        verdicts=_verdicts("all", decided),
        by_agent=_verdicts_by(decided, lambda gate: gate.agent),
        by_class=_verdicts_by(decided, lambda gate: gate.class_name),
        by_risk=sorted(_verdicts_by(decided, _risk), key=lambda each: _RISKS.index(each.name)),
        refused_count=tx.scalar(sa.select(sa.func.count()).where(*refusals)),
        refused=[RefusedWrite.model_validate(row) for row in refused],
        merged_count=len(merged),
        merged=merged[:_LISTED],
        median_cost_per_merged=median(costs) if costs else None,
    )


def _merged(tx: Tx, since: float) -> list[MergedTicket]:
    """With every run that the ticket took, also in earlier threads and before the period."""
    by_us = sa.select(threads.c.key).filter_by(kind="ticket", reason="merged")
    by_hand = feed.select().where(feed.c.kind == "ticket.closed", feed.c.at >= since)
    keys = {row.key for row in tx.all(by_us.where(threads.c.updated_at >= since))}
    keys |= {thread_key(row.project, row.data["ticket"]) for row in tx.all(by_hand) if "ticket" in row.data}
    wanted = threads.c.key.in_(keys)
    spent = _grouped(
        tx.all(_LAUNCHED.add_columns(threads.c.key).join(threads).where(wanted)), lambda r: r.key
    )
    latest = {row.key: row for row in tx.all(threads.select().where(wanted).order_by(threads.c.id))}
    return [
        MergedTicket(thread=row.id, title=row.title, **dict(_use(spent.get(row.key, []))))
        for row in sorted(latest.values(), key=lambda row: -row.updated_at)
    ]


def _use(rows: Sequence[Row]) -> Use:
    costs = [run.cost_usd for run in rows if run.cost_usd is not None]
    tokens = [run.tokens for run in rows if run.tokens is not None]
    return Use(
        runs=len(rows),
        cost_usd=round(sum(costs), 6) if costs or not rows else None,
        tokens=sum(tokens) if tokens or not rows else None,
        runs_without_cost=len(rows) - len(costs),
    )


def _by_agent(rows: Sequence[Row]) -> dict[str, Use]:
    return {agent: _use(own) for agent, own in _grouped(rows, lambda run: run.agent).items()}


def _verdicts(name: str, gates: Sequence[Row]) -> Verdicts:
    own = Counter(gate.state for gate in gates if gate.decided_by == "operator")
    approved = sum(own[state] for state in _APPROVED)
    return Verdicts(
        name=name,
        approved=approved,
        revised=own["revised"],
        rejected=own["rejected"],
        in_advance=sum(gate.state in _APPROVED for gate in gates) - approved,
        rate=approved / own.total() if own else None,
    )


def _verdicts_by(gates: Sequence[Row], key: Callable[[Row], str]) -> list[Verdicts]:
    return [_verdicts(name, own) for name, own in _grouped(gates, key).items()]


def _risk(gate: Row) -> str:
    risk = Assessment.of(gate).risk
    return risk.level if risk else "not rated"


def _grouped(rows: Iterable[Row], key: Callable[[Row], str]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return dict(sorted(groups.items()))
