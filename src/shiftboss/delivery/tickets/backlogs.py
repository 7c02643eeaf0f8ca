"""Each project's branch, and what the daemon remembers of it between passes."""

import math
import threading
from dataclasses import dataclass, field
from datetime import date, datetime

from shiftboss.backlog.branch import Branch, Mode
from shiftboss.backlog.tickets import Delivery
from shiftboss.config.project import Project
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import repository_of
from shiftboss.model.signals import Signal
from shiftboss.store.database import Row

KIND = "ticket"


@dataclass
class Remembered:
    """All of it is made again by the first sync after a restart."""

    # Held from reading the queue to storing its threads.
    lock: threading.RLock = field(default_factory=threading.RLock)
    ending: threading.Lock = field(default_factory=threading.Lock)
    # The branch and its fingerprint when it was last read.
    synced: object = None
    # Ended threads whose entry is still queued, and gets a new thread once they have closed.
    closing: frozenset[int] = frozenset()
    # Entries too far back in the queue to have a thread yet.
    behind: frozenset[str] = frozenset()
    # Threads that wait on another ticket, or stand on its commit.
    stacked: frozenset[int] = frozenset()
    delivered: dict[str, Delivery] = field(default_factory=dict)
    signals: list[Signal] = field(default_factory=list)
    renew_at: float = math.inf
    # Commits that were delivered on another machine, and that this one could not get.
    out_of_reach: set[str] = field(default_factory=set)


class _Branches(dict[tuple[str, Mode], Branch]):
    pass


class _Projects(dict[str, Remembered]):
    pass


def branch_of(fleet: Fleet, project: Project) -> Branch:
    branches = fleet.memory(_Branches)
    mode: Mode = project.backlog
    if (project.path, mode) not in branches:
        repository = repository_of(fleet, project)
        branches.setdefault((project.path, mode), Branch(repository, mode))
    return branches[project.path, mode]


def known_branch(fleet: Fleet, project: Project) -> Branch | None:
    return fleet.memory(_Branches).get((project.path, project.backlog))


def remembered(fleet: Fleet, project: str) -> Remembered:
    projects = fleet.memory(_Projects)
    return projects.get(project) or projects.setdefault(project, Remembered())


def with_deliveries(fleet: Fleet) -> list[str]:
    return [name for name, memory in list(fleet.memory(_Projects).items()) if memory.delivered]


def thread_key(project: str, entry_key: str) -> str:
    return f"{KIND}:{project}:{entry_key}"


def entry_key(thread: Row) -> str:
    key: str = thread.key.split(":", 2)[2]
    return key


def holder_name(thread: Row) -> str:
    return f"shiftboss-{thread.uid}"


def today(fleet: Fleet) -> date:
    return datetime.fromtimestamp(fleet.clock(), fleet.config.zone).date()
