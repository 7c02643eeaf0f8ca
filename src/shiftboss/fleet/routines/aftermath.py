"""What a run's end means for its routine: backoff, the routines that follow it, and the breaker."""

import sqlalchemy as sa

from shiftboss.config.agent import Agent
from shiftboss.config.triggers import QUEUE, duration
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import clear, obstruct
from shiftboss.fleet.outcomes import MAX_ATTEMPTS
from shiftboss.fleet.prompts import quote
from shiftboss.fleet.routines import beats
from shiftboss.fleet.routines.cadence import failure_delay, next_cron
from shiftboss.fleet.routines.catalog import duties
from shiftboss.fleet.routines.records import announce, state_of
from shiftboss.fleet.routines.sources import Item
from shiftboss.fleet.threads import finish
from shiftboss.model.results import Result
from shiftboss.model.runs import Outcome
from shiftboss.model.text import first_line
from shiftboss.store.database import Row, Tx
from shiftboss.store.schema import unindexed
from shiftboss.store.tables import routines as tables
from shiftboss.store.tables.conditions import feed, obstacles
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import notes, threads

BREAKER = "breaker"
# Trying again at once would only spend the run's own limits a second time.
_FINAL = ("budget", "timeout", "crash")
_WORTH_RETRYING = ("transient", "tools", "interrupted", "context_full")
# Feed events by which a beat has something to show, besides a proposal.
_RESULTS = ("ticket.", "queue.", "plan.")
_EVENTS = ("sensor", "after")
# Causes whose pace the operator has set, and which cannot feed on themselves.
_PLANNED = ("cron", "every", "after")


def observe_run(fleet: Fleet, tx: Tx, run: Row, outcome: Outcome) -> None:
    thread, agent = tx.get(threads, run.thread_id), fleet.config.agents.get(run.agent)
    # One that waits for its sub-agents is not over.
    if not agent or thread.state != "active" or thread.data.get("awaiting"):
        return
    succeeded = outcome.status == "succeeded"
    if succeeded:
        _announce_end(fleet, tx, thread, run, outcome)
    if thread.kind != beats.KIND:
        return
    cause = run.failure or run.status
    if succeeded:
        state = state_of(tx, agent.name, thread.data["routine"])
        if state.failures:
            tx.update(tables.duties, state.id, failures=0, failure=None, backoff_until=None)
    elif cause in _FINAL or (cause in _WORTH_RETRYING and thread.attempts + 1 >= MAX_ATTEMPTS):
        _back_off(fleet, tx, agent, thread, run)
    else:
        return
    _count_for_breaker(tx, agent, thread, run, outcome)


def reset_released_breakers(fleet: Fleet) -> None:
    """`shiftboss resume` ends the wait. Nothing is left to repair, so the signal goes with it."""
    with fleet.store.read() as tx:
        released = tx.all(
            obstacles.select().where(obstacles.c.kind == BREAKER, obstacles.c.until.is_not(None))
        )
    if released:
        with fleet.store.write() as tx:
            for obstacle in released:
                clear(tx, obstacle.subject, BREAKER)


def _announce_end(fleet: Fleet, tx: Tx, thread: Row, run: Row, outcome: Outcome) -> None:
    current = duties(fleet)
    if thread.kind == beats.KIND and thread.data["item"] != beats.INBOX:
        ended = {thread.data["routine"]}
    elif thread.kind == "ticket":
        ended = {d.routine.name for d in current if d.agent.name == run.agent and QUEUE in d.routine.on}
    else:
        return
    result = Result.of(outcome.tally)
    if result.status in ("needs_answer", "gave_up"):
        return
    # A beat's followers may be in a project that has not been read yet. Tickets are too many to keep in case.
    followed = ended if thread.kind == beats.KIND else {name for d in current for name in d.routine.after}
    for name in ended & followed:
        said = quote(f"{run.agent} finished {name} (r{run.id}):", f"{result.summary}\n{result.report}")
        announce(tx, f"after:{name}", thread.project, said)


def _back_off(fleet: Fleet, tx: Tx, agent: Agent, thread: Row, run: Row) -> None:
    name, item = beats.work_of(thread)
    state, routine = state_of(tx, agent.name, name), beats.routine_of(fleet, thread)
    failures = state.failures + 1
    delay = failure_delay(routine, failures, tx.now, fleet.config.zone)
    # Counted from the firing, so that a single failure leaves the next beat where it was.
    until = max((state.fired_at or 0) + delay, tx.now + delay / 2)
    if failures == 1 and routine and routine.cron:
        # A beat that caught up after a sleep fired late, and the next one must not.
        until = min(until, next_cron(routine.cron, fleet.config.zone, tx.now))
    failure = f"r{run.id} ({run.failure or run.status}) {first_line(run.detail or '', 200)}".strip()
    tx.update(tables.duties, state.id, failures=failures, failure=failure, backoff_until=until, mark=None)
    finish(tx, thread, "failed")
    # What it was told will not come again by itself, so a later beat gets it.
    told = (notes.c.thread_id == thread.id) & notes.c.kind.in_(_EVENTS)
    read = notes.update().where(notes.c.run_id == run.id, notes.c.thread_id.is_(None))
    tx.change(read.values(run_id=None))
    if item == beats.INBOX or tx.first(sa.select(notes.c.id).where(told)):
        work = Item(item, thread.title, data=thread.data)
        later = beats.open_beat(tx, agent, "retry", not_before=until, routine=name, item=work)
        tx.change(notes.update().where(told).values(thread_id=later.id, run_id=None))


def _count_for_breaker(tx: Tx, agent: Agent, thread: Row, run: Row, outcome: Outcome) -> None:
    state = state_of(tx, agent.name, agent.name)
    # A source opens a beat only for new work, and the operator knows what they asked for.
    excused = run.attended or ("source" in thread.data and outcome.status == "succeeded")
    if excused or not agent.breaker or _has_something_to_show(tx, run, outcome):
        barren = []
    elif agent.read_only and run.reason in _PLANNED and outcome.status == "succeeded":
        # The report is what was asked for. It does not excuse the beats in between.
        return
    else:
        barren = [*(at for at in state.barren if at > tx.now - agent.breaker_window), tx.now]
    if agent.breaker and len(barren) >= agent.breaker:
        obstruct(
            tx,
            f"agent:{agent.name}",
            BREAKER,
            f"{agent.name} is paused: {len(barren)} beats within {duration(agent.breaker_window)} "
            f"had nothing to show. Go on with: shiftboss resume {agent.name}",
            detail="`shiftboss feed` shows what woke it. Slow that down, or narrow its `when` check or sensor. "
            'If all is as you want it, set breaker = "off".',
        )
        barren = []
    if barren != state.barren:
        tx.update(tables.duties, state.id, barren=barren)


def _has_something_to_show(tx: Tx, run: Row, outcome: Outcome) -> bool:
    if (outcome.changed and outcome.status == "succeeded") or tx.first(
        sa.select(proposals.c.id).filter_by(thread_id=run.thread_id, run_id=run.id)
    ):
        return True
    during = sa.select(feed.c.id).where(unindexed(feed.c.agent) == run.agent, feed.c.at >= run.started_at)
    return bool(tx.first(during.where(sa.or_(*map(feed.c.kind.startswith, _RESULTS))).limit(1)))
