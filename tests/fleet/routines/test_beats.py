"""Beats on the one path, with the scripted agent."""

from pathlib import Path

import pytest

from shiftboss.model.clock import DAY, HOUR, MINUTE, from_iso
from shiftboss.model.errors import Refusal
from shiftboss.store.tables.work import wakes
from tests.support.repos import commit, git
from tests.support.scheduling import add_routine, failed, skill, succeeded
from tests.support.world import BLOCK, START, edit


def why(world, name):
    return [
        (hold["kind"], hold["until"] and from_iso(hold["until"]))
        for hold in world.call("fleet.why", name=name)["holds"]
    ]


def test_a_fresh_install_runs_nothing_by_itself(world):
    world.project()
    for _ in range(3):
        world.advance(7 * DAY)

    assert world.runs() == []
    assert why(world, "site-worker") == [("idle", None)]


def test_an_inline_routine_runs_at_its_time_in_a_fresh_session(any_database, world):
    digest = {"role": "assistant", "cron": "30 8 * * mon-fri", "prompt": "Summarise what changed yesterday."}
    world.configure(timezone="Europe/Berlin", agents={"digest": digest})
    world.script({"repeat": True})
    world.settle()
    first = START + 11.5 * HOUR
    assert why(world, "digest") == [("not_due", first)]
    assert [signal["subject"] for signal in world.signals("scheduled")] == ["digest"]

    world.advance(first - START - 1)
    assert world.calls() == []
    world.advance(1)
    world.advance(DAY)

    calls = world.calls()
    assert [call["resumed"] for call in calls] == [False, False]
    assert "Summarise what changed yesterday." in calls[0]["prompt"]
    assert "It is Wed 2038-01-06 08:30 CET. It last ran Tue 2038-01-05 08:30 CET." in calls[1]["prompt"]
    assert "You read, watch and report" in calls[0]["instructions"]
    assert [run["status"] for run in world.runs()] == ["succeeded"] * 2
    assert list(world.home.root.glob("checkouts/*")) == []


def test_a_beats_commit_waits_at_a_gate_while_the_agent_goes_on(world):
    world.project()
    world.configure(
        agents={"tidy": {"role": "specialist", "project": "site", "every": "1h", "prompt": "Tidy up"}}
    )
    world.script(edit(result={"status": "done", "summary": "Tidy the notes", "report": ""}), {})
    world.settle()
    world.advance(HOUR)

    (gate,) = world.gates()
    assert len(world.runs()) == 2
    approved = world.call("gates.approve", gate=gate["id"])
    world.settle()
    assert approved["branch"] == "shiftboss/tidy-the-notes"
    assert git(world.repo, "show", "shiftboss/tidy-the-notes:notes.txt") == "done"
    assert [world.call("threads.show", thread=thread)["state"] for thread in ("t1", "t2")] == ["closed"] * 2


def test_unreviewed_beats_do_not_pile_up(world):
    world.project(max_unreviewed=1)
    world.configure(agents={"tidy": {"role": "specialist", "project": "site", "every": "1h"}})
    world.settle()
    world.advance(HOUR)

    assert len(world.runs()) == 1
    assert "unreviewed" in dict(why(world, "tidy"))


def test_an_instant_during_a_run_is_skipped_and_a_manual_beat_waits_for_it(world):
    world.project()
    world.configure(agents={"a": {"role": "specialist", "project": "site", "cron": "*/5 * * * *"}})
    world.script({"steps": [BLOCK]}, {"repeat": True})
    world.settle()
    world.advance(5 * MINUTE, until=world.blocked)
    world.clock.now += 5 * MINUTE
    world.settle(until=lambda: not world._dispatcher.needs_pass())
    started = world.call("agents.beat", agent="a")
    assert started["hold"]["reason"] == "a is busy with r1"
    world.release()
    world.settle()

    assert [run["reason"] for run in world.runs()] == ["cron", "beat"]


