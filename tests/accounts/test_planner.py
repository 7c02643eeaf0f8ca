import json
import os
from functools import cache
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftboss.accounts import lane_plan
from shiftboss.accounts.gauges import Gauge
from shiftboss.accounts.ping_rules import Slot, before_ping
from shiftboss.accounts.pings import GRACE
from shiftboss.accounts.planner import plan_week
from shiftboss.config.hours import WEEK_MINUTES, merge, parse_hours
from shiftboss.model.runs import Window

PRIOR = json.loads(Path(__file__).with_name("prior_plans.json").read_text())
EXAMPLES = int(os.environ.get("SHIFTBOSS_PLANNER_EXAMPLES", "60"))


def slice_end(blocks, start, after, length, window):
    """Where the first slice in a window ends, if it has room for one."""
    ends = (
        max(a, start, after) + length
        for a, b in blocks
        if max(a, start, after) + length <= min(b, start + window)
    )
    return next(ends, None)


def budgets(blocks, starts, length, window=300):
    cursor, count = -(10**6), 0
    for start in sorted(starts):
        if (end := slice_end(blocks, start, cursor, length, window)) is not None:
            cursor, count = end, count + 1
    return count


def uncovered(blocks, starts, window=300):
    covered = {minute for start in starts for minute in range(start, start + window)}
    return {minute for a, b in blocks for minute in range(a, b)} - covered


