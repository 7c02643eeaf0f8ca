"""For `why`: tickets and entries that have no thread to speak for them."""

from collections.abc import Iterator

import sqlalchemy as sa

from shiftboss.backlog import tickets
from shiftboss.delivery.tickets.backlogs import remembered, thread_key
from shiftboss.fleet.core import Fleet
from shiftboss.model.signals import Hold
from shiftboss.model.text import count
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables import backlog as tables
from shiftboss.store.tables.work import threads


def explain_long_queues(fleet: Fleet, tx: Tx) -> Iterator[tuple[str, Hold]]:
    for name in fleet.config.projects:
        if behind := remembered(fleet, name).behind:
            reason = f"Further back in its queue: {count(len(behind), 'task')}. Run: shiftboss queue list"
            yield name, Hold(kind="queued", reason=reason)


def tickets_called(fleet: Fleet, tx: Tx, name: str) -> dict[str, Hold | None]:
    """By subject: a ticket with what holds it, or the thread that works on it, with None."""
    found: dict[str, Hold | None] = {}
    listed = sa.select(*tables.tickets.c["path", "delivered", "declined", "problem"]).join(tables.backlogs)
    for project in fleet.config.projects.values():
        rows = {row.path: row for row in tx.all(listed.where(tables.backlogs.c.repository == project.path))}
        for path in tickets.Names(rows).matching(name):
            key = tickets.queue_key(path)
            own = threads.select().where(
                threads.c.key == thread_key(project.name, key), threads.c.state != "closed"
            )
            if thread := tx.first(own):
                found[f"t{thread.id}"] = None
            else:
                found[tickets.stem(path)] = _hold(rows[path], key in remembered(fleet, project.name).behind)
    return found


def _hold(ticket: Row, is_queued: bool) -> Hold:
    if ticket.problem:
        return Hold(kind="unreadable", reason=f"It cannot be read: {ticket.problem}")
    if is_queued:
        return Hold(kind="queued", reason="It is far back in the queue. Run: shiftboss queue list")
    if delivery := tickets.delivery_of(ticket.delivered):
        return Hold(
            kind="delivered", reason=f"It is delivered as {delivery.branch}, and closes once that is merged"
        )
    declined = f" Its last work was turned down ({ticket.declined})." if ticket.declined else ""
    command = f"shiftboss queue add {tickets.stem(ticket.path)}"
    return Hold(kind="not_queued", reason=f"It is not queued.{declined} Run: {command}")
