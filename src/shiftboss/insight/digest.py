"""What happened since a given time, from rows alone."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import sqlalchemy as sa

from shiftboss.fleet.core import Fleet
from shiftboss.insight.attention import current_signals
from shiftboss.model.signals import Signal
from shiftboss.model.text import first_line
from shiftboss.model.values import Instant, Value
from shiftboss.store.database import Row, Tx
from shiftboss.store.schema import unindexed
from shiftboss.store.tables.conditions import feed
from shiftboss.store.tables.work import runs

_MOST_EVENTS = 50
_SUMMARIES_PER_AGENT = 3
_DELIVERED = ("proposal.performed", "workflow.complete")


class Totals(Value):
    runs: int
    by_status: dict[str, int]
    # Of the runs that reported any, at list price. Null if none did.
    cost_usd: float | None
    runs_without_cost: int
    tokens: int | None


class AgentDigest(Totals):
    agent: str
    # What its latest runs said of themselves, newest first.
    summaries: list[str]


class Happening(Value):
    at: Instant
    headline: str
    project: str | None


class Digest(Value):
    since: Instant
    needs_you: list[Signal]
    totals: Totals
    agents: list[AgentDigest]
    # The latest of each, oldest first, and how many there were in all.
    delivered: list[Happening]
    delivered_count: int
    setbacks: list[Happening]
    setback_count: int


def digest(fleet: Fleet, tx: Tx, since: float) -> Digest:
    columns = runs.c["agent", "status", "summary", "cost_usd", "input_tokens", "output_tokens", "launched_at"]
    recent = sa.select(*columns).where((runs.c.ended_at >= since) | (runs.c.status == "running"))
    rows = tx.all(recent.order_by(unindexed(runs.c.id).desc()))
    by_agent = defaultdict(list)
    for run in rows:
        by_agent[run.agent].append(run)
    harmless = ("obstacle.cleared", "obstacle.away", "obstacle.paused")
    is_obstacle = feed.c.kind.startswith("obstacle.") & feed.c.kind.not_in(harmless)
    delivered, delivered_count = _happenings(tx, since, _is_delivery())
    setbacks, setback_count = _happenings(
        tx, since, is_obstacle | feed.c.kind.in_(("run.failed", "wake.expired"))
    )
    return Digest(
        since=since,
        needs_you=[signal for signal in current_signals(fleet, tx) if signal.group == "needs_you"],
        totals=_totals(rows),
        agents=[_of_agent(name, own) for name, own in sorted(by_agent.items())],
        delivered=delivered,
        delivered_count=delivered_count,
        setbacks=setbacks,
        setback_count=setback_count,
    )


def _is_delivery() -> sa.ColumnElement[bool]:
    """`apply` delivers a commit too, unless its approval has done so."""
    other = feed.alias()
    was_performed = sa.exists().where(
        other.c.thread_id == feed.c.thread_id,
        other.c.kind == "proposal.performed",
        other.c.data["gate"].as_string() == feed.c.data["gate"].as_string(),
    )
    return feed.c.kind.in_((*_DELIVERED, "gate.applied")) & ((feed.c.kind != "gate.applied") | ~was_performed)


def _totals(rows: Sequence[Row]) -> Totals:
    ended = [run for run in rows if run.status != "running" and run.launched_at]
    costs = [run.cost_usd for run in ended if run.cost_usd is not None]
    tokens = [n for run in ended for n in (run.input_tokens, run.output_tokens) if n is not None]
    return Totals(
        runs=len(rows),
        by_status=dict(Counter(run.status for run in rows).most_common()),
        cost_usd=round(sum(costs), 6) if costs else None,
        runs_without_cost=len(ended) - len(costs),
        tokens=sum(tokens) if tokens else None,
    )


def _of_agent(name: str, rows: Sequence[Row]) -> AgentDigest:
    said = dict.fromkeys(
        first_line(run.summary, 200) for run in rows if run.summary and run.status == "succeeded"
    )
    return AgentDigest(agent=name, summaries=list(said)[:_SUMMARIES_PER_AGENT], **dict(_totals(rows)))


def _happenings(tx: Tx, since: float, wanted: sa.ColumnElement[bool]) -> tuple[list[Happening], int]:
    counted = sa.select(*feed.c["at", "headline", "project"], sa.func.count().over().label("total"))
    newest_first = counted.where(feed.c.at >= since, wanted).order_by(feed.c.at.desc(), feed.c.id.desc())
    latest = tx.all(newest_first.limit(_MOST_EVENTS))
    return [Happening.model_validate(row) for row in reversed(latest)], latest[0].total if latest else 0