def optimum(blocks, accounts, length, window, grid):
    """Try every number of pings at every mark of the grid: the most budgets, and the fewest pings for them."""

    @cache
    def best(now, ends, cursor):
        if now >= blocks[-1][1]:
            return 0, 0
        options, slices = [], 0
        for pings in range(accounts - len(ends) + 1):
            if pings and (end := slice_end(blocks, now, cursor, length, window)) is not None:
                cursor, slices = end, slices + 1
            open_ends = (*ends, *[now + window] * pings)
            if open_ends or not any(a < now + grid and b > now for a, b in blocks):
                later = best(
                    now + grid, tuple(e for e in open_ends if e > now + grid), max(cursor, now + grid)
                )
                options.append((later[0] + slices, later[1] - pings))
        return max(options)

    most, fewest = best((blocks[0][0] - window) // grid * grid, (), -(10**6))
    return most, -fewest


def days(last, unit):
    marks = st.lists(st.integers(0, last), min_size=2, max_size=6, unique=True).map(sorted)
    return marks.map(lambda m: tuple((a * unit, b * unit) for a, b in zip(m[::2], m[1::2], strict=False)))


def check_lane(blocks, accounts, length, window, oracle_grid):
    starts = lane_plan.plan_lane.__wrapped__(blocks, accounts, length)
    assert not uncovered(blocks, starts, window)
    assert all(start % 10 == 0 for start in starts)
    assert all(b - a >= window for own in range(accounts) for a, b in pairwise(starts[own::accounts]))
    found = budgets(blocks, starts, length, window), len(starts)
    assert found == optimum(blocks, accounts, length, window, oracle_grid)


@settings(max_examples=EXAMPLES)
@given(days(20, 60), st.integers(1, 4), st.sampled_from([60, 60, 120, 180, 240, 300]))
def test_days_of_whole_hours_get_the_brute_force_optimum(blocks, accounts, length):
    check_lane(blocks, accounts, length, 300, 60)


@settings(max_examples=3 * EXAMPLES)
@given(days(200, 1), st.integers(1, 3), st.integers(3, 50))
def test_days_off_the_grid_get_the_brute_force_optimum(blocks, accounts, length):
    # A shorter window keeps the brute force small while every mark of the grid is tried.
    with patch.object(lane_plan, "WINDOW", 50):
        check_lane(blocks, accounts, length, 50, 10)


def unrolled(plan):
    return [minute + week for own in plan for minute in own for week in (-WEEK_MINUTES, 0, WEEK_MINUTES)]


@pytest.mark.parametrize("case", [*PRIOR["day"], *PRIOR["week"]], ids=lambda case: case["name"])
def test_every_prior_plan_is_matched_or_beaten(case):
    hours = enumerate(case.get("hours_by_weekday", ()))
    blocks = merge(
        case.get("blocks") or [(d * 1440 + h * 60, d * 1440 + h * 60 + 60) for d, day in hours for h in day]
    )
    plan = plan_week(blocks, case["accounts"], case["lanes"], case["min_slice"])

    size = case["accounts"] // case["lanes"]
    for first in range(0, case["accounts"], size):
        ours, theirs = (unrolled(pings[first : first + size]) for pings in (plan, case["pings"]))
        assert not uncovered(blocks, ours)
        merits = [(budgets(blocks, pings, case["min_slice"]), -len(pings)) for pings in (ours, theirs)]
        assert merits[0] >= merits[1]


@pytest.mark.parametrize(
    ("hours", "accounts", "length", "plan"),
    [
        ("mon 8-12", 1, 15, ((300, 600),)),
        ("mon 8-16", 1, 60, ((270, 570, 870),)),
        ("mon 10-12,13-16", 1, 60, ((510, 810),)),
        ("mon 8-12", 1, 150, ((450,),)),
        ("mon 8-12", 2, 60, ((270, 570), (330, 630))),
    ],
)
def test_windows_share_the_work_evenly(hours, accounts, length, plan):
    assert plan_week(parse_hours(hours), accounts, 1, length) == plan


def test_two_accounts_in_one_lane_get_six_budgets_from_a_day_with_lunch():
    blocks = parse_hours("mon 9-12,13-17")
    pings = [minute for own in plan_week(blocks, 2, 1, 60) for minute in own]
    assert (budgets(blocks, pings, 60), len(pings)) == (6, 6)


@pytest.mark.parametrize(
    "hours", ["daily 7-23", "daily 6-02", "sun 22-03; mon 9-18", "mon-fri 0-24", "daily 0-3,8-11,16-19"]
)
@pytest.mark.parametrize(("accounts", "length"), [(1, 60), (1, 200), (3, 60), (3, 200), (8, 15)])
def test_weeks_without_long_nights_are_covered_without_overlap(hours, accounts, length):
    blocks = parse_hours(hours)
    plan = plan_week(blocks, accounts, 1, length)
    assert not uncovered(blocks, unrolled(plan))
    assert all(b - a >= 300 for own in plan for a, b in pairwise(sorted(unrolled([own]))))


def windows_opened(blocks, plan, weeks):
    """The minutes at which windows open when the plan's pings meet the rules for firing and deferring."""
    planned = [(minute + week * WEEK_MINUTES) * 60 for week in range(weeks) for minute in plan]
    working = [
        ((a + w * WEEK_MINUTES) * 60, (b + w * WEEK_MINUTES) * 60) for w in range(weeks) for a, b in blocks
    ]
    gauge, opened = Gauge(), []
    for planned_at, next_at in pairwise(planned):
        slot, now = Slot(planned_at, next_at, working, 3600), planned_at + GRACE
        while (verdict := before_ping(gauge, slot, now, now)) and verdict.state == "waiting":
            now = verdict.due_at
        if not verdict:
            opened.append(int(now // 600) * 10)
            gauge.take(
                [Window(kind="five_hour", used_percent=1, resets_at=(opened[-1] + 300) * 60)],
                now,
                complete=True,
            )
    return opened


@pytest.mark.parametrize("hours", ["daily 0-24", "daily 0-23", "daily 0-4,5-9,10-14,15-19,20-24"])
def test_round_the_clock_one_account_has_a_window_in_every_working_minute_week_after_week(hours):
    blocks = parse_hours(hours)
    (plan,) = plan_week(blocks, 1, 1, 60)
    opened = windows_opened(blocks, plan, weeks=9)

    seven_weeks = [(a + w * WEEK_MINUTES, b + w * WEEK_MINUTES) for w in range(1, 8) for a, b in blocks]
    assert not uncovered(seven_weeks, opened)
    assert all(b - a >= 300 for a, b in pairwise(opened))
    assert not uncovered(blocks, unrolled(plan_week(blocks, 2, 1, 60)))
