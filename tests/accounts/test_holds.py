import json
import os
from types import SimpleNamespace

import pytest

from shiftboss.accounts.gauges import adjusting
from shiftboss.accounts.logins import _Probes, park
from shiftboss.model.clock import DAY, HOUR, MINUTE, from_iso, iso
from shiftboss.model.errors import InvalidInput
from tests.accounts.helpers import at, feed, go_to, read_usage, set_usage, stand_in, usage_event, waits
from tests.support.world import BLOCK, edit

WEEK_END = at("mon", 8) + 7 * DAY


def statuses(world):
    return [run["status"] for run in world.runs()]


def second_account(world, **settings):
    home = world.root / "second"
    home.mkdir()
    (home / "script.json").write_text(json.dumps([edit(repeat=True)]))
    world.configure(accounts={"second": {"provider": "scripted", "home": str(home), **settings}})


def test_work_ahead_of_the_pace_waits_until_the_time_that_why_names(world, any_database):
    read_usage(world, weekly=(25, WEEK_END), five_hour=(0, None))
    thread = world.do()["thread"]
    world.settle()

    (hold,) = waits(world)
    assert (hold["kind"], from_iso(hold["until"])) == ("weekly_pace", at("tue", "14:01"))
    start, hours = world.call("quota.forecast", thread=thread)["lines"]
    assert start.startswith("It should start at Tue 14:01. scripted has used 25% of its week")
    assert "mon-fri 9-18" in hours
    assert world.call("quota.forecast")["lines"] == [start]

    go_to(world, at("tue", 14))
    assert statuses(world) == []
    world.advance(61)
    assert statuses(world) == ["succeeded"]
    assert len(feed(world, "pacing.held")) == 1
    assert feed(world, "usage.read")[-1] == "Usage of scripted before unattended work: 5 hours 0%, week 25%"


def test_attended_work_skips_pacing_but_not_a_spent_plan(world):
    read_usage(world, weekly=(90, WEEK_END))
    world.do("First", now=True)
    world.settle()
    read_usage(world, weekly=(100, WEEK_END))
    world.do("Second", now=True)
    world.settle()

    assert statuses(world) == ["succeeded"]
    assert [hold["kind"] for hold in waits(world)] == ["plan_limit"]
    world.call("accounts.set", account="scripted", overage=True)
    world.settle()
    assert statuses(world) == ["succeeded"] * 2


def test_an_old_reading_is_renewed_before_work_and_never_while_idle(world):
    read_usage(world, weekly=(1, WEEK_END))
    set_usage(world.agent_home, weekly=(80, WEEK_END))
    world.advance(3 * HOUR)
    assert len(world.call("usage.history")["readings"]) == 1

    world.do()
    world.settle()
    world.advance(3 * HOUR)
    assert [hold["kind"] for hold in waits(world)] == ["weekly_pace"]
    assert [r["windows"][0]["usedPercent"] for r in world.call("usage.history")["readings"]] == [1, 80]


def test_a_models_week_holds_only_the_agents_that_use_it(world):
    world.project()
    world.configure(agents={"w": {"project": "site", "model": "opus"}})
    read_usage(world, **{"weekly": (5, WEEK_END), "weekly:opus": (60, WEEK_END)})
    world.do()
    world.settle()
    assert "60% of its week (opus)" in waits(world)[0]["reason"]

    world.configure(agents={"w": {"model": "sonnet"}})
    world.settle()
    assert statuses(world) == ["succeeded"]


def test_an_account_that_pays_per_token_is_not_paced(world):
    read_usage(world, weekly=(90, WEEK_END))
    world.configure(accounts={"scripted": {"billing": "api"}})
    world.do()
    world.settle()
    assert statuses(world) == ["succeeded"]


def test_a_run_that_reaches_the_reserve_is_stopped_and_resumed_after_the_reset(world):
    world.clock.now = at("tue", 6)
    world.script(
        {"steps": [*edit()["steps"], usage_event(five_hour=(59, at("tue", 11))), BLOCK]}, edit("b.txt")
    )
    world.do()
    world.settle()

    assert [(run["status"], run["failure"]) for run in world.runs()] == [("limited", "halted")]
    assert [hold["kind"] for hold in waits(world)] == ["reserve"]
    assert world.signals() == []
    go_to(world, at("tue", "11:01"))
    assert [call["resumed"] for call in world.calls()] == [False, True]
    assert [file["path"] for file in world.call("gates.show", gate=world.gates()[0]["id"])["files"]] == [
        "b.txt",
        "notes.txt",
    ]