def test_a_when_check_runs_confined_and_its_output_is_the_evidence(world):
    world.project()
    secret = world.user / "secret"
    secret.write_text("TODO private\n")
    add_routine(world, "todos", "Clear these.", when=f"cat '{secret}' 2>/dev/null; grep TODO README.md")
    world.configure(agents={"s": {"role": "steward", "project": "site", "routines": ["todos"]}})
    world.script({"repeat": True})
    world.settle()
    assert world.runs() == []
    assert why(world, "todos") == [("nothing_to_do", START + 5 * MINUTE)]

    commit(world.repo, {"README.md": "TODO one\n"})
    world.advance(5 * MINUTE)
    world.advance(5 * MINUTE)
    (call,) = world.calls()
    assert "Clear these." in call["prompt"]
    assert "check printed:\n> TODO one" in call["prompt"]
    assert "private" not in call["prompt"]

    commit(world.repo, {"README.md": "TODO two\n"})
    world.advance(5 * MINUTE)
    assert "> TODO two" in world.calls()[1]["prompt"]


@pytest.mark.parametrize(
    ("command", "runs"),
    [
        ("echo '[]'", 0),
        ("echo 0", 0),
        ("echo found; exit 1", 0),
        ("echo noise >&2", 0),
        ("yes", 1),
        ("echo $LAST_RUN", 1),
    ],
)
def test_only_real_output_of_a_passing_check_starts_a_model(world, instant, command, runs):
    world.configure(agents={"a": {"when": command}})
    world.settle()

    assert len(instant.specs) == runs
    assert all(len(prompt) < 30_000 for prompt in instant.prompts)


def test_a_check_that_cannot_run_is_reported_and_loses_no_instant(world, instant):
    folder = add_routine(world, "r", cron="0 21 * * *", when='sh "$ROUTINE_DIR/check.sh"')
    world.configure(agents={"a": {"routines": ["r"]}})
    world.settle()
    world.advance(HOUR)
    instant.pass_time(10 * MINUTE, 5 * MINUTE)

    (signal,) = world.signals()
    assert "check.sh" in signal["detail"]
    (folder / "check.sh").write_text("echo work")
    world.advance(5 * MINUTE)
    assert len(instant.specs) == 1
    assert str(folder) in instant.specs[0].workspace.access.readable
    assert world.signals() == []


def test_a_routine_in_a_repository_runs_only_once_it_is_listed(world, instant):
    world.project()
    files = {".agents/skills/nightly/SKILL.md": skill("From main.", every="1d")}
    files[".agents/skills/work-queue/SKILL.md"] = skill("Hijacked.", every="1m")
    commit(world.repo, files)
    (world.repo / ".agents/skills/nightly/SKILL.md").write_text(skill("Uncommitted.", every="1d"))
    listed = {(r["name"], r["origin"]): r["enabled"] for r in world.call("routines.list")["routines"]}
    world.advance(HOUR)
    assert listed["nightly", "project"] is listed["work-queue", "project"] is False
    assert instant.specs == []
    assert why(world, "nightly") == [("disabled", None)]

    world.call("routines.enable", name="nightly")
    world.advance(HOUR)
    assert [prompt.split("\n\n")[1] for prompt in instant.prompts] == ["From main."]

    commit(world.repo, {".agents/skills/nightly/SKILL.md": skill("Edited.", every="1h")})
    world.settle()
    world.advance(HOUR)
    assert "Edited." in instant.prompts[1]

    world.call("routines.disable", name="nightly")
    world.advance(DAY)
    assert len(instant.specs) == 2


def test_a_folder_in_the_home_replaces_a_built_in_and_any_routine_can_take_the_queue(world):
    world.project()
    add_routine(world, "work-queue", "Nothing to do with tickets.")
    world.do()
    world.settle()
    assert world.runs() == []

    add_routine(world, "mine", on="queue")
    world.call("routines.enable", name="mine")
    world.settle()
    assert len(world.gates()) == 1


def test_one_unreadable_routine_is_named_and_stops_no_other(world, instant):
    add_routine(world, "bad", cron="61 * * * *")
    add_routine(world, "good", every="1h")
    world.configure(agents={"a": {"routines": ["bad", "good", "absent"]}})
    world.settle()

    headlines = {signal["subject"]: signal["headline"] for signal in world.signals()}
    assert "bad/SKILL.md: cron: '61 * * * *'" in headlines["a/bad"]
    assert "there is no routine 'absent'" in headlines["a/absent"]
    assert len(instant.specs) == 1


