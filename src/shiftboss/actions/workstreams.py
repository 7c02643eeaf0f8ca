"""Each agent's work, as a story."""

from pydantic import Field

from shiftboss.actions.registry import OPERATOR, Caller, action
from shiftboss.fleet.core import Fleet
from shiftboss.insight.timeline import Timeline, timeline
from shiftboss.insight.workstreams import Report, Workstream, latest_report, workstream
from shiftboss.model.values import Value


class Reports(Value):
    reports: dict[str, Report | None]


class Some(Value):
    # By default, all of them.
    agents: list[str] | None = Field(None, max_length=1_000)


class Whose(Value):
    agent: str = Field(max_length=100)


class Stretch(Whose):
    # Seconds since the epoch, as `older` gives them.
    since: float | None = Field(None, ge=0, le=2**40)


@action("workstreams.list", callers=[OPERATOR], writes=False)
def list_workstreams(fleet: Fleet, caller: Caller, params: Some) -> Reports:
    """Each agent's latest report."""
    with fleet.store.read() as tx:
        return Reports(
            reports={agent: latest_report(tx, agent) for agent in params.agents or fleet.config.agents}
        )


@action("workstreams.show", callers=[OPERATOR], writes=False)
def show(fleet: Fleet, caller: Caller, params: Whose) -> Workstream:
    """One agent's latest report, what it has done, and what was decided."""
    with fleet.store.read() as tx:
        return workstream(tx, params.agent)


@action("workstreams.timeline", callers=[OPERATOR], writes=False)
def read_timeline(fleet: Fleet, caller: Caller, params: Stretch) -> Timeline:
    """One agent's prompts, replies, asks and gates, oldest first."""
    with fleet.store.read() as tx:
        return timeline(tx, params.agent, params.since)
