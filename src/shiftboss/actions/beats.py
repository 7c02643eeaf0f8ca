"""Start an agent now, and let it choose its own next beat."""

from collections.abc import Sequence

from pydantic import Field

from shiftboss.actions.agents import OneAgent
from shiftboss.actions.registry import AGENT, OPERATOR, Caller, action
from shiftboss.config.triggers import QUEUE
from shiftboss.fleet.admission import verdicts
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.inbox import unread
from shiftboss.fleet.routines import beats
from shiftboss.fleet.routines.catalog import Duty, duties
from shiftboss.fleet.routines.records import state_of
from shiftboss.fleet.routines.roster import agent_named
from shiftboss.fleet.routines.scheduler import run_now
from shiftboss.fleet.threads import wake
from shiftboss.model.clock import MINUTE
from shiftboss.model.errors import InvalidInput, Unavailable
from shiftboss.model.signals import Hold
from shiftboss.model.text import first_line
from shiftboss.model.values import Instant, Text, ThreadId, Value
from shiftboss.store.database import Row
from shiftboss.store.tables import routines as tables
from shiftboss.store.tables.work import threads, wakes


class Started(Value):
    agent: str
    thread: ThreadId
    title: str
    # Further beats of a routine that fans out.
    others: list[ThreadId]
    hold: Hold | None


class NextBeat(Value):
    minutes: float = Field(allow_inf_nan=False)
    reason: Text


class Chosen(Value):
    at: Instant
    # After the operator's bounds.
    minutes: float


@action("agents.beat", callers=[OPERATOR], writes=True)
def beat(fleet: Fleet, caller: Caller, params: OneAgent) -> Started:
    """Run an agent now, whatever its cadence. Rails and pauses still hold."""
    agent = agent_named(fleet, params.agent)
    own = [duty for duty in duties(fleet, wait=True) if duty.agent.name == agent.name]
    inline = [duty for duty in own if duty.routine.name == agent.name]
    choices = inline or [duty for duty in own if QUEUE not in duty.routine.on] or own[:1]
    if choices[1:]:
        names = ", ".join(duty.routine.name for duty in choices)
        raise InvalidInput(f"{agent.name} has the routines {names}. Choose: shiftboss routine run NAME")
    with fleet.store.read() as tx:
        has_notes = tx.first(unread(agent.name).limit(1)) is not None
    if choices and not (has_notes and QUEUE in choices[0].routine.on):
        return start(fleet, choices[0], "beat")
    with fleet.store.write() as tx:
        thread = beats.open_beat(tx, agent, "note" if has_notes else "beat", attended=True)
    return _started(fleet, agent.name, [thread])


def start(fleet: Fleet, duty: Duty, cause: str) -> Started:
    agent, routine = duty
    if routine.problem:
        raise InvalidInput(f"Correct {routine.problem}")
    if QUEUE not in routine.on:
        return _started(fleet, agent.name, run_now(fleet, duty, cause))
    tickets = (
        threads.select().join(wakes).where(threads.c.kind == "ticket", threads.c.project == agent.project)
    )
    own = tickets.where(threads.c.agent.is_(None) | (threads.c.agent == agent.name))
    with fleet.store.write() as tx:
        if not (ticket := tx.first(own.order_by(wakes.c.rank, wakes.c.id).limit(1))):
            raise Unavailable(f"No ticket of {agent.project} is waiting. Queue one with: shiftboss do TEXT")
        wake(tx, ticket.id, cause, attended=True)
    return _started(fleet, agent.name, [ticket])


def hold_of(fleet: Fleet, thread_id: int) -> Hold | None:
    with fleet.store.read() as tx:
        if not tx.find(wakes, thread_id=thread_id):
            return None
        verdict = next((verdict for waiting, verdict in verdicts(fleet, tx) if waiting.id == thread_id), None)
    return verdict if isinstance(verdict, Hold) else None


def _started(fleet: Fleet, agent: str, opened: Sequence[Row]) -> Started:
    first, *others = opened
    hold = hold_of(fleet, first.id)
    return Started(agent=agent, thread=first.id, title=first.title, others=[t.id for t in others], hold=hold)


def _paced_duty(fleet: Fleet, caller: Caller) -> Duty | None:
    """The routine with a clock that this run is a beat of, or else the agent's own."""
    with fleet.store.read() as tx:
        thread = tx.find(threads, id=caller.thread_id)
    if not thread or thread.kind not in (beats.KIND, "conversation"):
        return None
    key = caller.agent, thread.data.get("routine", caller.agent)
    paced = (
        duty for duty in duties(fleet) if duty.is_scheduled and (duty.routine.cron or duty.routine.every)
    )
    return next((duty for duty in paced if duty.key == key), None)


def _has_no_cadence(fleet: Fleet, caller: Caller) -> str | None:
    """Otherwise an agent could keep itself running that the operator never scheduled."""
    return None if _paced_duty(fleet, caller) else "Only a routine with `cron` or `every` has a next beat."


@action("agents.set_next_beat", callers=[AGENT], writes=True, unless=_has_no_cadence)
def set_next_beat(fleet: Fleet, caller: Caller, params: NextBeat) -> Chosen:
    """Run this routine next in so many minutes, in place of its schedule, once."""
    if not (duty := _paced_duty(fleet, caller)):
        raise Unavailable("This routine has no schedule any more.")
    delay = min(max(params.minutes * MINUTE, duty.agent.min_beat), duty.agent.max_beat)
    reason = first_line(params.reason, 200)
    with fleet.store.write() as tx:
        tx.update(
            tables.duties, state_of(tx, *duty.key).id, next_beat=tx.now + delay, next_beat_reason=reason
        )
        headline = f"{duty.label} runs next in {delay / MINUTE:.0f} minutes: {reason}"
        tx.record("beat.chosen", headline, agent=caller.agent, project=caller.project, run_id=caller.run_id)
    return Chosen(at=tx.now + delay, minutes=delay / MINUTE)