def test_a_routine_follows_another_with_its_result_but_never_itself(world, instant):
    add_routine(world, "collect", every="1d")
    add_routine(world, "publish", after="collect")
    add_routine(world, "ping", after="pong")
    add_routine(world, "pong", after="ping")
    world.configure(agents={"a": {"routines": ["collect"]}, "b": {"routines": ["publish", "ping", "pong"]}})
    instant.outcomes = [succeeded("Three things"), succeeded(), succeeded(status="gave_up")]
    world.settle()
    world.advance(DAY)

    assert [run["agent"] for run in world.runs()] == ["a", "b", "a"]
    assert "a finished collect (r1):\n> Three things" in instant.prompts[1]
    assert sum("follow itself" in signal["headline"] for signal in world.signals()) == 2


def test_idle_routines_take_turns_while_their_project_has_no_other_work(world, instant):
    world.project()
    add_routine(world, "second", rotation=2)
    add_routine(world, "first", rotation=1)
    world.configure(agents={"s": {"role": "steward", "project": "site", "routines": ["second", "first"]}})
    world.call("fleet.pause", name="site-worker")
    thread = world.do()["thread"]
    world.settle()
    assert why(world, "s/first") == [("not_idle", None)]

    world.call("threads.dismiss", thread=thread)
    world.settle()
    instant.pass_time(HOUR, 10 * MINUTE)
    assert [prompt.split()[2] for prompt in instant.prompts] == ["first", "second", "first"]
    assert [(at - START) / MINUTE for at in instant.times] == [0, 30, 60]


def test_downtime_or_a_pause_ends_in_one_catch_up(world, instant):
    world.configure(agents={"a": {"cron": "0 * * * *"}})
    world.settle()
    instant.restart()
    world.advance(3 * DAY + MINUTE)
    assert len(instant.specs) == 1

    world.call("fleet.pause", name="a")
    instant.pass_time(5 * HOUR, HOUR)
    world.call("fleet.resume", name="a")
    world.settle()
    assert len(instant.specs) == 2


def test_a_clock_that_is_set_back_repeats_nothing_and_stops_nothing(world, instant):
    world.configure(agents={"a": {"cron": "0 * * * *"}})
    world.settle()
    world.advance(HOUR)
    world.advance(-10 * MINUTE)
    world.advance(20 * MINUTE)
    assert len(instant.specs) == 1

    world.advance(365 * DAY)
    world.advance(-365 * DAY)
    world.advance(2 * HOUR)
    assert len(instant.specs) == 3


def test_a_new_schedule_owes_nothing_for_the_past(world, instant):
    world.configure(agents={"a": {"cron": "0 3 1 6 *"}})
    world.settle()
    world.advance(2 * DAY)
    world.configure(agents={"a": {"cron": "0 3 * * *"}})
    world.settle()
    world.call("routines.disable", name="a")
    world.settle()
    world.advance(2 * DAY)
    world.call("routines.enable", name="a")
    world.settle()

    assert instant.specs == []


def test_failures_back_off_until_a_success_and_reach_the_operator_once(world, instant):
    world.configure(agents={"a": {"cron": "0 * * * *"}})
    instant.outcomes = [failed("timeout")] * 3
    world.settle()
    instant.pass_time(4 * HOUR, HOUR)

    (signal,) = world.signals()
    assert signal["headline"].startswith("Raise timeout of a")
    assert why(world, "a") == [("backoff", START + 8 * HOUR)]
    instant.pass_time(5 * HOUR, HOUR)
    assert [(at - START) / HOUR for at in instant.times] == [1, 2, 4, 8, 9]
    assert world.signals() == []


def test_one_failed_catch_up_does_not_delay_the_next_instant(world, instant):
    world.configure(agents={"a": {"cron": "0 21 * * *"}})
    instant.outcomes = [failed("timeout")]
    world.settle()
    world.advance(4 * HOUR)

    assert why(world, "a") == [("not_due", START + DAY + HOUR)]


def test_files_left_without_a_project_are_named_and_only_scratch_expires(world):
    world.configure(agents={"reader": {}, "writer": {"read_only": False}})
    for name in ("reader", "writer"):
        world.call("agents.beat", agent=name)
        world.settle()
    kept = {e["agent"]: e["headline"] for e in world.call("fleet.feed", kind="folder.kept")["events"]}
    assert "kept for 30d in" in kept["reader"]
    folders = [Path(kept[name].partition(" in ")[2]) for name in ("reader", "writer")]

    world.advance(29 * DAY)
    assert [(folder / "notes.txt").exists() for folder in folders] == [True, True]
    world.advance(2 * DAY)
    assert [folder.exists() for folder in folders] == [False, True]


