"""The ping plan for the accounts of fleet.toml, laid over real time."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from shiftboss.accounts.capacity import missing_clis
from shiftboss.accounts.gauges import Gauge, all_gauges, has_five_hour_windows
from shiftboss.accounts.planner import plan_week
from shiftboss.config.fleet import Config
from shiftboss.config.hours import instant, parse_hours, weeks
from shiftboss.config.quota import Schedule
from shiftboss.fleet.core import Fleet
from shiftboss.model.clock import HOUR, MINUTE
from shiftboss.model.usage import FIVE_HOURS
from shiftboss.store.database import Tx


class Anchor(NamedTuple):
    at: float
    # No planned window leads up to it.
    begins_day: bool


def pingable(fleet: Fleet, gauges: dict[str, Gauge]) -> list[str]:
    missing = missing_clis(fleet)
    return [
        name
        for name, account in fleet.config.accounts.items()
        if account.pings
        and not (account.implied and name in missing)
        and has_five_hour_windows(account, gauges[name])
    ]


def weekly_plan(schedule: Schedule, accounts: Sequence[str]) -> dict[str, tuple[int, ...]]:
    lanes, min_slice = schedule.lanes or len(accounts), round(schedule.min_slice / MINUTE)
    return dict(
        zip(accounts, plan_week(parse_hours(schedule.hours), len(accounts), lanes, min_slice), strict=True)
    )


def plan_in_force(fleet: Fleet, gauges: dict[str, Gauge]) -> dict[str, tuple[int, ...]]:
    schedule = fleet.config.schedule
    return weekly_plan(schedule, pingable(fleet, gauges)) if schedule.pings else {}


def planned_pings(fleet: Fleet, tx: Tx, end: float) -> list[float]:
    config = fleet.config
    plan = plan_in_force(fleet, all_gauges(config, tx)) if config.schedule.pings else {}
    return [anchor.at for minutes in plan.values() for anchor in anchors(config, minutes, tx.now, end)]


def anchors(config: Config, minutes: Sequence[int], start: float, end: float) -> list[Anchor]:
    if not minutes:
        return []
    # The hour allows for a change of the clocks between two pings.
    lead = FIVE_HOURS + HOUR
    times = sorted({instant(monday, m) for monday in weeks(config.zone, start - lead, end) for m in minutes})
    return [
        Anchor(at, index == 0 or at - times[index - 1] > lead)
        for index, at in enumerate(times)
        if start <= at < end
    ]


def day_and_time(config: Config, at: float) -> str:
    return datetime.fromtimestamp(at, config.zone).strftime("%a %H:%M")
