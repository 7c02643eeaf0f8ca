"""Close a run, and decide what its thread does next. Failures are treated alike for every kind of thread."""

import sqlalchemy as sa

from shiftboss.fleet.core import Fleet
from shiftboss.fleet.environments.diagnosis import likely_cause
from shiftboss.fleet.obstacles import FLEET, clear, obstruct
from shiftboss.fleet.threads import leave_to_operator, update_thread, wake
from shiftboss.model.clock import HOUR, MINUTE, backoff
from shiftboss.model.results import Result
from shiftboss.model.runs import Outcome
from shiftboss.model.text import first_line
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import notes, runs, threads, wakes

MAX_ATTEMPTS = 3
# Not the thread's fault. An obstacle holds the work, and no attempt is spent.
_WAITS = frozenset(
    {"plan_limit", "logged_out", "billing", "offline", "sandbox", "setup", "environment", "halted"}
)
_NEEDS_NEW_SESSION = frozenset({"session_lost", "context_full"})


def close_run(fleet: Fleet, tx: Tx, run_id: int, outcome: Outcome) -> None:
    if outcome.status == "stopped" and (halted := tx.find(runs, id=run_id, failure="halted")):
        # The fleet stopped it, not the operator, and a hold says until when.
        outcome = outcome.model_copy(
            update={"status": "limited", "failure": "halted", "detail": halted.detail}
        )
    if not _store_outcome(tx, run_id, outcome):
        return
    run = tx.get(runs, run_id)
    _keep_session(tx, run, outcome)
    thread = tx.get(threads, run.thread_id)
    headline = f"{outcome.status.title()}: {thread.title}"
    tx.record(
        f"run.{outcome.status}", headline, thread, run_id=run.id, failure=run.failure, costUsd=run.cost_usd
    )
    _judge_surroundings(tx, run, outcome)
    parked = [observe(fleet, tx, run, outcome) for observe in fleet.parts.run_observers]
    if any(parked) or tx.get(threads, thread.id).state != "active":
        return
    if outcome.status == "succeeded":
        update_thread(tx, thread.id, attempts=0)
        fleet.kinds[thread.kind].conclude(fleet, tx, thread, run, outcome)
    elif outcome.status == "stopped":
        tx.change(wakes.delete().where(wakes.c.thread_id == thread.id))
        leave_to_operator(tx, thread, "stopped", f"You stopped r{run.id}. Its files are kept.")
    elif outcome.failure in _WAITS or (outcome.failure == "session_lost" and run.reason != "session_lost"):
        # Behind the others, in case it is only this thread's base that cannot be set up.
        wake(tx, thread.id, run.failure, attended=run.attended, rank=0 if run.launched_at else 1_000_000)
    else:
        _spend_attempt(tx, thread, run)


def _store_outcome(tx: Tx, run_id: int, outcome: Outcome) -> bool:
    result = Result.of(outcome.tally) if outcome.tally.heard else None
    closing = runs.update().where(runs.c.id == run_id, runs.c.status == "running")
    values = outcome.spend.model_dump(by_alias=False) | {
        "status": outcome.status,
        "failure": outcome.failure,
        "detail": outcome.detail or None,
        "model": outcome.tally.model,
        "summary": result and result.summary,
        "report": result and result.report,
        "head": outcome.head,
        "tally": None,
        "ended_at": tx.now,
    }
    if outcome.tally.offset:
        values["launched_at"] = sa.func.coalesce(runs.c.launched_at, runs.c.started_at)
    return tx.change(closing.values(values)) > 0


def _keep_session(tx: Tx, run: Row, outcome: Outcome) -> None:
    thread, tally = tx.get(threads, run.thread_id), outcome.tally
    if not tally.heard:
        tx.change(notes.update().where(notes.c.run_id == run.id).values(run_id=None))
    changes = {"head": outcome.head or thread.head, "briefed": thread.briefed or tally.heard}
    if outcome.failure in _NEEDS_NEW_SESSION:
        changes |= {"session": None, "session_totals": None, "briefed": False}
    elif outcome.failure in ("logged_out", "billing") and not changes["briefed"]:
        # Nothing ties it to this account yet, so another may take it.
        changes |= {"account": None}
    else:
        totals = tally.session_totals.model_dump() if tally.session_totals else thread.session_totals
        changes |= {"session": tally.session or thread.session, "session_totals": totals}
    update_thread(tx, thread.id, **changes)


def _judge_surroundings(tx: Tx, run: Row, outcome: Outcome) -> None:
    place = f"project:{run.project}" if run.project else f"agent:{run.agent}"
    retry = (10 * MINUTE, 6 * HOUR)
    if outcome.failure == "sandbox":
        obstruct(tx, FLEET, "sandbox", outcome.detail, detail="No sandbox can start, so nothing runs.")
    elif outcome.failure == "setup":
        cause = f"it failed in r{run.id} with: {likely_cause(outcome.detail)}"
        headline = f"Repair `setup` of {run.project} in fleet.toml, or what it needs: {cause}"
        obstruct(tx, place, "setup", headline, detail=outcome.detail, retry=retry)
    elif outcome.failure == "environment":
        headline = f"r{run.id} could not start: {first_line(outcome.detail, 200)}"
        obstruct(tx, place, "environment", headline, detail=outcome.detail, retry=(MINUTE, HOUR))
    elif run.launched_at:
        clear(tx, place, "setup", "environment", only_lapsed=True)


def _spend_attempt(tx: Tx, thread: Row, run: Row) -> None:
    attempts = thread.attempts + 1
    update_thread(tx, thread.id, attempts=attempts)
    cause = run.failure or run.status
    if attempts >= MAX_ATTEMPTS or cause == "export":
        leave_to_operator(tx, thread, "failing", f"r{run.id} ({cause}): {run.detail}")
        return
    pause = 0 if cause in ("interrupted", *_NEEDS_NEW_SESSION) else backoff(attempts, first=30, most=HOUR)
    wake(tx, thread.id, cause, not_before=pause and tx.now + pause, attended=run.attended)