def test_a_run_that_turns_to_paid_overage_is_stopped_even_if_attended(world):
    reset = world.clock.now + HOUR
    world.script({"steps": [usage_event(isUsingOverage=True, status="rejected", resetsAt=reset), BLOCK]})
    world.do(now=True)
    world.settle()

    assert statuses(world) == ["limited"]
    assert [(hold["kind"], from_iso(hold["until"])) for hold in waits(world)] == [("plan_limit", reset + 30)]


def test_a_run_that_reports_an_api_key_on_a_subscription_is_stopped_and_the_account_held(world):
    init = {"emit": {"type": "system", "subtype": "init", "session_id": "s", "apiKeySource": "apiKeyHelper"}}
    world.script({"steps": [init, BLOCK]}, {"steps": [init, *edit()["steps"]]})
    world.do(now=True)
    world.settle()
    world.advance(DAY)

    (signal,) = world.signals()
    assert (signal["kind"], statuses(world)) == ("wrong_billing", ["limited"])
    remedy = signal["remedies"][0]
    world.call(remedy["action"], **remedy["params"])
    world.settle()
    assert statuses(world) == ["limited", "succeeded"]


def test_a_new_thread_takes_the_recommended_account_and_stays_there_through_a_limit(world):
    second_account(world)
    reset = world.clock.now + HOUR
    read_usage(world, five_hour=(5, reset + 3 * HOUR))
    read_usage(world, "second", five_hour=(50, reset))
    limit = {"steps": [{"say": "Hm"}, usage_event(five_hour=(100, reset), status="rejected", resetsAt=reset)]}
    turns = [limit | {"fail": {"api_error": "usage_limit_reached"}}, edit()]
    (world.root / "second/script.json").write_text(json.dumps(turns))
    world.do()
    world.settle()
    world.advance(59 * MINUTE)
    assert statuses(world) == ["limited"]

    world.advance(2 * MINUTE)
    assert [(run["account"], run["status"]) for run in world.runs()] == [
        ("second", "limited"),
        ("second", "succeeded"),
    ]


def test_an_agent_uses_only_the_accounts_that_it_lists(world):
    second_account(world)
    world.project()
    world.configure(agents={"w": {"project": "site", "accounts": ["scripted"]}})
    read_usage(world, weekly=(90, WEEK_END))
    world.do()
    world.settle()

    assert statuses(world) == []
    with pytest.raises(InvalidInput, match="out of `accounts` of w first"):
        world.call("accounts.remove", account="scripted")


def test_a_reading_shows_its_age_and_an_unknown_one_is_never_zero(world):
    (unread,) = world.call("usage.refresh")["accounts"]
    assert (unread["windows"], unread["error"]) == ([], "the CLI reported no usage")

    read_usage(world, five_hour=(70, world.clock.now + HOUR), weekly=(9, WEEK_END))
    world.advance(2 * HOUR)
    windows = world.call("usage.show")["accounts"][0]["windows"]
    assert [(w["kind"], w["usedPercent"], bool(w["resetsAt"]), w["ageSeconds"]) for w in windows] == [
        ("five_hour", 0, False, 7200),
        ("weekly", 9, True, 7200),
    ]


def test_watching_renews_a_reading_every_five_minutes_and_backs_off_on_errors(world, fake_claude):
    world.configure(accounts={"scripted": None, "work": {"provider": "claude", "home": str(world.root)}})

    def watch(minutes):
        probed = []
        for minute in range(minutes):
            before = len(fake_claude()) if minute or (world.root / "claude-calls").exists() else 0
            world.call("usage.show", watching=True)
            world.settle()
            probed += [minute] * (len(fake_claude()) - before)
            world.clock.now += MINUTE
        return probed

    assert watch(35) == [0, 5, 15]
    (world.root / "limits.json").write_text(json.dumps({"five_hour": {"utilization": 3, "resets_at": None}}))
    assert watch(11) == [0, 5, 10]
    assert len(feed(world, "usage")) == 2


def test_a_hold_that_rests_on_a_guess_is_checked_against_a_reading(world):
    read_usage(world, five_hour=(85, world.clock.now + HOUR))
    with world.fleet.store.write() as tx, adjusting(tx, world.fleet.config.accounts["scripted"]) as gauge:
        gauge.unread_runs = 1
    world.do()
    world.settle()
    assert statuses(world) == ["succeeded"]


