"""Whether a ping should fire, and what came of one that did. Pure."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from shiftboss.accounts.gauges import CLOCK_SKEW, Gauge
from shiftboss.accounts.lane_plan import GRID
from shiftboss.model.clock import DAY, MINUTE
from shiftboss.model.usage import FIVE_HOURS

STALE_AFTER = 15 * MINUTE
# After a reset, so that the ping cannot land in the old window.
_MARGIN = 2 * MINUTE
# The margin and the grid may take this much from a slice.
_TOLERANCE = _MARGIN + GRID * MINUTE


class Verdict(NamedTuple):
    state: str
    detail: str
    due_at: float | None = None


class Slot(NamedTuple):
    """A planned ping's place in the plan."""

    planned_at: float
    next_at: float = math.inf
    working: Sequence[tuple[float, float]] = ()
    min_slice: float = 0


def before_ping(gauge: Gauge, slot: Slot | None, due_at: float, now: float) -> Verdict | None:
    """None means fire. Without a slot, the operator asked for it."""
    open_until = gauge.open_until(now - _MARGIN if slot else now)
    opened_at = open_until - FIVE_HOURS if open_until else None
    if slot and opened_at and slot.planned_at - CLOCK_SKEW <= opened_at <= due_at + STALE_AFTER:
        return Verdict("replaced", "something else opened the window on time")
    if now > due_at + STALE_AFTER:
        return Verdict("stale", f"it was {(now - due_at) / MINUTE:.0f} minutes late")
    if any(w.length >= DAY and ":" not in w.kind and w.used_percent >= 100 for w in gauge.windows(now)):
        return Verdict("skipped", "the week is spent")
    return _deferral(slot, open_until) if open_until else None


def after_ping(gauge: Gauge, started_at: float, ended_at: float, now: float) -> bool | None:
    """Whether the open window began with the ping. None if no reading shows."""
    open_until = gauge.open_until(now)
    if not open_until or gauge.levels["five_hour"].read_at < started_at:
        return None
    opened_at, mark = open_until - FIVE_HOURS, started_at - started_at % (GRID * MINUTE)
    return None if opened_at > ended_at + CLOCK_SKEW else opened_at >= mark - CLOCK_SKEW


def _deferral(slot: Slot | None, open_until: float) -> Verdict:
    if not slot:
        return Verdict("deferred", "a window is already open")
    start = open_until + _MARGIN
    if start >= slot.next_at:
        return Verdict("skipped", "the open window lasts until the next ping")
    longest = max((min(b, start + FIVE_HOURS) - max(a, start) for a, b in slot.working), default=0)
    if start > slot.planned_at + _TOLERANCE and longest < slot.min_slice - _TOLERANCE:
        return Verdict("skipped", "too little working time is left after the open window")
    return Verdict("waiting", "a window is still open", start)
