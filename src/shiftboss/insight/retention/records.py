"""Old rows. Runs, threads and proposals stay: they are the spend, the lessons and what was approved."""

import sqlalchemy as sa

from shiftboss.fleet.core import Fleet
from shiftboss.store.database import Tx
from shiftboss.store.tables.conditions import feed
from shiftboss.store.tables.notebooks import journal, todos
from shiftboss.store.tables.notices import receipts
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import asks, notes, runs, threads


def expire(fleet: Fleet, tx: Tx) -> None:
    stale, ancient = tx.now - fleet.config.retention.notes, tx.now - fleet.config.retention.history
    tx.change(todos.delete().where(todos.c.done_at < stale))
    tx.change(journal.delete().where(journal.c.compacted_at < stale))
    tx.change(receipts.delete().where(receipts.c.created_at < stale))
    read_long_ago = sa.exists().where(runs.c.id == notes.c.run_id, runs.c.ended_at < stale)
    tx.change(notes.delete().where(notes.c.thread_id.is_(None), read_long_ago))

    unfinished = sa.select(threads.c.id).where(threads.c.state != "closed")
    finished = feed.c.thread_id.is_(None) | feed.c.thread_id.not_in(unfinished)
    tx.change(feed.delete().where(feed.c.at < ancient, finished))
    tx.change(asks.delete().where(asks.c.closed_at < ancient))
    logged = proposals.update().where(proposals.c.check_log.is_not(None), proposals.c.decided_at < ancient)
    tx.change(logged.where(proposals.c.thread_id.not_in(unfinished)).values(check_log=None))
