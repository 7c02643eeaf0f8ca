"""Start waiting work now."""

from shiftboss.actions.registry import OPERATOR, Caller, action
from shiftboss.actions.threads import OneThread, ThreadView, show
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.threads import thread_by_id, wake
from shiftboss.model.errors import InvalidInput
from shiftboss.store.tables.work import wakes


@action("threads.hurry", callers=[OPERATOR], writes=True)
def hurry(fleet: Fleet, caller: Caller, params: OneThread) -> ThreadView:
    """Put a waiting thread ahead of the queue and of pacing. Rails, pauses and dependencies still hold."""
    with fleet.store.write() as tx:
        thread = thread_by_id(tx, params.thread)
        if not (waiting := tx.find(wakes, thread_id=thread.id)):
            raise InvalidInput(f"t{thread.id} is not waiting to run.")
        wake(tx, thread.id, waiting.reason, not_after=waiting.not_after, attended=True)
    return show(fleet, caller, params)
