"""Five weeks of a scheduled fleet on the real dispatcher, store and scheduler, with an instant runner.

Casablanca put its clocks back on 10 March 2024 and forward on 14 April, so one month has both changes.
SIMULATED_AGENTS=50 is the full size. The small one sleeps through most of the days between.
"""

import os
import random
from bisect import bisect_left
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from shiftboss.model.clock import DAY, HOUR, MINUTE
from shiftboss.store.tables.routines import firings
from shiftboss.store.tables.work import runs

AGENTS = int(os.environ.get("SIMULATED_AGENTS", "10"))
ZONE = ZoneInfo("Africa/Casablanca")
BEGIN, BACK, FORWARD, END = (
    datetime(2024, month, day, hour, tzinfo=UTC).timestamp()
    for month, day, hour in ((3, 9, 20), (3, 10, 2), (4, 14, 2), (4, 14, 9))
)


def plan(number):
    """An agent's settings, and for cron its minute, hours and weekdays."""
    minute = number * 15 % 60
    match number % 10:
        case 0 | 1 | 2:
            return {"cron": f"{minute} 2 * * *"}, (minute, [2], range(7))
        case 3:
            return {"cron": f"{minute} 8 * * mon-fri"}, (minute, [8], range(5))
        case 4:
            return {"cron": f"{minute} 1-3 * * sun"}, (minute, [1, 2, 3], [6])
        case 5:
            return {"cron": f"{minute} * * * sun"}, (minute, None, [6])
        case 6:
            return {"every": "19h"}, None
        case 7:
            return {"after": f"a{number - 7}"}, None
        case 8:
            return {"on": "drop"}, None
    return {}, None


def expected_instants(minute, hours, weekdays):
    """From the calendar alone, without the cron library."""
    quarters = range(int(BEGIN) + 900, int(END) + 1, 900)
    local = [(instant, datetime.fromtimestamp(instant, ZONE)) for instant in quarters]
    if hours is None:
        return [instant for instant, time in local if time.minute == minute and time.weekday() in weekdays]
    # A time of day comes once: its first occurrence, or the first moment after the gap that swallowed it.
    found = set()
    for day in {time.date() for _, time in local if time.weekday() in weekdays}:
        for hour in hours:
            wanted = datetime.combine(day, datetime.min.time()) + timedelta(hours=hour, minutes=minute)
            if wanted >= local[0][1].replace(tzinfo=None):
                found |= {next((at for at, time in local if time.replace(tzinfo=None) >= wanted), None)} - {
                    None
                }
    return sorted(found)


def waking_moments(chance):
    """Every quarter of an hour, but for sleeps of up to two days. Both clock changes are spent awake."""
    now, moments = BEGIN, []
    while now < END:
        near_a_change = any(-8 * HOUR < change - now < 8 * HOUR for change in (BACK, FORWARD))
        asleep = not near_a_change and chance.random() < (0.005 if AGENTS >= 50 else 0.1)
        step = chance.randrange(2, 192 if AGENTS >= 50 else 800) if asleep else 1
        now = min(now + step * 15 * MINUTE, max(now + 15 * MINUTE, FORWARD - 7 * HOUR))
        moments.append(now)
    return moments


@pytest.mark.timeout(240 if AGENTS < 50 else 3600)
def test_a_month_has_no_missed_or_doubled_firing_and_no_run_without_a_cause(world, instant):
    chance, plans = random.Random(4), {f"a{number}": plan(number) for number in range(AGENTS)}
    (folder := world.root / "drop").mkdir()
    world.clock.now = BEGIN
    world.configure(
        timezone=ZONE.key,
        agents={name: settings for name, (settings, _) in plans.items()},
        sensors={"drop": {"kind": "file", "path": str(folder), "every": "2h"}},
    )
    world.settle()
    moments, dropped, restarts = waking_moments(chance), [], 0
    for moment in moments:
        if chance.random() < 0.02 or moment in (BACK + 15 * MINUTE, FORWARD):
            instant.restart()
            restarts += 1
        if chance.random() < 0.02 and moment < END - 2 * HOUR:
            dropped.append(f"file-{len(dropped)}.txt")
            (folder / dropped[-1]).touch()
        world.advance(moment - world.clock.now)

    with world.fleet.store.read() as tx:
        all_runs, fired = tx.all(runs.select().order_by(runs.c.id)), tx.all(firings.select())
    prompts = {spec.uid: spec.prompt for spec in instant.specs}
    started = {name: [run.started_at for run in all_runs if run.agent == name] for name in plans}
    assert Counter((run.thread_id, run.reason) for run in all_runs) == Counter(
        (f.thread_id, f.cause) for f in fired
    )
    assert {run.status for run in all_runs} == {"succeeded"}
    for name, (settings, cron) in plans.items():
        if cron:
            # Each instant runs at the first waking moment from then on. Those of one sleep share it.
            wanted = sorted({moments[bisect_left(moments, at)] for at in expected_instants(*cron)})
        elif "every" in settings:
            wanted = [BEGIN]
            for moment in moments:
                wanted += [moment] if moment >= wanted[-1] + 19 * HOUR else []
        elif "after" in settings:
            wanted = started[settings["after"]]
        elif "on" in settings:
            told = [line for run in all_runs if run.agent == name for line in prompts[run.uid].splitlines()]
            assert sorted(line.rpartition("/")[2] for line in told if "New:" in line) == sorted(dropped)
            assert all("New:" in prompts[run.uid] for run in all_runs if run.agent == name)
            continue
        else:
            wanted = []
        assert started[name] == wanted, name
    sleeps = [later - earlier for earlier, later in pairwise(moments) if later - earlier > 900]
    assert dropped and restarts > 2 and max(sleeps) > DAY
    print(f"{len(all_runs)} runs, {len(sleeps)} sleeps ({sum(sleeps) / DAY:.1f} days), {restarts} restarts")
