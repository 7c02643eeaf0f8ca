"""List runs, read their transcripts, and stop one."""

import sqlalchemy as sa
from pydantic import Field

from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, action
from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import UnknownTarget
from shiftboss.model.runs import Event, Status, Tally
from shiftboss.model.values import Instant, RunId, ThreadId, Value
from shiftboss.providers import PROVIDERS
from shiftboss.runner.transcript import read_events
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import runs, threads

_PAGE_BYTES = 2_000_000
RUNS_WITH_TITLES = sa.select(runs, threads.c.title).join(threads)


class RunView(Value):
    id: RunId
    thread_id: ThreadId
    title: str
    agent: str
    account: str
    provider: str
    # Null for this one.
    machine: str | None
    project: str | None
    reason: str
    status: Status
    failure: str | None
    detail: str | None
    summary: str | None
    model: str | None
    cost_usd: float | None
    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None
    started_at: Instant
    ended_at: Instant | None


class Runs(Value):
    runs: list[RunView]


class RunFilter(Value):
    project: str | None = None
    agent: str | None = None
    status: Status | None = None
    before: RunId | None = None
    limit: int = Field(50, ge=1, le=10_000)


class OneRun(Value):
    run: RunId


class LogRequest(OneRun):
    offset: int = Field(0, ge=0, le=2**40)


class Log(Value):
    run: RunView
    events: list[Event]
    # Where the next page starts, and whether one is there to be read already.
    offset: int
    more: bool


@action("runs.list", callers=[OPERATOR, OUTSIDE], writes=False)
def list_runs(fleet: Fleet, caller: Caller, params: RunFilter) -> Runs:
    """Runs, newest first."""
    wanted = params.model_dump(include={"project", "agent", "status"}, exclude_none=True)
    query = RUNS_WITH_TITLES.where(*(runs.c[name] == value for name, value in wanted.items()))
    if params.before:
        query = query.where(runs.c.id < params.before)
    with fleet.store.read() as tx:
        rows = tx.all(query.order_by(runs.c.id.desc()).limit(params.limit))
    return Runs(runs=[RunView.model_validate(row) for row in rows])


@action("runs.logs", callers=[OPERATOR], writes=False)
def logs(fleet: Fleet, caller: Caller, params: LogRequest) -> Log:
    """A page of one run's transcript, from an offset."""
    with fleet.store.read() as tx:
        run = run_by_id(tx, params.run)
    tally, events, more = Tally(offset=params.offset), list[Event](), False
    for line in read_events(
        fleet.runner.output(run.uid), PROVIDERS[run.provider], tally, ended=run.status != "running"
    ):
        events += line
        if more := tally.offset - params.offset > _PAGE_BYTES:
            break
    return Log(run=RunView.model_validate(run), events=events, offset=tally.offset, more=more)


@action("runs.stop", callers=[OPERATOR], writes=True)
def stop(fleet: Fleet, caller: Caller, params: OneRun) -> RunView:
    """End a run's whole process tree. Its files and its session are kept."""
    with fleet.store.read() as tx:
        run = run_by_id(tx, params.run)
    if run.status == "running":
        fleet.runner.stop(run.uid)
    return RunView.model_validate(run)


def run_by_id(tx: Tx, run_id: int) -> Row:
    if run := tx.first(RUNS_WITH_TITLES.where(runs.c.id == run_id)):
        return run
    raise UnknownTarget(f"There is no run r{run_id}. `shiftboss runs` lists them.")
