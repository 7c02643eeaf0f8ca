"""Keep threads and wakes in line with each project's queue. The branch is the truth."""

import threading
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field

import sqlalchemy as sa

from shiftboss.backlog import queue, tickets
from shiftboss.backlog.branch import Branch
from shiftboss.config.project import Project
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import repository_of
from shiftboss.fleet.threads import IS_OPEN, finish, open_thread, wake
from shiftboss.model.errors import Refusal
from shiftboss.model.text import first_line
from shiftboss.store.database import Row
from shiftboss.store.tables.work import threads, wakes


@dataclass
class _Backlogs:
    branches: dict[str, Branch] = field(default_factory=dict)
    locks: dict[str, AbstractContextManager[object]] = field(default_factory=dict)
    # The fingerprint of each project's branch when it was last read.
    synced: dict[str, object] = field(default_factory=dict)


def branch_of(fleet: Fleet, project: Project) -> Branch:
    branches = fleet.memory(_Backlogs).branches
    if project.path not in branches:
        branches[project.path] = Branch(repository_of(fleet, project))
    return branches[project.path]


def entry_key(project: str, entry: queue.Entry) -> str:
    return f"ticket:{project}:{entry.ticket or entry.text}"


def backlog_lock(fleet: Fleet, project: str) -> AbstractContextManager[object]:
    """Held from reading the queue to storing its threads, so that an entry just removed gets no new one."""
    return fleet.memory(_Backlogs).locks.setdefault(project, threading.RLock())


def backlog_fingerprints(fleet: Fleet) -> dict[str, object]:
    prints: dict[str, object] = dict.fromkeys(fleet.config.projects, "missing")
    for name, project in fleet.config.projects.items():
        with suppress(Refusal):
            prints[name] = branch_of(fleet, project).fingerprint()
    return prints


def sync_changed_backlogs(fleet: Fleet) -> None:
    synced = fleet.memory(_Backlogs).synced
    for name, fingerprint in backlog_fingerprints(fleet).items():
        if synced.get(name) != fingerprint:
            fleet.tasks.spawn(f"reading the backlog of {name}", sync, fleet, fleet.config.projects[name])


def sync(fleet: Fleet, project: Project, *, attended: str | None = None) -> dict[str, Row]:
    """Idempotent. Returns the open threads by key; `attended` names a ticket that the operator waits for."""
    branch = branch_of(fleet, project)
    with backlog_lock(fleet, project.name):
        fingerprint, snapshot = branch.fingerprint(), branch.snapshot()
        entries = {entry_key(project.name, entry): entry for entry in queue.entries(snapshot)}
        mine = (
            sa.select(threads, wakes.c.id.label("wake_id"), wakes.c.rank)
            .outerjoin(wakes)
            .where(IS_OPEN, threads.c.kind == "ticket", threads.c.project == project.name)
        )
        with fleet.store.read() as tx:
            known = {thread.key for thread in tx.all(mine)}
        new = [entry.ticket for key, entry in entries.items() if key not in known and entry.ticket]
        snapshot.load(*new, *map(tickets.claim_path, new))
        taken = {path for path in new if snapshot.read(path) is None or tickets.holder(snapshot, path)}
        with fleet.store.write() as tx:
            open_threads = {thread.key: thread for thread in tx.all(mine)}
            for key, thread in open_threads.items():
                if key not in entries and thread.agent is None and thread.state == "active":
                    finish(tx, thread, "withdrawn")
            for rank, (key, entry) in enumerate(entries.items(), start=1):
                if stored := open_threads.get(key):
                    if stored.wake_id and stored.agent is None and stored.rank != rank:
                        tx.update(wakes, stored.wake_id, rank=rank)
                elif key not in known and entry.ticket not in taken:
                    data = {"ticket": entry.ticket, "entry": entry.text}
                    thread = open_thread(
                        tx, "ticket", key, first_line(entry.title), project=project.name, data=data
                    )
                    wake(
                        tx,
                        thread.id,
                        "queued",
                        rank=rank,
                        attended=bool(attended) and entry.ticket == attended,
                    )
                    tx.record("ticket.queued", f"Queued: {thread.title}", thread)
                    open_threads[key] = thread
        fleet.memory(_Backlogs).synced[project.name] = fingerprint
    return open_threads
