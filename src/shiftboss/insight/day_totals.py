"""One day's spend, merged tickets and decisions. A day that is over, with all its runs ended, is added up once."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import sqlalchemy as sa

from shiftboss.delivery.tickets.backlogs import KIND, thread_key
from shiftboss.fleet.core import Fleet
from shiftboss.store.database import Tx
from shiftboss.store.schema import unindexed
from shiftboss.store.tables.conditions import feed
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import runs, threads

_MOST_DAYS_KEPT = 400
_HAS_ENDED = sa.and_(runs.c.launched_at.is_not(None), runs.c.status != "running")
_SUMS = (
    sa.func.count(runs.c.id),
    sa.func.sum(runs.c.cost_usd),
    sa.cast(sa.func.sum(runs.c.input_tokens + runs.c.output_tokens), sa.BigInteger),
    sa.func.count(runs.c.id) - sa.func.count(runs.c.cost_usd),
)


class Spent(NamedTuple):
    runs: int
    cost_usd: float | None
    tokens: int | None
    runs_without_cost: int


class Merged(NamedTuple):
    key: str
    thread: int
    title: str
    spent: Spent


class Sort(NamedTuple):
    """Of a decided gate."""

    agent: str
    class_name: str
    state: str
    by_operator: bool
    risk: str | None


class DayTotals(NamedTuple):
    agents: dict[str, Spent]
    merged: list[Merged]
    decided: dict[Sort, int]


class _Settled(dict[tuple[float, float], DayTotals]):
    pass


def totals_of(fleet: Fleet, tx: Tx, midnights: Sequence[float]) -> list[DayTotals]:
    settled, days = fleet.memory(_Settled), []
    if len(settled) > _MOST_DAYS_KEPT:
        settled.clear()
    live = [run.started_at for run in tx.all(sa.select(runs.c.started_at).filter_by(status="running"))]
    for start, end in pairwise(midnights):
        days.append(
            settled.get((start, end))
            or DayTotals(_by_agent(tx, start, end), _merged(tx, start, end), _decided(tx, start, end))
        )
        # What is approved may yet be refused.
        if end <= min([tx.now, *live]) and all(sort.state != "approved" for sort in days[-1].decided):
            settled[start, end] = days[-1]
    return days


def add_up(parts: Sequence[Spent]) -> Spent:
    costs = [part.cost_usd for part in parts if part.cost_usd is not None]
    tokens = [part.tokens for part in parts if part.tokens is not None]
    return Spent(
        sum(part.runs for part in parts),
        round(sum(costs), 6) if costs else None,
        sum(tokens) if tokens else None,
        sum(part.runs_without_cost for part in parts),
    )


def _by_agent(tx: Tx, start: float, end: float) -> dict[str, Spent]:
    agent = unindexed(runs.c.agent).label("name")
    query = sa.select(agent, *_SUMS).where(runs.c.started_at >= start, runs.c.started_at < end, _HAS_ENDED)
    return {name: Spent(*sums) for name, *sums in tx.all(query.group_by(agent))}


def _merged(tx: Tx, start: float, end: float) -> list[Merged]:
    """With every run that the ticket took, also in earlier threads and on earlier days."""
    ended = threads.alias()
    by_us = sa.select(ended.c.key).filter_by(kind=KIND, reason="merged")
    by_us = by_us.where(ended.c.updated_at >= start, ended.c.updated_at < end)
    closings = tx.all(
        feed.select().where(feed.c.kind == "ticket.closed", feed.c.at >= start, feed.c.at < end)
    )
    by_hand = [thread_key(row.project, row.data["ticket"]) for row in closings if "ticket" in row.data]
    latest = sa.func.max(threads.c.id)
    query = sa.select(threads.c.key, latest, sa.func.max(threads.c.title), *_SUMS).outerjoin_from(
        threads, runs, (runs.c.thread_id == threads.c.id) & _HAS_ENDED
    )
    found = [
        Merged(key, thread, title, Spent(*sums))
        for keys in (by_us, by_hand)
        for key, thread, title, *sums in tx.all(query.where(threads.c.key.in_(keys)).group_by(threads.c.key))
    ]
    return sorted(found, key=lambda ticket: ticket.thread)


def _decided(tx: Tx, start: float, end: float) -> dict[Sort, int]:
    decided = sa.select(
        unindexed(proposals.c.agent).label("agent"),
        *proposals.c["class_name", "state"],
        (proposals.c.decided_by == "operator").label("by_operator"),
        proposals.c.assessment["risk", "level"].as_string().label("risk"),
    ).where(proposals.c.decided_at >= start, proposals.c.decided_at < end)
    sorts = decided.subquery().c
    return {
        Sort(*sort): number for *sort, number in tx.all(sa.select(*sorts, sa.func.count()).group_by(*sorts))
    }
