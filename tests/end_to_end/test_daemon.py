"""A real daemon, driven through the command line."""

import json
import os
import random
import signal
import subprocess
import sys
import threading
from collections import Counter
from contextlib import suppress

import psutil
import pytest

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.daemon.address import running_daemon
from shiftboss.model.errors import Refusal
from shiftboss.model.files import is_locked
from tests.support.repos import git
from tests.support.world import BLOCK, edit, eventually

KILLS = int(os.environ.get("SHIFTBOSS_TEST_KILLS", "8"))
SEED = int(os.environ.get("SHIFTBOSS_TEST_SEED", "1"))


def gates():
    return call("gates.list")["gates"]


def runs():
    return call("runs.list", limit=10_000)["runs"][::-1]


def supervisors(world):
    """By the folder that they were given, so only this test's own."""
    found = psutil.process_iter(["cmdline"])
    return [
        p
        for p in found
        if "supervisor.py" in str(p.info["cmdline"]) and str(world.home.root) in " ".join(p.info["cmdline"])
    ]


@pytest.mark.parametrize("ends_meanwhile", [False, True])
def test_a_run_outlives_a_killed_daemon_and_is_adopted_whole(world, ends_meanwhile):
    world.script({"steps": [{"say": "before"}, BLOCK, *edit()["steps"], {"say": "after"}], "cost": 0.5})
    world.cli("do", "Survive")
    eventually(world.blocked)
    port = running_daemon(world.home).port
    world.kill_daemon()
    if ends_meanwhile:
        world.release()
        eventually(lambda: not supervisors(world))
    ensure_daemon()
    if not ends_meanwhile:
        world.release()

    (gate,) = eventually(gates)
    assert gate["costUsd"] == 0.5
    assert [event["text"] for event in call("runs.logs", run="r1")["events"] if event["kind"] == "text"] == [
        "before",
        "after",
    ]
    assert (len(world.calls()), running_daemon(world.home).port) == (1, port)


def test_a_second_daemon_refuses_and_drain_lets_the_live_run_finish(world):
    world.project(concurrency=1)
    world.script({"steps": [BLOCK, *edit()["steps"]]})
    world.cli("do", "First")
    call("work.do", text="Second", cwd=str(world.repo))
    eventually(world.blocked)
    assert "already running" in world.cli("up", "--foreground", expect=4).stderr

    drain = subprocess.Popen([sys.executable, "-m", "shiftboss", "drain"])
    eventually(lambda: call("fleet.status")["daemon"]["draining"])
    assert drain.poll() is None
    world.release()
    assert drain.wait() == 0
    assert not is_locked(world.home.daemon_lock)
    assert ([run["status"] for run in world.runs()], len(world.gates())) == (["succeeded"], 1)


def test_a_killed_real_cli_is_interrupted_keeps_its_files_and_resumes_its_session(world, real):
    real.script(real.shell(f"echo kept > a.txt; {BLOCK['shell']}"), real.result())
    world.do()
    world.settle(world.blocked)
    (supervisor,) = supervisors(world)
    tree = supervisor.children(recursive=True)
    supervisor.children()[0].kill()
    world.settle()
    world.advance(60)

    assert [run["status"] for run in world.runs()] == ["interrupted", "succeeded"]
    assert not any(process.is_running() for process in tree)
    assert [file["path"] for file in world.call("gates.show", gate=world.gates()[0]["id"])["files"]] == [
        "a.txt"
    ]


@pytest.mark.timeout(240 + 20 * KILLS)
def test_killing_the_daemon_and_its_runs_at_random_loses_and_doubles_nothing(world):
    """An operator queues, revises once and approves, while the daemon, a run or both are killed."""
    dice, queued = random.Random(SEED), []
    world.project(setup="true", check="test ! -e broken")
    world.script(edit("revised.txt", when="Once more", repeat=True), edit(repeat=True))

    def kill(daemon, runs_too):
        for supervisor in supervisors(world) if runs_too else ():
            with suppress(psutil.Error):
                supervisor.send_signal(signal.SIGKILL)
        if daemon:
            world.kill_daemon()

    def operate(add_work):
        """Each action is repeated until it is acknowledged. Returns whether anything is left to do."""
        status = call("fleet.status")
        for stuck in (s for s in status["signals"] if s["kind"] == "failing"):
            call("threads.retry", thread=stuck["subject"])
        for gate in gates():
            if any(file["path"] == "revised.txt" for file in call("gates.show", gate=gate["id"])["files"]):
                call("gates.approve", gate=gate["id"])
            else:
                call("gates.revise", gate=gate["id"], text="Once more")
        if add_work and not status["waiting"]:
            task = f"Task {dice.getrandbits(48):x}"
            call("work.do", text=task, cwd=str(world.repo))
            queued.append(task)
        return status["waiting"] or any(s["group"] in ("needs_you", "working") for s in status["signals"])

    for _ in range(KILLS):
        ensure_daemon()
        victims = dice.choice([(True, False), (True, False), (True, True), (False, True)])
        killer = threading.Timer(dice.uniform(0, 0.8), kill, victims)
        killer.start()
        while killer.is_alive():
            with suppress(Refusal):
                operate(add_work=True)
            killer.join(0.03)
    ensure_daemon()
    eventually(lambda: not operate(add_work=False))
    eventually(lambda: not list(world.home.root.glob("checkouts/*/.git")))

    assert queued
    branches = git(world.repo, "branch", "--list", "--format=%(refname:short)", "shiftboss/*").split()
    # A task whose acknowledgement was lost may have been stored all the same, but never twice.
    titles = Counter(title for _, title in {(run["threadId"], run["title"]) for run in runs()})
    assert set(titles.values()) == {1}
    assert set(queued) <= set(titles)
    assert sorted(branches) == sorted(f"shiftboss/{title.lower().replace(' ', '-')}" for title in titles)
    for branch in branches:
        assert git(world.repo, "diff", "--name-only", "main", branch).split() == ["notes.txt", "revised.txt"]
    finished = Counter(run["threadId"] for run in runs() if run["status"] == "succeeded")
    assert max(finished.values()) <= 2
    assert len(world.calls()) <= len(runs())
    assert {run["status"] for run in runs()} <= {"succeeded", "interrupted"}
    assert supervisors(world) == []
    print(json.dumps({"kills": KILLS, "tickets": len(titles), "runs": len(runs())}))
