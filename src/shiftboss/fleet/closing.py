"""Close threads that have ended: their kind tidies up, and their checkout goes."""

import sqlalchemy as sa

from shiftboss.fleet.checkouts import remove_checkout
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.takeover import is_taken_over
from shiftboss.git.command import GitError
from shiftboss.store.tables.work import runs, threads

_AT_ONCE = 8
_IS_RUNNING = sa.exists().where(runs.c.thread_id == threads.c.id, runs.c.status == "running")
_ENDED = (
    sa.select(*threads.c["id", "data"]).where(threads.c.state == "done", ~_IS_RUNNING).order_by(threads.c.id)
)


def close_ended_threads(fleet: Fleet) -> None:
    with fleet.store.read() as tx:
        ended = tx.all(_ENDED)
    # One that keeps failing must not stand in the way of the others.
    failing, keys = fleet.tasks.faults(), {f"closing t{t.id}": t.id for t in ended if not is_taken_over(t)}
    for key in [
        *(key for key in keys if key in failing),
        *[key for key in keys if key not in failing][:_AT_ONCE],
    ]:
        fleet.tasks.spawn(key, _close, fleet, keys[key])


def _close(fleet: Fleet, thread_id: int) -> None:
    with fleet.store.read() as tx:
        thread = tx.find(threads, id=thread_id, state="done")
    if not thread:
        return
    fleet.kinds[thread.kind].tidy(fleet, thread)
    kept = None
    try:
        remove_checkout(fleet, thread)
    except GitError as error:
        kept = str(error)
    with fleet.store.write() as tx:
        still_done = threads.update().where(threads.c.id == thread_id, threads.c.state == "done")
        if tx.change(still_done.values(state="closed", updated_at=tx.now)) and kept:
            tx.record("checkout.kept", f"Kept the checkout of {thread.title}", thread, reason=kept)
