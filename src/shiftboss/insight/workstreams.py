"""What an agent has done and what was decided, each with the run or gate that shows it."""

import sqlalchemy as sa

from shiftboss.model.values import Instant, RunId, Value
from shiftboss.store.database import Tx
from shiftboss.store.schema import unindexed
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import asks, runs

_LISTED = 6
_REPORTS = (
    sa.select(runs.c.id.label("run"), runs.c.summary, runs.c.report, runs.c.ended_at.label("at"))
    .where(
        runs.c.agent == sa.bindparam("agent"), unindexed(runs.c.status) == "succeeded", runs.c.summary != ""
    )
    .order_by(runs.c.ended_at.desc(), runs.c.id.desc())
)
_LATEST_REPORT = _REPORTS.limit(1)


class Report(Value):
    run: RunId
    summary: str
    report: str | None
    at: Instant


class Fact(Value):
    text: str
    detail: str | None = None
    state: str
    # A gate, a run or an ask.
    evidence: str
    at: Instant


class Workstream(Value):
    report: Report | None
    done: list[Fact]
    decisions: list[Fact]


def latest_report(tx: Tx, agent: str) -> Report | None:
    found = tx.connection.execute(_LATEST_REPORT, {"agent": agent}).first()
    return Report.model_validate(found) if found else None


def workstream(tx: Tx, agent: str) -> Workstream:
    gates = proposals.select().where(proposals.c.agent == agent, proposals.c.decided_at.is_not(None))
    gates = gates.order_by(proposals.c.decided_at.desc()).limit(_LISTED)
    # Work that ends in a proposal is done only once that is performed.
    proposed = sa.exists().where(proposals.c.thread_id == runs.c.thread_id)
    answered = asks.select().filter_by(agent=agent, state="answered").order_by(asks.c.closed_at.desc())
    done = [
        Fact(
            text=gate.title,
            detail=gate.summary,
            state="delivered",
            evidence=f"g{gate.id}",
            at=gate.decided_at,
        )
        for gate in tx.all(gates.where(unindexed(proposals.c.state) == "performed"))
    ]
    could_be_listed = runs.c.ended_at >= (done[-1].at if len(done) == _LISTED else 0)
    done += [
        Fact(text=run.summary, state="reported", evidence=f"r{run.run}", at=run.at)
        for run in tx.all(_REPORTS.where(~proposed, could_be_listed).limit(_LISTED).params(agent=agent))
    ]
    decisions = [
        Fact(
            text=gate.title,
            detail=gate.reason,
            state="approved" if gate.state == "performed" else gate.state,
            evidence=f"g{gate.id}",
            at=gate.decided_at,
        )
        for gate in tx.all(gates.where(proposals.c.state != "open"))
    ] + [
        Fact(text=ask.question, detail=ask.answer, state="answered", evidence=f"a{ask.id}", at=ask.closed_at)
        for ask in tx.all(answered.limit(_LISTED))
    ]
    return Workstream(report=latest_report(tx, agent), done=_latest(done), decisions=_latest(decisions))


def _latest(facts: list[Fact]) -> list[Fact]:
    return sorted(facts, key=lambda fact: -fact.at)[:_LISTED]
