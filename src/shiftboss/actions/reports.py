"""What beats have reported, and what an assistant has to report on."""

from pydantic import Field

from shiftboss.actions.registry import OPERATOR, Caller, action
from shiftboss.config.roles import LEAST_PRIVILEGED
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.routines.reports import REPORTS
from shiftboss.fleet.routines.roster import agent_named
from shiftboss.insight.digest import AgentDigest, Happening, digest
from shiftboss.model.clock import HOUR
from shiftboss.model.values import Instant, RunId, ThreadId, Value
from shiftboss.store.tables.work import runs, threads


class Wanted(Value):
    agent: str | None = None
    thread: ThreadId | None = None
    limit: int = Field(5, ge=1, le=500)


class Report(Value):
    run: RunId
    agent: str
    title: str
    at: Instant
    summary: str
    report: str | None


class Reports(Value):
    reports: list[Report]


class Span(Value):
    hours: float = Field(24, gt=0, le=24 * 90)


class Recent(Value):
    since: Instant
    agents: list[AgentDigest]
    delivered: list[Happening]
    setbacks: list[Happening]
    waiting_for_operator: list[str]


@action("agents.reports", callers=[OPERATOR], writes=False)
def list_reports(fleet: Fleet, caller: Caller, params: Wanted) -> Reports:
    """What the latest beats reported, in full, newest first."""
    query = REPORTS.where(threads.c.agent == params.agent) if params.agent else REPORTS
    query = query.where(runs.c.thread_id == params.thread) if params.thread else query
    with fleet.store.read() as tx:
        rows = tx.all(query.order_by(threads.c.id.desc(), runs.c.id.desc()).limit(params.limit))
    if params.agent and not rows:
        agent_named(fleet, params.agent)
    return Reports(reports=[Report.model_validate(row) for row in rows])


def _keeps_to_its_project(fleet: Fleet, caller: Caller) -> str | None:
    return caller.project and "An agent with a project sees only that project."


@action("fleet.recent", callers=[f"role:{LEAST_PRIVILEGED}"], writes=False, unless=_keeps_to_its_project)
def recent(fleet: Fleet, caller: Caller, params: Span) -> Recent:
    """What the operator's agents did in the last hours, what was delivered or failed, and what waits."""
    with fleet.store.read() as tx:
        found = digest(fleet, tx, tx.now - params.hours * HOUR)
    return Recent(
        since=found.since,
        agents=found.agents,
        delivered=found.delivered,
        setbacks=found.setbacks,
        # Headlines only: a detail may quote a project's code or logs.
        waiting_for_operator=[f"{signal.subject}: {signal.headline}" for signal in found.needs_you],
    )
