from dataclasses import replace
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bench.quota_week import STEADY, Week
from shiftboss.accounts.appetite import Appetite, PastRun, Sample, learn
from shiftboss.accounts.gauges import Gauge, Level
from shiftboss.accounts.pacing import Facts, must_stop, pace, spent
from shiftboss.accounts.recommendation import ranked, recommended
from shiftboss.config.account import Account
from shiftboss.config.hours import working_spans
from shiftboss.model.clock import DAY, HOUR, MINUTE
from shiftboss.model.runs import Window
from tests.accounts.helpers import at

WORKING = working_spans("mon-fri 9-18", ZoneInfo("UTC"), at("mon", 0), at("mon", 0) + 30 * DAY)


def levels(now, **windows):
    return [
        Level(kind=kind, used_percent=used, resets_at=end, read_at=now)
        for kind, (used, end) in windows.items()
    ]


def facts(now, in_flight=0, anchors=(), **windows):
    return Facts("work", levels(now, **windows), Appetite(), in_flight, 40, WORKING, anchors)


def test_the_week_may_run_half_a_day_ahead_and_no_more():
    now, end = at("mon", 20), at("mon", 8) + 7 * DAY

    assert pace(facts(now, weekly=(14, end)), now) is None
    hold = pace(facts(now, weekly=(100 / 7 * 2, end)), now)
    assert (hold.kind, hold.until) == ("weekly_pace", pytest.approx(at("tue", "20:01")))
    assert "29% of its week, and the pace allows 14%" in hold.reason


def test_the_end_of_a_week_is_kept_for_the_working_hours_before_its_reset():
    now, end = at("fri", 2), at("fri", 20)

    assert pace(facts(now, weekly=(86, end)), now) is None
    hold = pace(facts(now, weekly=(90, end)), now)
    assert (hold.kind, hold.until) == ("reserve", at("fri", 13))
    assert pace(facts(at("fri", 18), weekly=(97, end)), at("fri", 18)) is None


@pytest.mark.parametrize(
    ("now", "used", "end", "in_flight", "expected"),
    [
        (at("tue", 5), 50, at("tue", 10), 0, None),
        (at("tue", 5), 51, at("tue", 10), 0, ("reserve", at("tue", 10) + 30)),
        (at("tue", 5), 41, at("tue", 10), 1, ("reserve", at("tue", 10) + 30)),
        (at("tue", 5), 90, at("tue", 9), 0, None),
        (at("tue", 5), 91, at("tue", 9), 0, ("window_full", at("tue", 9) + 30)),
        (at("tue", 17), 70, at("tue", 21), 0, ("reserve", at("tue", 18))),
        (at("tue", 18), 70, at("tue", 21), 0, None),
        (at("sat", 10), 70, at("sat", 12), 0, None),
    ],
)
def test_a_window_that_overlaps_working_hours_keeps_its_reserve(now, used, end, in_flight, expected):
    hold = pace(facts(now, in_flight, five_hour=(used, end)), now)
    assert (hold and (hold.kind, hold.until)) == expected


def test_until_is_when_every_rule_has_let_go():
    now = at("tue", 10)
    hold = pace(facts(now, five_hour=(80, at("tue", 12)), weekly=(100 / 7 * 3, at("next mon", 10))), now)
    assert (hold.kind, hold.until) == ("reserve", pytest.approx(at("wed", "22:01")))


@pytest.mark.parametrize(
    ("time", "open_until", "held"),
    [
        ("1:00", None, False),
        ("1:01", None, True),
        ("5:59", None, True),
        ("6:00", None, False),
        ("2:00", at("tue", 3), False),
        ("2:45", at("tue", 3), True),
        ("5:00", at("tue", 7), False),
    ],
)
def test_night_work_opens_no_window_across_the_morning_ping(time, open_until, held):
    now = at("tue", time)
    hold = pace(facts(now, anchors=[at("tue", 6)], five_hour=(0, open_until)), now)
    assert (hold and (hold.kind, hold.until)) == (("planned_ping", at("tue", 6)) if held else None)


