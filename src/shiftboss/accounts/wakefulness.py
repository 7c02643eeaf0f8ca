"""Hold the machine awake for work, and tell the wake helper when the next work is due."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import sqlalchemy as sa

from shiftboss.accounts.holds import ENDS_IN_WORK, Held
from shiftboss.accounts.ping_signals import next_pings
from shiftboss.accounts.timetable import planned_pings
from shiftboss.fleet.admission import verdicts
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import FLEET
from shiftboss.fleet.routines.cadence import next_cron
from shiftboss.fleet.routines.catalog import duties
from shiftboss.host.power import Inhibitor
from shiftboss.host.wake_service import WakeService, request_file
from shiftboss.model.clock import HOUR, MINUTE
from shiftboss.model.files import write_atomically
from shiftboss.model.findings import Finding
from shiftboss.model.signals import Hold
from shiftboss.store.database import Tx
from shiftboss.store.tables.conditions import obstacles
from shiftboss.store.tables.work import runs

SHORTLY = 3 * MINUTE
# Between a run and its check, or the next run.
_LINGER = 2 * MINUTE
_LOOK_EVERY = MINUTE
_HORIZON = 48 * HOUR
_MOST_WAKES = 12


@dataclass
class Wakefulness:
    inhibitor: Inhibitor = field(default_factory=Inhibitor)
    busy_until: float = 0
    coming: list[float] = field(default_factory=list)
    looked_at: float = -math.inf
    looked_with: object = None
    request: str | None = None


def keep_awake(fleet: Fleet) -> float | None:
    state, schedule = fleet.memory(Wakefulness), fleet.config.schedule
    with fleet.store.read() as tx:
        now, live = tx.now, tx.first(sa.select(runs.c.id).where(runs.c.status == "running").limit(1))
        # Seldom, but at once when the last run ends or pacing holds one: the lid may close a moment later.
        seen = (fleet.config, bool(live), [hold.until for hold in fleet.memory(Held).told.values()])
        if abs(now - state.looked_at) >= _LOOK_EVERY or seen != state.looked_with:
            state.coming, state.looked_at, state.looked_with = coming_work(fleet, tx), now, seen
    checking = any(task.startswith(("checking ", "performing ")) for task in fleet.tasks.running())
    if live or checking or any(at - SHORTLY <= now <= at + MINUTE for at in state.coming):
        # Whole minutes, so that the helper's file is not written at every pass.
        state.busy_until = math.ceil((now + _LINGER) / MINUTE) * MINUTE
    state.inhibitor.want(schedule.keep_awake and now < state.busy_until)
    _ask_helper(fleet, state, now)
    due = (state.busy_until, *(at - SHORTLY for at in state.coming))
    return min((instant for instant in due if instant > now), default=None)


def coming_work(fleet: Fleet, tx: Tx) -> list[float]:
    """When runs are due to start, soonest first."""
    if tx.find(obstacles, subject=FLEET, kind="paused"):
        return []
    holds = (verdict for _, verdict in verdicts(fleet, tx) if isinstance(verdict, Hold))
    times = {hold.until for hold in holds if hold.until and hold.kind in ENDS_IN_WORK}
    times |= {*next_pings(fleet, tx).values(), *planned_pings(fleet, tx, tx.now + _HORIZON)}
    times |= set(_cron_times(fleet, tx.now))
    return sorted(at for at in times if at <= tx.now + _HORIZON)


def _cron_times(fleet: Fleet, now: float) -> Iterator[float]:
    """A routine that only runs `every` so often is not worth waking for: it catches up afterwards."""
    for agent, routine in duties(fleet):
        if routine.cron and routine.name not in agent.disabled:
            yield next_cron(routine.cron, fleet.config.zone, now)


def examine_wake_helper(fleet: Fleet) -> Iterator[Finding]:
    if fleet.config.schedule.wake:
        service = WakeService(fleet.home)
        state = "installed" if service.current else "out of date" if service.installed else "not installed"
        yield Finding.of("wake helper", state, None if service.current else "Run: shiftboss wake install")


def _ask_helper(fleet: Fleet, state: Wakefulness, now: float) -> None:
    wakes = [round(at) for at in state.coming if at > now][:_MOST_WAKES]
    request = (
        json.dumps({"wakes": wakes, "busy_until": state.busy_until}) if fleet.config.schedule.wake else ""
    )
    if request == state.request:
        return
    if request:
        write_atomically(request_file(fleet.home), request)
    else:
        request_file(fleet.home).unlink(missing_ok=True)
    state.request = request