def test_a_known_reset_holds_beats_and_they_merge(world, instant):
    world.configure(agents={"a": {"cron": "0 * * * *"}})
    limited = failed("plan_limit")
    limited.status, limited.tally.resets_at = "limited", START + 4.5 * HOUR
    instant.outcomes = [limited]
    world.settle()
    instant.pass_time(4 * HOUR, HOUR)
    assert why(world, "a") == [("plan_limit", START + 4.5 * HOUR + 30)]

    world.advance(31 * MINUTE)
    assert [run["status"] for run in world.runs()] == ["limited", "succeeded"]


def test_three_days_logged_out_are_one_signal_and_leave_one_beat_waiting(world, instant):
    world.configure(agents={"a": {"cron": "0 * * * *"}})
    instant.usual = failed("logged_out")
    world.settle()
    instant.pass_time(72 * HOUR, 6 * HOUR)

    assert [signal["kind"] for signal in world.signals()] == ["logged_out"]
    with world.fleet.store.read() as tx:
        assert len(tx.all(wakes.select())) == 1
    assert {run["threadId"] for run in world.runs()} == {"t1"}


@pytest.mark.parametrize(("asked", "granted"), [(180, 180), (0, 10), (10**6, 24 * 60)])
def test_an_agent_chooses_its_next_beat_within_the_operators_bounds(world, asked, granted):
    world.configure(agents={"a": {"cron": "0 * * * *", "min_beat": "10m"}})
    choose = {"tool": "agents_set_next_beat", "input": {"minutes": asked, "reason": "CI is slow"}}
    world.script({"steps": [choose]}, {"repeat": True})
    world.settle()
    world.advance(HOUR)
    assert why(world, "a") == [("not_due", START + HOUR + granted * MINUTE)]

    world.advance(granted * MINUTE - 1)
    world.advance(1)
    assert [run["reason"] for run in world.runs()] == ["cron", "requested"]
    assert why(world, "a") == [("not_due", START + (granted // 60 + 2) * HOUR)]


def test_an_agent_without_a_schedule_cannot_give_itself_one(world):
    world.configure(agents={"a": {}})
    world.script({"steps": [{"tool": "agents_set_next_beat", "input": {"minutes": 5, "reason": "More"}}]})
    world.call("agents.beat", agent="a")
    world.settle()
    world.advance(HOUR)

    assert len(world.runs()) == 1
    assert "Only a routine with" in str(world.call("runs.logs", run="r1")["events"])


def test_a_question_parks_its_beat_and_is_not_asked_twice(world, instant):
    world.configure(agents={"a": {"every": "1h"}})
    instant.outcomes = [succeeded("Which one?", "needs_answer")] * 2
    world.settle()
    world.advance(HOUR)

    (signal,) = world.signals()
    world.call("asks.answer", ask=signal["subject"], text="The blue one")
    world.settle()
    assert "The blue one" in instant.prompts[2]
    assert instant.specs[2].session


def test_beat_on_a_worker_takes_a_ticket_and_starts_no_model_without_one(world):
    world.project()
    with pytest.raises(Refusal, match="No ticket of site is waiting"):
        world.call("agents.beat", agent="site-worker")

    queued = world.do()
    assert world.call("agents.beat", agent="site-worker")["thread"] == queued["thread"]


def test_tick_does_what_is_due_without_leaving_a_daemon(world):
    world.configure(agents={"a": {"every": "1h", "prompt": "Look"}})
    world.script({"steps": [{"tool": "agents_set_next_beat", "input": {"minutes": 90, "reason": "Later"}}]})

    assert world.cli("tick").stdout == "r1 succeeded: a, a\n"
    assert world.json("tick")["runs"] == []
    holds = world.json("why", "a")["holds"]
    assert [hold["kind"] for hold in holds] == ["not_due", "daemon_down"]
    assert "Later" in holds[0]["reason"]
    assert len(world.calls()) == 1
