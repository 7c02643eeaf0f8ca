"""Close threads that have ended: their kind tidies up, and their checkout goes."""

import sqlalchemy as sa

from shiftboss.fleet.core import Fleet
from shiftboss.fleet.threads import live_run
from shiftboss.model.files import remove_tree
from shiftboss.store.tables.work import runs, threads


def close_ended_threads(fleet: Fleet) -> None:
    with fleet.store.read() as tx:
        ended = tx.all(sa.select(threads.c.id).where(threads.c.state == "done").limit(8))
        idle = [thread.id for thread in ended if not live_run(tx, thread.id)]
    for thread_id in idle:
        fleet.tasks.spawn(f"closing t{thread_id}", _close, fleet, thread_id)


def _close(fleet: Fleet, thread_id: int) -> None:
    launched = runs.select().where(runs.c.thread_id == thread_id, runs.c.launched_at.is_not(None))
    with fleet.store.read() as tx:
        thread = tx.find(threads, id=thread_id, state="done")
        last_run = tx.first(launched.order_by(runs.c.id.desc()).limit(1))
    if not thread:
        return
    fleet.kinds[thread.kind].tidy(fleet, thread)
    checkout = fleet.home.checkout(thread.uid)
    # Only when its contents are in a ref, which every run's end sees to unless the export failed.
    if not last_run or last_run.head:
        checkout.with_suffix(".ready").unlink(missing_ok=True)
        remove_tree(checkout)
    with fleet.store.write() as tx:
        still_done = threads.update().where(threads.c.id == thread_id, threads.c.state == "done")
        tx.change(still_done.values(state="closed", updated_at=tx.now))
