"""When unattended work may draw on a plan, and when it must stop. Pure."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from shiftboss.accounts.appetite import Appetite
from shiftboss.accounts.gauges import CLOCK_SKEW, Level
from shiftboss.model.clock import DAY, HOUR, MINUTE
from shiftboss.model.signals import Hold
from shiftboss.model.text import count
from shiftboss.model.usage import FIVE_HOURS, title_of

HEAD_START = DAY / 2
# The provider's clock is not ours.
RESET_MARGIN = 30
# A run is stopped this many percent short of the reserve: readings are rounded, and a request may be in flight.
_BRAKING_DISTANCE = 2
_HORIZON = 40 * DAY


@dataclass(frozen=True)
class Facts:
    account: str
    # Those that the run's model draws on.
    levels: Sequence[Level]
    appetite: Appetite
    # Runs whose use the levels do not show yet.
    in_flight: int
    # None when pacing is off.
    reserve: float | None
    working: Sequence[tuple[float, float]]
    # The planned ping that begins each working day.
    anchors: Sequence[float] = ()


def pace(facts: Facts, now: float) -> Hold | None:
    """Its `until` is the first time at which no rule holds any more, if nobody else uses the account."""
    if not (first := next(_holds(facts, now), None)):
        return None
    instant = now
    while instant < now + _HORIZON:
        if not (hold := next(_holds(facts, instant), None)):
            return first.model_copy(update={"until": instant})
        instant = max(hold.until or math.inf, instant + 1)
    return first.model_copy(update={"until": None})


def spent(account: str, levels: Sequence[Level], now: float) -> Hold | None:
    """A full window refuses a run, or has it paid for. That holds attended work too."""
    full = [level for level in levels if level.used_percent >= 100 and (level.resets_at or 0) > now]
    if not (last := max(full, key=lambda level: level.resets_at or 0, default=None)):
        return None
    reason = f"{account} has used up its {title_of(last.kind)}. Work goes on after the reset."
    return Hold(kind="plan_limit", reason=reason, until=(last.resets_at or 0) + RESET_MARGIN)


def must_stop(facts: Facts, now: float) -> str | None:
    """Why a live unattended run may not go on. `pace` then holds its thread for the same cause."""
    for level in (level.at(now) for level in facts.levels):
        if not level.resets_at:
            continue
        if level.length >= DAY:
            if _kept_until(facts, level.used_percent, level.resets_at) > now:
                return f"The rest of the {title_of(level.kind)} of {facts.account} is your reserve."
            continue
        kept = _reserve_in(facts, now, level.resets_at)
        if kept and level.used_percent >= 100 - kept - _BRAKING_DISTANCE:
            return f"The rest of this five-hour window of {facts.account} is your reserve."
        ending = level.kind == "five_hour" and now >= level.resets_at - CLOCK_SKEW
        if ending and _anchor_spoiled(facts, level.resets_at):
            return f"Going on would open a window of {facts.account} across its planned ping."
    return None


def _holds(facts: Facts, now: float) -> Iterator[Hold]:
    levels = [level.at(now) for level in facts.levels]
    if facts.reserve is not None:
        for level in levels:
            yield from (_week_holds if level.length >= DAY else _window_holds)(facts, level, now)
    open_until = next((level.resets_at for level in levels if level.kind == "five_hour"), None)
    opens_at = open_until or now
    if opens_at < now + facts.appetite.seconds and (anchor := _anchor_spoiled(facts, opens_at)):
        reason = f"A run now would open a window of {facts.account} across its planned ping"
        yield Hold(kind="planned_ping", reason=reason, until=anchor)


def _week_holds(facts: Facts, level: Level, now: float) -> Iterator[Hold]:
    end = level.resets_at or (level.read_at if level.used_percent else now) + level.length
    start, title = end - level.length, title_of(level.kind)
    per_run = facts.appetite.per_run * facts.appetite.week_per_window
    load = level.used_percent + facts.in_flight * per_run
    has_used = f"{facts.account} has used {level.used_percent:.0f}% of its {title}{_in_flight(facts)}"
    allowed = 100 * (now - start + HEAD_START) / level.length
    if load >= allowed:
        caught_up = start - HEAD_START + level.length * load / 100 + MINUTE
        reason = f"{has_used}, and the pace allows {allowed:.0f}% by now"
        yield Hold(kind="weekly_pace", reason=reason, until=min(caught_up, end + RESET_MARGIN))
    if load + per_run > 100:
        yield Hold(kind="weekly_pace", reason=f"{has_used}: too much for a run", until=end + RESET_MARGIN)
    elif (free_at := _kept_until(facts, load + per_run, end)) > now:
        reason = f"{has_used}, and the rest is kept for your working hours before the reset"
        yield Hold(kind="reserve", reason=reason, until=free_at)


def _kept_until(facts: Facts, used: float, end: float) -> float:
    """Until when the rest of a week is needed as the reserve of the working hours before its end.

    The pace alone reaches 100% half a day early, and would leave nothing for them.
    """
    if not (per_window := (facts.reserve or 0) * facts.appetite.week_per_window):
        return -math.inf
    affordable, covered_from = max(100 - used - _BRAKING_DISTANCE, 0) // per_window, end
    for first, last in reversed(facts.working):
        while first < covered_from:
            if affordable < 1:
                return min(last, covered_from)
            affordable, covered_from = affordable - 1, min(last, covered_from) - FIVE_HOURS
    return -math.inf


def _window_holds(facts: Facts, level: Level, now: float) -> Iterator[Hold]:
    end = level.resets_at or now + level.length
    kept, per_run = _reserve_in(facts, now, end), facts.appetite.per_run
    if level.used_percent + (facts.in_flight + 1) * per_run <= 100 - kept:
        return
    reason = (
        f"{facts.account} has used {level.used_percent:.0f}% of its {title_of(level.kind)}{_in_flight(facts)},"
        f" and a run takes about {per_run:.0f}%"
    )
    until = end + RESET_MARGIN if level.resets_at else now + HOUR
    if not kept:
        yield Hold(kind="window_full", reason=reason, until=until)
        return
    # Once the working hours in this window are over, its reserve would only expire unused.
    off_duty = max(last for first, last in facts.working if first < end and last > now)
    reason += f". {kept:.0f}% is kept for your working hours"
    yield Hold(kind="reserve", reason=reason, until=min(until, off_duty))


def _reserve_in(facts: Facts, start: float, end: float) -> float:
    overlaps = any(first < end and last > start for first, last in facts.working)
    return (facts.reserve or 0) if overlaps else 0


def _anchor_spoiled(facts: Facts, opens_at: float) -> float | None:
    return next((anchor for anchor in facts.anchors if anchor - FIVE_HOURS < opens_at < anchor), None)


def _in_flight(facts: Facts) -> str:
    return f" with {count(facts.in_flight, 'run')} still to count" if facts.in_flight else ""