def test_held_work_notices_an_early_reset_within_half_a_day(world):
    read_usage(world, weekly=(90, WEEK_END))
    world.do()
    world.settle()
    set_usage(world.agent_home, weekly=(0, WEEK_END))
    world.advance(DAY / 2)
    assert statuses(world) == ["succeeded"]


def test_the_forecast_warns_of_what_could_stop_the_night(world, fake_claude, monkeypatch):
    world.configure(accounts={"work": {"provider": "claude"}}, schedule={"hours": "mon 9-12"})
    monkeypatch.setattr("psutil.sensors_battery", lambda: SimpleNamespace(power_plugged=False))
    _, battery, lid, service = world.call("quota.forecast")["lines"]
    assert ("battery" in battery, "lid" in lid, "service install" in service) == (True, True, True)


@pytest.mark.parametrize(
    ("now", "window", "week", "kind"),
    [
        (at("tue", 11), 20, 10, None),
        (at("tue", 11), 55, 10, "reserve"),
        (at("tue", 22), 55, 10, None),
        (at("sat", 11), 55, 60, None),
        (at("sat", 11), 0, 85, "weekly_pace"),
    ],
)
def test_a_first_task_starts_or_is_told_how_to_start_now(world, now, window, week, kind):
    world.clock.now = now
    set_usage(world.agent_home, five_hour=(window, now + HOUR), weekly=(week, WEEK_END))
    world.call("usage.refresh")
    thread = world.do()["thread"]
    world.settle()

    assert [hold["kind"] for hold in waits(world)] == ([kind] if kind else [])
    if kind:
        assert world.call("quota.forecast")["lines"][0].endswith(f"To start it now: shiftboss hurry {thread}")
        world.call("threads.hurry", thread=thread)
        world.settle()
    assert statuses(world) == ["succeeded"]


def test_no_way_past_pacing_is_offered_on_a_spent_plan(world):
    read_usage(world, five_hour=(100, world.clock.now + HOUR), weekly=(90, WEEK_END))
    world.do()
    world.settle()
    assert [(hold["kind"], "hurry" in hold["reason"]) for hold in waits(world)] == [("window_full", False)]


def test_an_account_that_is_about_to_be_read_is_named_before_another_accounts_long_wait(world):
    second_account(world)
    read_usage(world, weekly=(90, WEEK_END))
    read_usage(world, "second", weekly=(1, WEEK_END))
    world.advance(HOUR)
    world.do()
    assert [hold["kind"] for hold in waits(world)] == ["reading_usage"]


def test_work_is_not_said_to_wait_for_a_spare_default_login(world, fake_claude):
    os.environ["SHIFTBOSS_CODEX_BIN"] = str(
        stand_in(world.root / "bin", "codex", "raise SystemExit('Not logged in')")
    )
    (home := world.user / ".claude").mkdir()
    (home / ".credentials.json").write_text("me")
    week = {"utilization": 90, "resets_at": iso(WEEK_END)}
    (home / "limits.json").write_text(json.dumps({"seven_day": week}))
    world.configure(accounts=None)
    world.call("usage.refresh", account="claude")
    with world.fleet.store.write() as tx:
        park(tx, world.fleet.config.accounts["codex"], needs_operator=False)
    world.fleet.memory(_Probes).defaults_sorted_out = True
    world.do()
    assert [hold["kind"] for hold in waits(world)] == ["weekly_pace"]


def test_a_cli_that_stops_answering_does_not_lift_the_hold_on_an_account_that_bills_a_key(world):
    def claude_that(source):
        os.environ["SHIFTBOSS_CLAUDE_BIN"] = str(stand_in(world.root / "bin", "claude", source))

    status = {"loggedIn": True, "authMethod": "api_key", "apiKeySource": "/login managed key"}
    claude_that(f"print({json.dumps(status)!r})")
    world.configure(accounts={"scripted": None, "work": {"provider": "claude", "pacing": False}})
    world.call("accounts.verify", account="work")
    claude_that("raise SystemExit(1)")
    world.do(now=True)
    world.settle()
    assert ([hold["kind"] for hold in waits(world)], world.runs()) == (["wrong_billing"], [])
    assert "reports an API key" in world.call("accounts.verify", account="work")["warnings"][0]
