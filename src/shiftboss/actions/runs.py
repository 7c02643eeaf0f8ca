"""List runs, read their transcripts, and stop one."""

from collections.abc import Iterator
from itertools import islice

import sqlalchemy as sa
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from shiftboss.actions.backlog import Where, open_desk
from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, action
from shiftboss.delivery.tickets import history
from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import InvalidInput, Unavailable, UnknownTarget
from shiftboss.model.runs import Event, Status, Tally
from shiftboss.model.values import Instant, RunId, ThreadId, Value
from shiftboss.providers import PROVIDERS
from shiftboss.runner.transcript import read_events
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import runs, threads

_PAGE_BYTES = 256_000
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


class CardView(Value):
    """A run of another machine."""

    id: str
    title: str
    agent: str
    provider: str | None
    machine: str | None
    status: str
    failure: str | None
    model: str | None
    cost_usd: float | None
    ticket: str | None
    branch: str | None
    started_at: Instant
    ended_at: Instant | None


class Runs(Value):
    runs: list[RunView]
    # Only when `cwd` is given.
    cards: list[CardView] = []


class RunFilter(Value):
    project: str | None = None
    agent: str | None = None
    status: Status | None = None
    ticket: str | None = Field(None, min_length=1)
    branch: str | None = None
    # Where the command was typed. The backlog there, or the project's, adds other machines' runs.
    cwd: SkipJsonSchema[str | None] = None
    before: RunId | None = None
    limit: int = Field(50, ge=1, le=10_000)


class OneRun(Value):
    run: RunId


class LogRequest(OneRun):
    offset: int = Field(0, ge=0, le=2**40)
    page_bytes: int = Field(_PAGE_BYTES, ge=1, le=_PAGE_BYTES)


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
    if params.branch:
        query = query.where(runs.c.thread_id.in_(history.threads_of_branch(params.branch)))
    with fleet.store.read() as tx:
        if params.ticket:
            query = query.where(runs.c.thread_id.in_(history.threads_of_ticket(tx, params.ticket)))
        rows = tx.all(query.order_by(runs.c.id.desc()).limit(params.limit))
    cards = islice(_cards(fleet, caller, params), params.limit) if params.cwd and not params.before else ()
    return Runs(runs=[RunView.model_validate(row) for row in rows], cards=list(cards))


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
        if more := tally.offset - params.offset > params.page_bytes:
            break
    return Log(run=RunView.model_validate(run), events=events, offset=tally.offset, more=more)


@action("runs.stop", callers=[OPERATOR], writes=True)
def stop(fleet: Fleet, caller: Caller, params: OneRun) -> RunView:
    """End a run's whole process tree. Its files and its session are kept."""
    with fleet.store.read() as tx:
        run = run_by_id(tx, params.run)
    if run.status == "running":
        fleet.machine(run.machine).stop(run.uid)
    return RunView.model_validate(run)


def run_by_id(tx: Tx, run_id: int) -> Row:
    if run := tx.first(RUNS_WITH_TITLES.where(runs.c.id == run_id)):
        return run
    raise UnknownTarget(f"There is no run r{run_id}. `shiftboss runs` lists them.")


def _cards(fleet: Fleet, caller: Caller, wanted: RunFilter) -> Iterator[CardView]:
    is_search = bool(wanted.ticket or wanted.branch or wanted.agent or wanted.status)
    try:
        where = Where(project=wanted.project, cwd=wanted.cwd)
        desk = open_desk(fleet, caller, where, ask_origin=bool(wanted.ticket or wanted.branch))
    except (InvalidInput, Unavailable, UnknownTarget):
        # Outside any repository, or for a project that has gone, the rows are all there is.
        return
    desk.catch_up()
    for card in history.foreign_cards(
        fleet, desk.branch.snapshot(), at_most=None if is_search else wanted.limit
    ):
        own = card.caller if isinstance(card.caller, dict) else {}
        view = CardView(
            **card.model_dump(
                by_alias=False, include={"id", "model", "ticket", "branch", "started_at", "ended_at"}
            ),
            title=card.intent or "",
            agent=str(own.get("agent") or card.driver or "-"),
            provider=card.driver,
            machine=str(own.get("host") or "") or None,
            status=str(own.get("status") or ("succeeded" if card.status == "done" else card.status)),
            failure=str(own.get("failure") or "") or None,
            cost_usd=card.cost,
        )
        if (
            wanted.agent in (None, view.agent)
            and wanted.status in (None, view.status)
            and wanted.branch in (None, view.branch)
            and (not wanted.ticket or history.is_named(view.ticket, wanted.ticket))
        ):
            yield view
