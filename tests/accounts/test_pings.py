import json

import pytest

from shiftboss.accounts.gauges import Gauge
from shiftboss.accounts.ping_rules import after_ping
from shiftboss.accounts.wakefulness import Wakefulness
from shiftboss.model.clock import HOUR, MINUTE, from_iso
from shiftboss.model.runs import Window
from tests.accounts.helpers import at, feed, go_to, read_usage, set_usage, usage_event, waits
from tests.support.world import BLOCK, edit, eventually


@pytest.fixture
def planned(world):
    """Pings at 06:00, 11:00 and 16:00."""
    world.call("schedule.set", hours="mon-fri 9-18", pings=True)
    world.settle()
    return world


def opens(until, *steps):
    return {"when": "ping", "steps": [usage_event(five_hour=(1, until)), *steps]}


def states(world):
    return [ping["state"] for ping in reversed(world.call("pings.list")["pings"])]


def test_pings_are_off_until_switched_on(world):
    go_to(world, at("tue", "6:01"))
    assert [ping["minute"] for ping in world.call("schedule.show")["pings"][:3]] == [360, 660, 960]
    assert (states(world), world.calls()) == ([], [])


def test_a_day_of_pings_anchors_each_window_after_the_last(any_database, planned):
    planned.script(opens(at("tue", 11)), opens(at("tue", 16)))
    assert [from_iso(h["until"]) for h in planned.holds() if h["subject"] == "scripted"] == [at("tue", 6)]

    for time in ("5:59", "6:01", "11:01"):
        go_to(planned, at("tue", time))
    assert states(planned) == ["anchored", "waiting"]
    planned.advance(MINUTE)
    assert feed(planned, "ping") == [
        "Ping of scripted planned for 06:00 anchored: it opened a window. The window ends at 11:00",
        "Ping of scripted planned for 11:00 anchored: it opened a window. The window ends at 16:00",
    ]


def test_a_ping_is_deferred_past_an_open_window_without_a_turn(planned):
    planned.script(opens(at("tue", 12)))
    set_usage(planned.agent_home, five_hour=(30, at("tue", 7)))
    go_to(planned, at("tue", "6:01"))
    assert (planned.runs(), feed(planned, "ping.deferred")[0][-24:]) == ([], "The window ends at 07:00")

    go_to(planned, at("tue", "7:02"))
    assert states(planned) == ["anchored"]


def test_a_deferred_ping_that_would_miss_the_working_day_is_skipped(planned):
    go_to(planned, at("tue", "15:59"))
    read_usage(planned, five_hour=(30, at("tue", "17:30")))
    go_to(planned, at("tue", "16:01"))
    assert states(planned) == ["stale", "stale", "skipped"]


@pytest.mark.parametrize(("time", "state"), [("6:15", "anchored"), ("6:17", "stale")])
def test_a_ping_that_is_over_fifteen_minutes_late_is_dropped(planned, time, state):
    planned.script(opens(at("tue", "11:10")))
    go_to(planned, at("tue", time))
    assert (states(planned), len(planned.calls())) == ([state], state == "anchored")


def test_a_ping_that_a_pause_holds_goes_stale(planned):
    planned.call("fleet.pause")
    go_to(planned, at("tue", "6:01"))
    go_to(planned, at("tue", "6:17"))
    assert (states(planned), planned.calls()) == (["stale"], [])
    assert [s["kind"] for s in planned.signals("watching") if s["subject"] == "scripted"] == ["ping_missed"]


@pytest.mark.parametrize(
    ("turn", "state"),
    [
        ({}, "unverified"),
        ({"fail": {"error": "invalid_request"}}, "failed"),
        (opens(at("tue", 9)), "waiting"),
    ],
)
def test_only_a_window_that_moved_is_anchored_and_nothing_is_retried(planned, turn, state):
    planned.script(turn)
    go_to(planned, at("tue", "6:01"))
    planned.advance(10 * MINUTE)
    assert (states(planned), len(planned.calls())) == ([state], 1)


