"""Look at one thread, and move one that is stuck."""

from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, action
from shiftboss.fleet.admission import verdicts
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.threads import finish, live_run, send_back, thread_by_id
from shiftboss.model.errors import InvalidInput
from shiftboss.model.signals import Hold
from shiftboss.model.values import GateId, RunId, Text, ThreadId, Value
from shiftboss.store.database import Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import runs, wakes
from shiftboss.team.subagents import is_parked


class OneThread(Value):
    thread: ThreadId


class Retry(OneThread):
    text: Text | None = None


class ThreadView(Value):
    id: ThreadId
    kind: str
    title: str
    project: str | None
    agent: str | None
    state: str
    reason: str | None
    detail: str | None
    head: str | None
    runs: list[RunId] = []
    gate: GateId | None = None
    gate_state: str | None = None
    hold: Hold | None = None


@action("threads.show", callers=[OPERATOR, OUTSIDE], writes=False)
def show(fleet: Fleet, caller: Caller, params: OneThread) -> ThreadView:
    """One thread: its state, its runs, its latest gate and what holds it."""
    with fleet.store.read() as tx:
        return _view(fleet, tx, params.thread)


@action("threads.retry", callers=[OPERATOR], writes=True)
def retry(fleet: Fleet, caller: Caller, params: Retry) -> ThreadView:
    """Run a stuck or waiting thread again with fresh attempts, and optionally a note."""
    with fleet.store.write() as tx:
        thread = thread_by_id(tx, params.thread)
        if thread.state != "stuck" and not tx.find(wakes, thread_id=thread.id):
            raise InvalidInput(f"t{thread.id} is not stuck, so there is nothing to retry.")
        send_back(tx, thread.id, "retry", caller.name, params.text or "")
        tx.record("thread.retried", f"Retrying: {thread.title}", thread)
        return _view(fleet, tx, thread.id)


@action("threads.dismiss", callers=[OPERATOR], writes=True)
def dismiss(fleet: Fleet, caller: Caller, params: OneThread) -> ThreadView:
    """Give up on a stuck or waiting thread. Its commits stay in the mirror."""
    with fleet.store.write() as tx:
        thread = thread_by_id(tx, params.thread)
        if run := live_run(tx, thread.id):
            raise InvalidInput(f"t{thread.id} is running. Stop it first: shiftboss stop r{run.id}")
        if thread.state == "stuck" or tx.find(wakes, thread_id=thread.id) or is_parked(tx, thread):
            finish(tx, thread, "dismissed")
            tx.record("thread.dismissed", f"Dismissed: {thread.title}", thread)
        elif thread.state == "active":
            raise InvalidInput(f"t{thread.id} is at its gate. Reject that instead.")
        return _view(fleet, tx, thread.id)


def _view(fleet: Fleet, tx: Tx, thread_id: int) -> ThreadView:
    view = ThreadView.model_validate(thread_by_id(tx, thread_id))
    view.runs = [
        run.id for run in tx.all(runs.select().where(runs.c.thread_id == thread_id).order_by(runs.c.id))
    ]
    if gate := tx.first(
        proposals.select().where(proposals.c.thread_id == thread_id).order_by(proposals.c.id.desc())
    ):
        view.gate, view.gate_state = gate.id, gate.state
    if tx.find(wakes, thread_id=thread_id):
        verdict = next(verdict for wake, verdict in verdicts(fleet, tx) if wake.id == thread_id)
        view.hold = verdict if isinstance(verdict, Hold) else None
    return view