@given(
    st.integers(0, 7 * 24 * 60),
    st.integers(0, 100),
    st.integers(1, 300),
    st.integers(0, 100),
    st.integers(1, 168),
)
def test_a_run_that_must_stop_is_not_started_again_at_once(minute, short, short_left, week, week_left):
    now = at("mon", 0) + minute * MINUTE
    windows = {"five_hour": (short, now + short_left * MINUTE), "weekly": (week, now + week_left * HOUR)}
    given_facts = replace(
        facts(now, anchors=[now + 3 * HOUR], **windows), appetite=Appetite(per_run=2, seconds=300)
    )
    hold = pace(given_facts, now)
    assert hold or not must_stop(given_facts, now)
    assert not hold or (hold.until > now and pace(given_facts, hold.until) is None)


def test_a_full_window_holds_until_the_last_reset():
    now = at("tue", 10)
    full = levels(now, five_hour=(100, at("tue", 12)), weekly=(100, at("thu", 0)))
    assert spent("work", full, now).until == at("thu", 0) + 30
    assert spent("work", full, at("thu", 0)) is None


def test_the_appetite_is_learned_from_runs_and_shared_among_those_that_overlap():
    def sample(minute, run_id, used):
        windows = {"five_hour": (used, 5 * HOUR), "weekly": (used / 5, 7 * DAY)}
        return Sample(minute * MINUTE, run_id, {level.kind: level for level in levels(0, **windows)})

    samples = [sample(0, None, 4), sample(29, 1, 64), sample(30, 2, 64)]
    learned = learn(Appetite(), samples, [PastRun(1, 1, 1801), PastRun(2, 1, 1801)])
    assert learned == Appetite(per_run=30, week_per_window=0.2, seconds=1800)
    assert learn(learned, [], []) == learned


def accounts_with(now, **usages):
    accounts = [
        Account(name=name, provider="claude", billing=None if u is not None else "api")
        for name, u in usages.items()
    ]
    gauges = {
        name: Gauge(levels={w.kind: w for w in levels(now, **(usage or {}))})
        for name, usage in usages.items()
    }
    return accounts, gauges


def test_the_headroom_that_expires_soonest_is_recommended():
    now, week = at("tue", 10), (20, at("sun", 0))
    accounts, gauges = accounts_with(
        now,
        week_spent={"five_hour": (0, at("tue", "10:05")), "weekly": (100, at("sun", 0))},
        key=None,
        unread={},
        closed={"five_hour": (90, at("tue", 9)), "weekly": week},
        later={"five_hour": (0, at("tue", 14)), "weekly": week},
        soon={"five_hour": (70, at("tue", 11)), "weekly": week},
        soon_and_roomier={"five_hour": (30, at("tue", "11:10")), "weekly": week},
        week_ending={"five_hour": (0, None), "weekly": (50, at("wed", 2))},
    )
    assert [account.name for account in ranked(accounts, gauges, None, now)] == [
        *("week_ending", "soon_and_roomier", "soon", "later", "closed", "unread", "key", "week_spent")
    ]
    assert recommended(accounts[:2], gauges, now) is None


def test_a_models_spent_week_counts_only_for_that_model():
    now = at("tue", 10)
    accounts, gauges = accounts_with(
        now,
        a={"weekly": (10, at("fri", 0)), "weekly:opus": (100, at("fri", 0))},
        b={"weekly": (10, at("sun", 0))},
    )
    assert [ranked(accounts, gauges, model, now)[0].name for model in ("claude-opus-5", "sonnet")] == [
        "b",
        "a",
    ]


def test_a_reset_that_slides_with_the_clock_is_no_open_window():
    gauge, now = Gauge(), at("tue", 10)
    idle = [Window(kind="five_hour", used_percent=0, resets_at=now + 5 * HOUR - 3)]

    gauge.take(idle, now, complete=True, sliding=True)
    assert gauge.open_until(now) is None
    gauge.take(idle, now + 90, complete=True, sliding=True)
    assert gauge.open_until(now + 90) == now + 5 * HOUR - 3


def test_paced_weeks_keep_every_morning_and_use_the_spare_quota():
    paced = [Week(seed, True, STEADY).simulate() for seed in range(8)]
    unpaced = Week(0, False, STEADY).simulate()

    assert [week.mornings_kept for week in paced] == [[True] * 5] * 8
    assert sum(week.limits_in_working_hours for week in paced) == 0
    assert sum(week.spare_used for week in paced) / 8 >= 90
    assert unpaced.limits_in_working_hours > 0 and not all(unpaced.mornings_kept)
