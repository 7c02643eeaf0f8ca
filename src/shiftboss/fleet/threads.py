"""Threads and their wakes and notes, as changes to rows."""

from typing import Any

from shiftboss.model.errors import UnknownTarget
from shiftboss.model.values import new_uid
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import asks, notes, runs, threads, wakes

IS_OPEN = threads.c.state.in_(("active", "stuck", "done"))


def open_thread(tx: Tx, kind: str, key: str, title: str, **columns: Any) -> Row:
    """The open thread with this key, made if there is none."""
    return tx.first(threads.select().where(threads.c.key == key, threads.c.state != "closed")) or tx.insert(
        threads,
        uid=new_uid(),
        kind=kind,
        key=key,
        title=title,
        created_at=tx.now,
        updated_at=tx.now,
        **columns,
    )


def thread_by_id(tx: Tx, thread_id: int) -> Row:
    if thread := tx.find(threads, id=thread_id):
        return thread
    raise UnknownTarget(f"There is no thread t{thread_id}.")


def update_thread(tx: Tx, thread_id: int, **columns: Any) -> None:
    tx.update(threads, thread_id, updated_at=tx.now, **columns)


def remember(tx: Tx, thread_id: int, **data: Any) -> None:
    """Add to the data that belongs to the thread's kind."""
    update_thread(tx, thread_id, data=tx.get(threads, thread_id).data | data)


def wake(
    tx: Tx,
    thread_id: int,
    reason: str,
    *,
    not_before: float | None = None,
    not_after: float | None = None,
    attended: bool = False,
    rank: int = 0,
) -> None:
    """Store a reason to run the thread. Two merge into the earlier start and the later end."""
    # Not the present instant, which a clock that is set back would put in the future.
    start = not_before or 0
    if not (stored := tx.find(wakes, thread_id=thread_id)):
        timing = {"not_before": start, "not_after": not_after, "created_at": tx.now}
        tx.insert(wakes, thread_id=thread_id, reason=reason, attended=attended, rank=rank, **timing)
        return
    tx.update(
        wakes,
        stored.id,
        reason=reason if start < stored.not_before else stored.reason,
        not_before=min(start, stored.not_before),
        not_after=not_after and stored.not_after and max(not_after, stored.not_after),
        attended=attended or stored.attended,
    )


def send_back(tx: Tx, thread_id: int, kind: str, sender: str, text: str, *, attended: bool = False) -> None:
    """Hand the thread a note, and run it with fresh attempts."""
    if text:
        tx.insert(notes, thread_id=thread_id, kind=kind, sender=sender, text=text, created_at=tx.now)
    update_thread(tx, thread_id, state="active", reason=None, detail=None, attempts=0)
    _drop_questions(tx, thread_id)
    wake(tx, thread_id, kind, attended=attended)


def leave_to_operator(tx: Tx, thread: Row, reason: str, detail: str) -> None:
    update_thread(tx, thread.id, state="stuck", reason=reason, detail=detail)
    tx.record("thread.stuck", f"{thread.title}: {reason.replace('_', ' ')}", thread, reason=reason)


def finish(tx: Tx, thread: Row, reason: str) -> None:
    """End the thread. It closes once its kind has tidied up."""
    update_thread(tx, thread.id, state="done", reason=reason)
    tx.change(wakes.delete().where(wakes.c.thread_id == thread.id))
    _drop_questions(tx, thread.id)


def live_run(tx: Tx, thread_id: int) -> Row | None:
    return tx.find(runs, thread_id=thread_id, status="running")


def _drop_questions(tx: Tx, thread_id: int) -> None:
    unanswered = asks.update().where(asks.c.thread_id == thread_id, asks.c.state == "open")
    tx.change(unanswered.values(state="dismissed", closed_at=tx.now))
