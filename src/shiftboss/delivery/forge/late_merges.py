"""A closed pull request can be reopened and merged after its thread has ended. That closes its ticket too."""

import math
from contextlib import suppress

import sqlalchemy as sa

from shiftboss.backlog import tickets
from shiftboss.backlog.document import Document
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.delivery.forge.access import repo_named
from shiftboss.delivery.forge.pulls import name_of, tell
from shiftboss.delivery.tickets.backlogs import branch_of
from shiftboss.delivery.tickets.ending import PULL_CLOSED
from shiftboss.delivery.tickets.sync import change_backlog
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.threads import update_thread
from shiftboss.github.errors import Declined, NotNow
from shiftboss.model.clock import MINUTE
from shiftboss.store.database import Row
from shiftboss.store.tables.pulls import pulls
from shiftboss.store.tables.work import threads

_LOOK_EVERY = 10 * MINUTE
_TICKET = threads.c.data["ticket"].as_string()
_CLOSED = (
    sa.select(pulls, _TICKET.label("ticket"))
    .join(threads, threads.c.id == pulls.c.thread_id)
    .where(pulls.c.state == "closed", _TICKET.is_not(None))
)


class _Lookout:
    due: float = 0


def look_for_late_merges(fleet: Fleet) -> float | None:
    lookout, now = fleet.memory(_Lookout), fleet.clock()
    if lookout.due <= now:
        with fleet.store.read() as tx:
            closed = [pull for pull in tx.all(_CLOSED) if pull.project in fleet.config.projects]
        lookout.due = now + _LOOK_EVERY if closed else math.inf
        for project in {pull.project for pull in closed}:
            own = [pull for pull in closed if pull.project == project]
            fleet.tasks.spawn(f"looking at the closed pull requests of {project}", _look, fleet, project, own)
    return lookout.due if lookout.due < math.inf else None


def expect_late_merge(fleet: Fleet) -> None:
    lookout = fleet.memory(_Lookout)
    lookout.due = min(lookout.due, fleet.clock() + _LOOK_EVERY)


def _look(fleet: Fleet, project: str, closed: list[Row]) -> None:
    snapshot = branch_of(fleet, fleet.config.projects[project]).snapshot()
    snapshot.load(*(pull.ticket for pull in closed))
    for pull in (pull for pull in closed if _is_left_open(snapshot, pull.ticket)):
        # One that GitHub has deleted will never be merged, and a wait has its own signal.
        with suppress(Declined, NotNow):
            if (seen := repo_named(fleet, pull.repository).pull(pull.number))["merged"]:
                _close_ticket(fleet, pull, seen["head"]["sha"])


def _is_left_open(snapshot: Snapshot, ticket: str) -> bool:
    """Queueing it again removes the line, and asks for other work than this."""
    return Document(snapshot.read(ticket) or "").get("declined") == PULL_CLOSED


def _close_ticket(fleet: Fleet, pull: Row, head: str) -> None:
    def close(snapshot: Snapshot) -> None:
        if _is_left_open(snapshot, pull.ticket):
            tickets.close(snapshot, pull.ticket)

    subject = f"close {tickets.stem(pull.ticket)} (merged as {name_of(pull)})"
    change_backlog(fleet, fleet.config.projects[pull.project], subject, close, automatic=True, push="later")
    with fleet.store.write() as tx:
        tx.update(pulls, pull.id, state="merged", foreign_head=head if head != pull.head else None)
        update_thread(tx, pull.thread_id, reason="merged")
        tell(tx, pull, "merged", "Merged")
