"""The triggers of the backlog's own routines. What each has looked at is on the branch, for every machine."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from shiftboss.backlog import claims, looks, queue, tickets
from shiftboss.backlog.origin import Unshared
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.config.project import Project
from shiftboss.delivery.tickets.backlogs import branch_of, holder_name, remembered
from shiftboss.delivery.tickets.index import Index, index_of
from shiftboss.delivery.tickets.sync import sync
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import newest_base, project_named
from shiftboss.fleet.prompts import quote
from shiftboss.fleet.routines.sources import Item, Look
from shiftboss.fleet.seams import Withdrawn
from shiftboss.model.clock import DAY, HOUR, iso
from shiftboss.model.specs import RunSpec
from shiftboss.store.database import Row

_LEASE = 4 * HOUR
_MOST_PLANS_AT_ONCE = 10
_MOST_TRIAGED_AT_ONCE = 20
# A little under the routine's own week, so that this never delays the machine whose turn it is.
_MAINTENANCE_GAP = 6 * DAY
_DEFAULT_BRANCH = "default-branch"


class _BacklogSource(ABC):
    name: str

    def fingerprint(self, fleet: Fleet, project: Project) -> object:
        return branch_of(fleet, project).fingerprint()

    def look(self, fleet: Fleet, project: Project, routine: str, mark: str | None) -> Look:
        # Just after a start, the queue's threads may not exist yet.
        if not remembered(fleet, project.name).synced and any(
            t.wake_id for t in sync(fleet, project).values()
        ):
            return Look(reason="The queue is not empty")
        branch = branch_of(fleet, project)
        if branch.trouble:
            return Look(reason=f"It cannot take its lock: {branch.trouble}")
        index = index_of(fleet, branch)
        if lock := index.live_claim(claims.path_for_routine(routine), fleet.clock()):
            return Look(reason=f"{lock.holder} holds its lock until {iso(lock.until)}")
        return self._look(fleet, project, routine, index)

    def prepare(self, fleet: Fleet, thread: Row) -> None:
        """The lock and the record of having looked go in one commit, so no two machines look at one input."""
        routine, path, holder = thread.data["routine"], thread.data["claim"], holder_name(thread)

        def take(snapshot: Snapshot) -> None:
            before = claims.read(snapshot, path)
            held = claims.take(snapshot, path, holder, fleet.clock(), _LEASE, routine)
            if held.holder != holder:
                raise Withdrawn(f"{held.holder} is at it")
            if thread.briefed or (before and before.holder == holder):
                return
            if (ticket := thread.data.get("ticket")) and snapshot.read(ticket) is None:
                raise Withdrawn("its ticket was closed")
            if thread.data["input"].items() <= looks.read(snapshot, routine).seen.items():
                raise Withdrawn("another machine has looked at this")
            looks.record(snapshot, routine, thread.data["input"], fleet.clock())

        branch = branch_of(fleet, project_named(fleet, thread.project))
        try:
            branch.change(f"claim {path.removesuffix(claims.SUFFIX)}", take, automatic=True, push="or_fail")
        except Unshared as trouble:
            if not thread.briefed:
                raise Withdrawn(f"it cannot take its lock: {trouble}") from None

    def tidy(self, fleet: Fleet, thread: Row) -> None:
        if project := fleet.config.projects.get(thread.project):
            path, holder = thread.data["claim"], holder_name(thread)
            subject = f"release {path.removesuffix(claims.SUFFIX)}"
            branch_of(fleet, project).change(
                subject, lambda snapshot: claims.release(snapshot, path, holder), automatic=True, push="later"
            )

    @abstractmethod
    def _look(self, fleet: Fleet, project: Project, routine: str, index: Index) -> Look: ...


class UnplannedTickets(_BacklogSource):
    """One beat and one claim for each."""

    name = "unplanned-tickets"

    def _look(self, fleet: Fleet, project: Project, routine: str, index: Index) -> Look:
        wanted = [row for row in _new_and_free(fleet, index, routine) if not row.planned or row.outdated]
        items = [
            Item(
                row.path,
                f"Plan: {row.title}",
                f"Your ticket is {row.path}",
                {
                    "ticket": row.path,
                    "claim": claims.path_for(row.path),
                    "input": {row.path: row.digest},
                    "tools": ["tickets.show", "tickets.plan"],
                },
            )
            for row in wanted[:_MOST_PLANS_AT_ONCE]
        ]
        return Look(items, reason="No ticket that is new or changed needs a plan")


class PlannedTickets(_BacklogSource):
    """Those that are quick to do, or else those that are larger but raise no question."""

    def __init__(self, name: str, *, quick: bool) -> None:
        self.name = name
        self._quick = quick

    def _look(self, fleet: Fleet, project: Project, routine: str, index: Index) -> Look:
        wanted = [row for row in _new_and_free(fleet, index, routine) if self._fits(row)][
            :_MOST_TRIAGED_AT_ONCE
        ]
        if not wanted:
            return Look(reason="No ticket that is new or changed has a plan that fits")
        lines = (
            f"{row.path} (priority {row.priority}, effort {row.effort}, uncertainty {row.uncertainty}): {row.title}"
            for row in wanted
        )
        data = {
            "claim": claims.path_for_routine(routine),
            "input": {row.path: row.digest for row in wanted},
            "candidates": [row.path for row in wanted],
            "tools": ["tickets.show", "queue.add"],
        }
        return Look([Item(evidence=quote("The candidates:", "\n".join(lines)), data=data)])

    def _fits(self, row: Row) -> bool:
        if not row.planned or row.outdated or row.effort is None or row.uncertainty is None:
            return False
        is_quick = bool(row.effort <= 2 and row.uncertainty <= 2)
        return is_quick if self._quick else not is_quick and row.uncertainty <= 3


class ChangedCode(_BacklogSource):
    name = "changed-code"

    def fingerprint(self, fleet: Fleet, project: Project) -> object:
        return None

    def _look(self, fleet: Fleet, project: Project, routine: str, index: Index) -> Look:
        repository, last = index.snapshot.repository, looks.read(index.snapshot, routine)
        commit = newest_base(fleet, repository, repository.settings(), project.branch).commit
        if (before := last.seen.get(_DEFAULT_BRANCH)) == commit:
            return Look(reason="The default branch has not changed since it last looked")
        if last.at and 0 <= fleet.clock() - last.at < _MAINTENANCE_GAP:
            return Look(reason=f"It ran at {iso(last.at)}, here or on another machine")
        data = {
            "claim": claims.path_for_routine(routine),
            "input": {_DEFAULT_BRANCH: commit},
            "tools": ["tickets.list", "tickets.add"],
        }
        known = before and before.isalnum()
        return Look([Item(evidence=f"It last looked at the commit {before}." if known else "", data=data)])


SOURCES = (
    UnplannedTickets(),
    PlannedTickets("quick-tickets", quick=True),
    PlannedTickets("consensual-tickets", quick=False),
    ChangedCode(),
)


def keep_curators_from_editing(fleet: Fleet, thread: Row, run: Row, spec: RunSpec) -> None:
    """Their work goes through the backlog's tools, and none of it is a commit."""
    if thread.data.get("source") in (source.name for source in SOURCES):
        spec.read_only = True


def _new_and_free(fleet: Fleet, index: Index, routine: str) -> Sequence[Row]:
    """Most urgent first, then oldest. What the operator has turned down is never brought back by a routine."""
    seen, queued = (
        looks.read(index.snapshot, routine).seen,
        {entry.key for entry in queue.entries(index.snapshot)},
    )
    with fleet.store.read() as tx:
        rows = index.rows(tx)
    free = (
        row
        for row in rows
        if not (
            row.problem or row.waiting or row.delivered or row.declined or seen.get(row.path) == row.digest
        )
        and tickets.queue_key(row.path) not in queued
        and not index.live_claim(claims.path_for(row.path), tx.now)
    )
    return sorted(free, key=lambda row: (-row.priority, row.path))
