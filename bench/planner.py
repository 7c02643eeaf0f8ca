"""How long a week of pings for 8 accounts takes to plan, with nothing cached."""

import time
from itertools import product

from shiftboss.accounts.lane_plan import plan_lane
from shiftboss.accounts.planner import plan_week
from shiftboss.config.hours import parse_hours

WEEKS = (
    "mon-fri 9-12,13-17",
    "mon 9-17; tue 8-11,12-13,15-20; wed 7:15-7:45,9-18; thu 10-22; fri 6-9,14-14:30,19-23; sun 11-12,16-21",
    "daily 7-23",
    "daily 0-3,8-11,16-19",
    "daily 0-24",
)


def milliseconds(hours, lanes, min_slice):
    plan_week.cache_clear()
    plan_lane.cache_clear()
    start = time.process_time()
    plan_week(parse_hours(hours), 8, lanes, min_slice)
    return (time.process_time() - start) * 1000


def measure():
    for hours in WEEKS:
        slowest = max(
            milliseconds(hours, *shape) for shape in product(range(1, 9), (15, 45, 60, 120, 200, 300))
        )
        print(f"{slowest:5.1f} ms of CPU at most: {hours}")