def test_a_restart_at_any_point_never_fires_a_ping_twice(planned):
    wait = {
        "shell": f"touch '{planned.agent_home}/in'; until [ -e '{planned.agent_home}/go' ]; do sleep 0.02; done"
    }
    planned.script(opens(at("tue", 11), wait) | {"repeat": True})
    planned.clock.now = at("tue", "6:01")
    planned.settle(until=(planned.agent_home / "in").exists)
    old = planned.fleet
    planned.restart()
    planned.settle(until=planned.fleet.tasks.running)
    (planned.agent_home / "go").touch()
    eventually(lambda: not old.tasks.running())
    planned.settle()
    planned.restart()
    planned.advance(MINUTE)
    assert (states(planned), len(planned.calls())) == (["anchored"], 1)


def test_night_work_waits_for_the_planned_time_and_then_replaces_the_ping(planned):
    planned.script({"steps": [usage_event(five_hour=(4, at("tue", 11))), *edit()["steps"]]})
    go_to(planned, at("tue", 2))
    read_usage(planned, five_hour=(0, None))
    planned.do()
    planned.settle()
    assert [(h["kind"], from_iso(h["until"])) for h in waits(planned)] == [("planned_ping", at("tue", 6))]

    go_to(planned, at("tue", 6))
    planned.advance(MINUTE)
    assert (states(planned), len(planned.runs())) == (["replaced"], 1)


def test_a_run_that_would_outlast_the_nights_window_is_stopped_before_its_end(planned):
    planned.script({"steps": [usage_event(five_hour=(4, at("tue", 3))), BLOCK]})
    go_to(planned, at("mon", 22))
    planned.do()
    planned.settle(until=lambda: planned.call("usage.show")["accounts"][0]["windows"])
    go_to(planned, at("tue", "2:59"))
    assert [run["failure"] for run in planned.runs()] == ["halted"]
    assert [hold["kind"] for hold in waits(planned)] == ["planned_ping"]


def test_an_account_without_a_five_hour_window_is_left_out(planned):
    read_usage(planned, weekly=(3, at("sun", 0)))
    assert planned.call("schedule.show")["pings"] == []


@pytest.mark.parametrize(
    ("opened", "moved"), [("6:00", True), ("6:08", True), ("5:50", False), ("6:20", None)]
)
def test_a_window_counts_from_the_grid_mark_before_the_ping(opened, moved):
    gauge, started, now = Gauge(), at("tue", "6:08"), at("tue", "6:30")
    gauge.take(
        [Window(kind="five_hour", used_percent=1, resets_at=at("tue", opened) + 5 * HOUR)], now, complete=True
    )
    assert after_ping(gauge, started, started + 5, now) is moved


def test_the_machine_is_held_awake_around_a_ping_and_the_helper_is_told_of_the_next_ones(planned):
    planned.configure(schedule={"wake": True})
    planned.settle()
    request, inhibitor = planned.home.root / "wake.json", planned.fleet.memory(Wakefulness).inhibitor
    assert json.loads(request.read_text())["wakes"] == [at(d, h) for d in ("tue", "wed") for h in (6, 11, 16)]

    held = []
    for time in ("5:50", "5:58", "6:01", "6:10"):
        go_to(planned, at("tue", time))
        held.append(inhibitor.wanted)
    assert held == [False, True, True, False]
    planned.call("schedule.set", wake=False)
    planned.settle()
    assert not request.exists()


def test_the_ping_command_has_exit_codes_of_its_own(world):
    world.script({}, {"fail": {"error": "invalid_request"}})
    assert "Unverified" in world.cli("ping", "scripted", expect=5).stdout
    assert json.loads(world.cli("ping", "scripted", "--json", expect=2).stdout)["outcome"] == "actionFailed"
    world.cli("ping", "nobody", expect=2)

    world.script({}, {}, opens(from_iso(world.json("feed")["events"][0]["at"]) + 5 * HOUR))
    assert "Anchored" in world.cli("ping", "scripted").stdout
    assert "already open" in world.cli("ping", "scripted", expect=4).stdout
    assert len(world.calls()) == 3


def test_a_claude_that_lists_no_five_hour_window_merely_has_none_open(planned, fake_claude):
    (planned.root / "limits.json").write_text(
        json.dumps({"five_hour": None, "seven_day": {"utilization": 3}})
    )
    planned.configure(accounts={"scripted": None, "work": {"provider": "claude", "home": str(planned.root)}})
    assert [w["kind"] for w in planned.call("usage.refresh")["accounts"][0]["windows"]] == ["weekly"]
    assert len(planned.call("schedule.show")["pings"]) == 15
