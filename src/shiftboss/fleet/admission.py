"""Admission: may this wake start now, and if not, why and until when."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import sqlalchemy as sa

from shiftboss.fleet.core import Fleet
from shiftboss.fleet.execution import follow_run
from shiftboss.fleet.seams import Candidate, Judge
from shiftboss.fleet.threads import finish, live_run, update_thread
from shiftboss.model.signals import Hold
from shiftboss.model.values import new_uid
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import notes, runs, threads, wakes

_WAKES_IN_ORDER = (
    sa.select(
        threads,
        wakes.c.id.label("wake_id"),
        wakes.c.reason.label("wake_reason"),
        *wakes.c["not_before", "not_after", "attended", "rank"],
    )
    .join(wakes)
    # Work that has begun has rank 0, and so is finished before more is begun.
    .order_by(wakes.c.attended.desc(), wakes.c.rank, wakes.c.id)
)


def admit(candidates: Iterable[Candidate], judges: Sequence[Judge]) -> Candidate | Hold:
    """The first candidate that nothing holds, or else the hold that is likely to end first."""
    holds = []
    for candidate in candidates:
        hold = next((hold for judge in judges if (hold := judge(candidate))), None)
        if hold is None:
            return candidate
        holds.append(hold)
    nobody = Hold(kind="no_agent", reason="fleet.toml has no agent and account that can take this")
    return min(holds, key=lambda h: (h.kind != "capacity", h.until or math.inf), default=nobody)


def verdicts(fleet: Fleet, tx: Tx) -> Iterator[tuple[Row, Candidate | Hold]]:
    """Every wake in working order, with what `admit` says of it."""
    waiting = tx.all(_WAKES_IN_ORDER)
    if not waiting:
        return
    config = fleet.config
    judges = [rule(fleet, tx) for rule in fleet.parts.hold_rules]
    routers = [router(fleet, tx) for router in fleet.parts.routers]

    def candidates(wake: Row) -> Iterator[Candidate]:
        own = config.agents.get(wake.agent)
        for agent in [own] if own else fleet.kinds[wake.kind].agents(config, wake):
            accounts = config.accounts_of(agent)
            # A session lives in one account's home.
            if bound := [account for account in accounts if account.name == wake.account]:
                accounts = bound
            else:
                for route in routers:
                    accounts = route(agent, accounts)
            yield from (Candidate(wake, agent, account) for account in accounts)

    for wake in waiting:
        yield wake, admit(candidates(wake), judges)


def start_due_wakes(fleet: Fleet) -> float | None:
    """Starts at most one: that changes the facts, and the commit brings on the next pass."""
    due = []
    with fleet.store.read() as tx:
        for wake, verdict in verdicts(fleet, tx):
            expired = wake.not_after is not None and wake.not_after < tx.now
            if expired or isinstance(verdict, Candidate):
                break
            due += [verdict.until, wake.not_after]
        else:
            return min(filter(None, due), default=None)
    with fleet.store.write() as tx:
        if expired:
            _drop_stale(tx, wake)
            return None
        # Judged again, now that nothing can change before the run's row is written.
        chosen = next((verdict for _, verdict in verdicts(fleet, tx) if isinstance(verdict, Candidate)), None)
        if not chosen:
            return None
        run = _open_run(tx, chosen)
        for observe in fleet.parts.start_observers:
            observe(fleet, tx, run)
    follow_run(fleet, run.id)
    return None


def _drop_stale(tx: Tx, wake: Row) -> None:
    if tx.change(wakes.delete().where(wakes.c.id == wake.wake_id, wakes.c.not_after < tx.now)):
        tx.record("wake.expired", f"{wake.title}: too late to start", wake)
        if not live_run(tx, wake.id):
            finish(tx, wake, "expired")


def _open_run(tx: Tx, candidate: Candidate) -> Row:
    wake, agent, account = candidate
    tx.change(wakes.delete().where(wakes.c.id == wake.wake_id))
    fresh = (
        {} if wake.account == account.name else {"session": None, "session_totals": None, "briefed": False}
    )
    update_thread(tx, wake.id, state="active", reason=None, agent=agent.name, account=account.name, **fresh)
    run = tx.insert(
        runs,
        uid=new_uid(),
        thread_id=wake.id,
        agent=agent.name,
        account=account.name,
        provider=account.provider,
        machine=account.machine,
        project=wake.project,
        reason=wake.wake_reason,
        attended=wake.attended,
        started_at=tx.now,
    )
    tx.change(
        notes.update().where(notes.c.thread_id == wake.id, notes.c.run_id.is_(None)).values(run_id=run.id)
    )
    tx.record(
        "run.started", f"Started: {wake.title}", wake, agent=agent.name, run_id=run.id, reason=run.reason
    )
    return run


def timing_rule(fleet: Fleet, tx: Tx) -> Judge:
    now, draining = tx.now, fleet.draining

    def judge(candidate: Candidate) -> Hold | None:
        wake = candidate.wake
        if draining:
            return Hold(kind="draining", reason="The daemon is draining, and starts nothing new")
        if wake.not_before > now:
            reason = f"Waiting before the next run ({wake.wake_reason.replace('_', ' ')})"
            return Hold(kind="backoff" if wake.attempts else "not_due", reason=reason, until=wake.not_before)
        return None

    return judge


def capacity_rule(fleet: Fleet, tx: Tx) -> Judge:
    config = fleet.config
    live = tx.all(sa.select(*runs.c["id", "thread_id", "project"]).where(runs.c.status == "running"))
    busy, by_project = {run.thread_id: run.id for run in live}, Counter(run.project for run in live)

    def judge(candidate: Candidate) -> Hold | None:
        wake, project = candidate.wake, config.projects.get(candidate.wake.project)
        if wake.id in busy:
            return Hold(kind="capacity", reason=f"Its run r{busy[wake.id]} is still live")
        if len(live) >= config.max_runs:
            return Hold(kind="capacity", reason=f"The fleet is at max_runs = {config.max_runs}")
        if project and by_project[project.name] >= project.concurrency:
            return Hold(kind="capacity", reason=f"{project.name} is at concurrency = {project.concurrency}")
        return None

    return judge
