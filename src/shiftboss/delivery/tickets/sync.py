"""Keep threads and wakes in line with each project's queue. The branch is the truth."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa

from shiftboss.backlog import claims, queue, tickets
from shiftboss.backlog.branch import Push
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.config.project import Project
from shiftboss.delivery.proposals import GRANT, UNDECIDED, proposals_of
from shiftboss.delivery.tickets import readiness
from shiftboss.delivery.tickets.backlogs import (
    KIND,
    branch_of,
    entry_key,
    holder_name,
    known_branch,
    remembered,
    thread_key,
)
from shiftboss.delivery.tickets.index import Index, index_of
from shiftboss.delivery.tickets.readiness import Readiness
from shiftboss.delivery.tickets.signals import queue_signals
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import clone_if_missing
from shiftboss.fleet.threads import IS_OPEN, finish, live_run, open_thread, remember, wake
from shiftboss.model.errors import Refusal
from shiftboss.model.text import first_line
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import threads, wakes

# Admission weighs every wake, so only this many ready entries have one, and as many that are held.
WINDOW = 100
_RANKS_PER_PRIORITY = 50_000
T = TypeVar("T")


class _Wanted(NamedTuple):
    entry: queue.Entry
    data: dict[str, Any]


def change_backlog(
    fleet: Fleet,
    project: Project,
    subject: str,
    edit: Callable[[Snapshot], T],
    *,
    automatic: bool = False,
    push: Push = "now",
) -> T:
    """Commit an edit, and return once the threads reflect it. Slow: never call it in a transaction."""
    result = branch_of(fleet, project).change(subject, edit, automatic=automatic, push=push)
    sync(fleet, project)
    return result


def backlog_fingerprints(fleet: Fleet) -> dict[str, object]:
    prints: dict[str, object] = {}
    for name, project in fleet.config.projects.items():
        try:
            branch = known_branch(fleet, project) or branch_of(fleet, project)
            prints[name] = (branch, branch.fingerprint())
        except Refusal:
            prints[name] = "missing"
    return prints


def sync_changed_backlogs(fleet: Fleet) -> None:
    projects = fleet.config.projects
    for name, fingerprint in backlog_fingerprints(fleet).items():
        memory = remembered(fleet, name)
        if name in projects and (memory.synced != fingerprint or _any_closed(fleet, memory.closing)):
            fleet.tasks.spawn(f"reading the backlog of {name}", sync, fleet, projects[name])


def sync(
    fleet: Fleet, project: Project, *, wanted: Collection[str] = (), attended: bool = False
) -> dict[str, Row]:
    """Idempotent. Returns the open threads by entry; the `wanted` entries get one even outside the window."""
    clone_if_missing(project)
    branch, memory = branch_of(fleet, project), remembered(fleet, project.name)
    with memory.lock:
        if project.name not in fleet.config.projects:
            return {}
        fingerprint, index = (branch, branch.fingerprint()), index_of(fleet, branch)
        with fleet.store.read() as tx:
            known, rows = _open_threads(tx, project), index.rows(tx, *readiness.COLUMNS)
        ready, open_tickets = (
            Readiness(index, rows, fleet.clock(), memory.out_of_reach),
            {row.path for row in rows},
        )
        entries = {entry.key: entry for entry in queue.entries(index.snapshot)}
        window = dict(_window(ready, entries, known, wanted))
        with fleet.store.write() as tx:
            current = _open_threads(tx, project)
            overtaken = [
                run
                for key, thread in current.items()
                if (run := _withdraw_if_gone(tx, thread, index, key in entries, open_tickets))
            ]
            _queue_threads(tx, project, window, current, wanted if attended else ())
            if tx.changed:
                current = _open_threads(tx, project)
        for run in overtaken:
            fleet.machine(run.machine).stop(run.uid)
        memory.closing = frozenset(t.id for key, t in current.items() if t.state == "done" and key in entries)
        memory.behind = frozenset(entries.keys() - current.keys())
        memory.stacked = frozenset(t.id for t in current.values() if t.data.get("after") or t.data.get("on"))
        memory.delivered = {row.path: found for row in rows if (found := tickets.delivery_of(row.delivered))}
        memory.signals = list(queue_signals(project, index, entries, current, fleet.clock()))
        memory.renew_at = min((_renewal(project, index, t) for t in current.values()), default=math.inf)
        memory.synced = fingerprint
    return current


def _open_threads(tx: Tx, project: Project) -> dict[str, Row]:
    query = sa.select(threads, wakes.c.id.label("wake_id"), wakes.c.rank).outerjoin(wakes)
    mine = query.where(IS_OPEN, threads.c.kind == KIND, threads.c.project == project.name)
    return {entry_key(thread): thread for thread in tx.all(mine)}


def _any_closed(fleet: Fleet, thread_ids: Collection[int]) -> bool:
    if not thread_ids:
        return False
    with fleet.store.read() as tx:
        return bool(tx.first(threads.select().where(threads.c.id.in_(thread_ids), threads.c.state != "done")))


def _window(
    ready: Readiness, entries: Mapping[str, queue.Entry], known: Mapping[str, Row], wanted: Collection[str]
) -> Iterator[tuple[str, _Wanted]]:
    """The entries that are to have a thread, in working order."""
    room = {True: WINDOW, False: WINDOW}
    for key, entry in entries.items():
        thread = known.get(key)
        is_due = bool(thread) or key in wanted
        if not is_due and room[True] <= 0:
            continue
        ticket = ready.ticket_of(entry)
        hold, parents = ready.hold(entry, holder_name(thread) if thread else None), ready.parents(ticket)
        is_ready = not hold and not parents
        if is_due or room[is_ready] > 0:
            room[is_ready] -= not (thread and thread.agent)
            data = {
                "ticket": ticket.path if ticket else entry.ticket and key,
                "claim": ready.claim_path(entry),
                "hold": hold and hold.model_dump(),
                "after": parents,
            }
            yield key, _Wanted(entry, data)


def _withdraw_if_gone(
    tx: Tx, thread: Row, index: Index, is_queued: bool, open_tickets: set[str]
) -> Row | None:
    """Work at its gate stays for the operator. Returns a live run whose claim another holder has now."""
    if thread.state == "done":
        return None
    if thread.data.get("called_off", False) != (not is_queued):
        remember(tx, thread.id, called_off=not is_queued)
    claim, ticket = index.live_claim(thread.data["claim"], tx.now), thread.data["ticket"]
    is_overtaken = thread.data.get("claimed_until") and claim and claim.holder != holder_name(thread)
    is_gone = not is_queued and (not thread.head or (ticket and ticket not in open_tickets))
    if not (is_gone or is_overtaken):
        return None
    run = live_run(tx, thread.id)
    asks_for_grant = any(each.class_name == GRANT for each in proposals_of(tx, thread.id, *UNDECIDED))
    is_waiting = thread.wake_id or thread.state == "stuck" or asks_for_grant
    if (is_waiting and not run) or (run and is_overtaken):
        why = f"{claim.holder} has claimed it" if claim and is_overtaken else "it left the backlog"
        tx.record("thread.withdrawn", f"{thread.title}: {why}", thread)
        finish(tx, thread, "withdrawn")
    return run if is_overtaken else None


def _queue_threads(
    tx: Tx,
    project: Project,
    window: Mapping[str, _Wanted],
    current: Mapping[str, Row],
    attended: Collection[str],
) -> None:
    rank = 0
    for key, (entry, data) in window.items():
        # Urgent work of one project goes before the routine work of another.
        rank = max(rank, (10 - entry.priority) * _RANKS_PER_PRIORITY) + 1
        if thread := current.get(key):
            if thread.state != "done" and not data.items() <= thread.data.items():
                remember(tx, thread.id, **data)
            if thread.wake_id and thread.agent is None:
                # Ranks are left alone while they are in order, so that a finished entry moves no other.
                if rank <= thread.rank < rank + _RANKS_PER_PRIORITY // 2:
                    rank = thread.rank
                else:
                    tx.update(wakes, thread.wake_id, rank=rank)
                if key in attended:
                    tx.update(wakes, thread.wake_id, attended=True)
            continue
        title = first_line(entry.title)
        thread = open_thread(tx, KIND, thread_key(project.name, key), title, project=project.name, data=data)
        wake(tx, thread.id, "queued", rank=rank, attended=key in attended)
        tx.record("ticket.queued", f"Queued: {title}", thread)


def _renewal(project: Project, index: Index, thread: Row) -> float:
    if thread.state == "done" or not thread.data.get("claimed_until"):
        return math.inf
    if not (claim := index.claims.get(thread.data["claim"])):
        return 0
    if claim.holder != holder_name(thread):
        return math.inf
    return claim.until - (project.claim_lease if claim.state == claims.WORKING else claims.LONG_LEASE) / 2
