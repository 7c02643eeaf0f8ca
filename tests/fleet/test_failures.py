"""What each kind of failure costs, and how work goes on after it."""

import os
import shutil
import sqlite3

from sqlalchemy import event as sa_event

from shiftboss.model.clock import DAY, HOUR, MINUTE, from_iso
from tests.support.world import BLOCK, edit

OVERLOADED = {"fail": {"api_error_status": 529}}
OFFLINE = {"fail": {"api_error": "connection_failed"}}
LIMITED = {"fail": {"api_error": "usage_limit_reached"}}


def wait_out_holds(world, times):
    """How long each hold lasted."""
    waits = []
    for _ in range(times):
        (hold,) = world.holds()
        waits.append(round(from_iso(hold["until"]) - world.clock.now))
        world.advance(waits[-1])
    return waits


def test_transient_failures_back_off_and_the_third_needs_the_operator(world):
    world.script(OVERLOADED | {"repeat": True})
    world.do()
    world.settle()
    assert wait_out_holds(world, 2) == [30, 60]
    world.advance(DAY)
    assert [run["failure"] for run in world.runs()] == ["transient"] * 3
    assert [signal["kind"] for signal in world.signals()] == ["failing"]


def test_being_offline_or_limited_spends_no_attempt(world):
    world.script(*[OFFLINE] * 3, *[LIMITED] * 3, edit())
    world.do("The task")
    world.settle()
    assert wait_out_holds(world, 6) == [30, 60, 120, 15 * MINUTE, 30 * MINUTE, HOUR]
    assert len(world.gates()) == 1
    # No model had answered, so the task is sent again.
    assert "The task" in world.calls()[-1]["prompt"]


def test_a_note_that_the_model_never_heard_is_sent_again(world):
    world.script(edit(), OFFLINE, edit())
    world.do()
    world.settle()
    world.call("gates.revise", gate=world.gates()[0]["id"], text="The note")
    world.settle()
    world.advance(MINUTE)
    assert ["The note" in call["prompt"] for call in world.calls()] == [False, True, True]


def test_a_cli_that_dies_is_resumed_with_its_files_and_an_unknown_cost(world):
    world.script(edit("first.txt", exit=137), edit("second.txt", cost=0.25))
    world.do()
    world.settle()
    assert [(run["status"], run["costUsd"]) for run in world.runs()] == [
        ("interrupted", None),
        ("succeeded", 0.25),
    ]
    assert world.calls()[1]["session"] == world.calls()[0]["session"]
    detail = world.call("gates.show", gate=world.gates()[0]["id"])
    assert [file["path"] for file in detail["files"]] == ["first.txt", "second.txt"]
    assert detail["gate"]["costUsd"] is None
    assert world.call("fleet.spend")["total"]["runsWithoutCost"] == 1


def test_a_silent_cli_times_out(world):
    world.project()
    world.configure(agents={"hasty": {"role": "worker", "project": "site", "silence_timeout": "1s"}})
    world.script({"steps": [BLOCK]})
    world.do()
    world.settle()
    assert [run["failure"] for run in world.runs()] == ["timeout"]


def test_without_a_sandbox_nothing_runs_until_there_is_one(world):
    tools, path = world.root / "bin", os.environ["PATH"]
    tools.mkdir()
    for name in ("git", "apt-get"):
        (tools / name).symlink_to(shutil.which("git"))
    world.do()
    os.environ["PATH"] = str(tools)
    world.settle()
    (signal,) = world.signals()
    assert "sudo apt-get install bubblewrap socat" in signal["headline"]
    assert world.calls() == []

    os.environ["PATH"] = path
    world.advance(MINUTE)
    assert [signal["kind"] for signal in world.signals()] == ["approval"]


def test_a_broken_edit_of_fleet_toml_leaves_the_last_good_one_running(world):
    world.do()
    good = world.home.config.read_text()
    world.home.config.write_text(good + 'chek = "make"\n')
    world.restart()
    world.settle()
    broken, gate = world.signals()
    assert "projects.site.chek: unknown key" in broken["headline"]
    assert gate["kind"] == "approval"

    world.home.config.write_text(good)
    assert len(world.signals()) == 1


def test_a_repository_that_vanishes_holds_its_work_until_it_is_back(world):
    world.do()
    world.repo.rename(world.root / "moved")
    for _ in range(3):
        world.advance(2, faults_expected=True)
    assert str(world.repo) in str(world.signals())
    assert world.calls() == []

    (world.root / "moved").rename(world.repo)
    world.advance(HOUR)
    assert [signal["kind"] for signal in world.signals()] == ["approval"]


def test_a_run_that_ends_while_the_database_is_locked_is_closed_afterwards(world):
    world.script({"steps": [*edit()["steps"], BLOCK]})
    world.do()
    world.settle(world.blocked)
    impatient = "PRAGMA busy_timeout=1"
    sa_event.listen(
        world.fleet.store.engine, "checkout", lambda connection, *_: connection.execute(impatient)
    )
    intruder = sqlite3.connect(world.home.database, timeout=60)
    intruder.execute("BEGIN IMMEDIATE")
    world.release()
    world.settle(faults_expected=True)
    assert "locked" in world.fleet.tasks.faults()["following r1"].message

    intruder.close()
    world.advance(MINUTE)
    assert (len(world.calls()), len(world.gates())) == (1, 1)


def test_a_clock_that_is_set_back_does_not_strand_queued_work(world):
    world.call("fleet.pause")
    world.do()
    world.clock.now -= DAY
    world.call("fleet.resume")
    world.settle()
    assert len(world.gates()) == 1
