"""How the fleet is doing, and why."""

import os
import re
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from shiftboss import __version__
from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, Nothing, action
from shiftboss.delivery.tickets.explaining import tickets_called
from shiftboss.fleet.core import Fleet
from shiftboss.insight.attention import current_signals, resolve
from shiftboss.insight.doctor import examine
from shiftboss.insight.why import Explanation, explanations, thread_explanations
from shiftboss.model.errors import UnknownTarget
from shiftboss.model.findings import Finding
from shiftboss.model.signals import Signal
from shiftboss.model.values import Instant, RunId, ThreadId, Value
from shiftboss.store.database import Tx
from shiftboss.store.tables.conditions import feed
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import runs, threads, wakes


class Daemon(Value):
    running: bool
    pid: int | None
    url: str | None
    version: str
    draining: bool


class Status(Value):
    daemon: Daemon
    signals: list[Signal]
    waiting: int
    projects: int


class Subject(Value):
    name: str | None = None
    threads_only: bool = False


class Holds(Value):
    holds: list[Explanation]


class FeedFilter(Value):
    agent: str | None = None
    project: str | None = None
    # "run" also matches run.started, run.failed and so on.
    kind: str | None = None
    since: Instant | None = None
    before: int | None = Field(None, ge=0, lt=2**31)
    limit: int = Field(50, ge=1, le=10_000)


class FeedEvent(Value):
    id: int
    at: Instant
    kind: str
    headline: str
    agent: str | None
    project: str | None
    thread_id: ThreadId | None
    run_id: RunId | None
    data: dict[str, Any]


class Feed(Value):
    events: list[FeedEvent]


class Diagnosis(Value):
    healthy: bool
    findings: list[Finding]


@action("fleet.status", callers=[OPERATOR, OUTSIDE], writes=False)
def status(fleet: Fleet, caller: Caller, params: Nothing) -> Status:
    """The daemon, and every signal with the most pressing first."""
    with fleet.store.read() as tx:
        signals, waiting = (
            current_signals(fleet, tx),
            tx.scalar(sa.select(sa.func.count()).select_from(wakes)),
        )
    running = fleet.url is not None
    if not running and (waiting or any(signal.group == "working" for signal in signals)):
        headline = "Start the daemon, since work is waiting: shiftboss up"
        signals = resolve(
            [Signal(kind="daemon_down", group="needs_you", subject="fleet", headline=headline), *signals]
        )
    pid = os.getpid() if running else None
    daemon = Daemon(running=running, pid=pid, url=fleet.url, version=__version__, draining=fleet.draining)
    return Status(daemon=daemon, signals=signals, waiting=waiting, projects=len(fleet.config.projects))


@action("fleet.why", callers=[OPERATOR, OUTSIDE], writes=False)
def why(fleet: Fleet, caller: Caller, params: Subject) -> Holds:
    """What holds each agent, routine or ticket, and until when. `name` narrows it to one."""
    config = fleet.config
    with fleet.store.read() as tx:
        name = params.name
        if name and not (name in config.agents or name in config.projects or name in config.accounts):
            name = _thread_behind(tx, name) or name
        every = (thread_explanations if params.threads_only else explanations)(fleet, tx)
        holds = [hold for hold in every if (hold.concerns(name) if name else not hold.on_request)]
        if name and not holds and (called := tickets_called(fleet, tx, name)):
            of_threads = [hold for hold in thread_explanations(fleet, tx) if hold.subject in called]
            return Holds(
                holds=of_threads + [Explanation(subject=s, **dict(h)) for s, h in called.items() if h]
            )
        if holds or not name or name in config.agents or name in config.projects or name in config.accounts:
            return Holds(holds=holds)
        if not tx.first(sa.select(threads.c.id).where("t" + sa.cast(threads.c.id, sa.Text) == name)):
            raise UnknownTarget(f"Nothing that is waiting is called {name[:80]!r}.")
    return Holds(holds=[])


def _thread_behind(tx: Tx, name: str) -> str | None:
    """`status` shows a thread by the id of its run or its gate."""
    found = re.fullmatch(r"([rg])([0-9]{1,9})", name)
    row = tx.find(runs if found[1] == "r" else proposals, id=int(found[2])) if found else None
    return f"t{row.thread_id}" if row else None


@action("fleet.feed", callers=[OPERATOR, OUTSIDE], writes=False)
def read_feed(fleet: Fleet, caller: Caller, params: FeedFilter) -> Feed:
    """What happened, newest first."""
    query = feed.select().filter_by(**params.model_dump(include={"agent", "project"}, exclude_none=True))
    if params.kind:
        query = query.where(
            (feed.c.kind == params.kind) | feed.c.kind.startswith(f"{params.kind}.", autoescape=True)
        )
    if params.since:
        query = query.where(feed.c.at >= params.since)
    if params.before:
        query = query.where(feed.c.id < params.before)
    with fleet.store.read() as tx:
        rows = tx.all(query.order_by(feed.c.id.desc()).limit(params.limit))
    return Feed(events=[FeedEvent.model_validate(row) for row in rows])


@action("fleet.doctor", callers=[OPERATOR], writes=False)
def doctor(fleet: Fleet, caller: Caller, params: Nothing) -> Diagnosis:
    """Check git, the sandbox, the home, the configuration and each account, as the daemon sees them."""
    findings = examine(fleet)
    return Diagnosis(healthy=all(finding.status != "failed" for finding in findings), findings=findings)
