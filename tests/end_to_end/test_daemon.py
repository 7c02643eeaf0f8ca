"""A real daemon, driven through the command line."""

import subprocess
import sys

import psutil
import pytest

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.daemon.address import running_daemon
from shiftboss.model.files import is_locked
from tests.support.world import BLOCK, edit, eventually


def gates():
    return call("gates.list")["gates"]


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
