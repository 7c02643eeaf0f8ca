"""Whether a routine is due, and if not, why and until when. Pure."""

import math
from datetime import datetime, time, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cronsim import CronSim

from shiftboss.config.triggers import duration
from shiftboss.fleet.routines.catalog import Duty
from shiftboss.fleet.routines.skill import Routine
from shiftboss.model.clock import DAY, HOUR, MINUTE, backoff
from shiftboss.model.signals import Hold
from shiftboss.model.text import count
from shiftboss.store.database import Row

ROTATION_GAP = 30 * MINUTE


class Facts(NamedTuple):
    now: float
    zone: ZoneInfo
    # The topic of the oldest event that it has not been handed.
    event: str | None = None
    # A beat of it is waiting or running, and whether that can take no more evidence.
    in_flight: bool = False
    full: bool = False
    source_changed: bool = False
    project_busy: bool = False
    # When a routine of its project's rotation last fired.
    rotated_at: float | None = None


class Due(NamedTuple):
    cause: str
    instant: float
    # Its instant has come while its last beat is still under way.
    skip: bool = False


@lru_cache(maxsize=4096)
def next_cron(expression: str, zone: ZoneInfo, after: float) -> float:
    """Inside a repeated hour cronsim goes back to the first occurrence, which must not count again."""
    instants = (each.timestamp() for each in CronSim(expression, datetime.fromtimestamp(after, zone)))
    return next(instant for instant in instants if instant > after)


def latest_cron(expression: str, zone: ZoneInfo, first: float, now: float) -> float:
    """The last instant up to now, given the first. It looks back from now, so a long sleep costs no more."""
    reach = MINUTE
    while (latest := first if now - reach < first else next_cron(expression, zone, now - reach)) > now:
        reach *= 2
    while (following := next_cron(expression, zone, latest)) <= now:
        latest = following
    return latest


def day_start(now: float, zone: ZoneInfo, *, days_later: int = 0) -> float:
    day = datetime.fromtimestamp(now, zone).date() + timedelta(days=days_later)
    return datetime.combine(day, time(), zone).timestamp()


def failure_delay(routine: Routine | None, failures: int, now: float, zone: ZoneInfo) -> float:
    """Its usual interval, doubled for each further failure in a row, up to a day."""
    interval = routine.every if routine and routine.every else HOUR
    if routine and routine.cron:
        first = next_cron(routine.cron, zone, now)
        second = next_cron(routine.cron, zone, first)
        interval = min(second - first, next_cron(routine.cron, zone, second) - second)
    return backoff(failures, first=interval, most=DAY)


def decide(duty: Duty, state: Row, facts: Facts) -> Due | Hold:
    due = _occasion(duty, state, facts)
    if isinstance(due, Hold):
        return due
    if due.cause == "cron" and facts.in_flight:
        return due._replace(skip=True)
    return _condition(duty, state, facts, due) or due


def _occasion(duty: Duty, state: Row, facts: Facts) -> Due | Hold:
    routine, now = duty.routine, facts.now
    if facts.event:
        return Due("sensor" if facts.event.startswith("on:") else "after", now)
    scheduled = next_cron(routine.cron, facts.zone, state.cron_through) if routine.cron else None
    if (state.backoff_until or 0) > max(now, state.next_beat or scheduled or 0):
        reason = f"Backing off after {count(state.failures, 'failed beat')}: {state.failure}"
        return Hold(kind="backoff", reason=reason, until=state.backoff_until)
    if state.next_beat and state.next_beat > now:
        reason = f"{duty.agent.name} chose its next beat: {state.next_beat_reason}"
        return Hold(kind="not_due", reason=reason, until=state.next_beat)
    if state.next_beat:
        return Due("requested", state.next_beat)
    if routine.cron and scheduled and scheduled <= now:
        return Due("cron", latest_cron(routine.cron, facts.zone, scheduled, now))
    if scheduled:
        return Hold(kind="not_due", reason=f"Not due: it runs {routine.cadence}", until=scheduled)
    if duty.topics:
        return Hold(kind="not_due", reason=f"Nothing new: it runs {routine.cadence}")
    return Due(source.name if (source := duty.source) else "when" if routine.when else "every", now)


def _condition(duty: Duty, state: Row, facts: Facts, due: Due) -> Hold | None:
    routine, now = duty.routine, facts.now
    if facts.full or (facts.in_flight and not facts.event):
        return Hold(kind="capacity", reason="Its last beat is still under way")
    if routine.every and state.fired_at and due.cause != "requested" and state.fired_at + routine.every > now:
        reason = f"Not due: it runs at most every {duration(routine.every)}"
        return Hold(kind="not_due", reason=reason, until=state.fired_at + routine.every)
    if routine.rotation is not None:
        if facts.project_busy:
            return Hold(kind="not_idle", reason=f"It waits until {duty.agent.project} has no other work")
        if facts.rotated_at and facts.rotated_at + ROTATION_GAP > now:
            reason = f"Idle routines take turns, {duration(ROTATION_GAP)} apart"
            return Hold(kind="not_due", reason=reason, until=facts.rotated_at + ROTATION_GAP)
    if (routine.when or duty.source) and state.looked_at:
        polled = not (routine.cron or facts.event or facts.source_changed or due.cause == "requested")
        again = state.looked_at + min(routine.poll, routine.every or math.inf)
        if (polled or state.failed_looks) and state.looked_at <= now < again:
            kind = "condition_failing" if state.failed_looks else "nothing_to_do"
            return Hold(kind=kind, reason=state.finding or "Its condition was just looked at", until=again)
    return None
