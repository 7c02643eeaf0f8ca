"""What goes wrong in other tools that run agents unattended."""

import json
import os
import subprocess

from shiftboss.model.specs import Limits
from shiftboss.runner.process import Process
from tests.support.world import BLOCK, edit, eventually


def test_one_login_has_a_cap_on_its_live_runs_and_each_ticket_a_session_of_its_own(world):
    world.project(concurrency=3)
    world.configure(accounts={"scripted": {"max_runs": 1}})
    world.script({"steps": [BLOCK, *edit()["steps"]]}, edit())
    world.do("First")
    world.do("Second")
    world.settle(world.blocked)
    assert len(world.runs()) == 1
    assert any("scripted" in hold["reason"] and hold["kind"] == "capacity" for hold in world.holds())

    world.release()
    world.settle()
    assert [call["resumed"] for call in world.calls()] == [False, False]


def test_a_lost_runs_strays_are_told_from_a_process_with_the_same_command(tmp_path):
    own, other = Process(tmp_path / "own"), Process(tmp_path / "other")
    for process in (own, other):
        script = "echo $PPID > draft; mv draft supervisor; exec sleep 600"
        process.start(["sh", "-c", script], os.environ, process.folder, Limits(silence=600, total=600))
        eventually((process.folder / "supervisor").exists)
    os.kill(int((own.folder / "supervisor").read_text()), 9)
    assert own.wait().reason == "lost"
    other.stop()
    assert other.wait() == (-15, "stopped")


def test_a_pid_that_another_program_has_now_is_not_taken_for_the_daemon(world):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        world.home.daemon_lock.write_text(str(other.pid))
        world.home.daemon_address.write_text(json.dumps({"pid": other.pid, "port": 0}))
        world.cli("down")
        world.cli("up", "--port", "0")
        assert world.json("status")["daemon"]["pid"] != other.pid
        assert other.poll() is None


def test_a_run_never_waits_for_a_permission_or_an_answer(world, real):
    outside = world.user / "outside.txt"
    question = {
        "question": "Which?",
        "header": "Pick",
        "options": [{"label": x, "description": x} for x in "ab"],
    }
    asking = {
        "claude": [
            {"tool": "Write", "input": {"file_path": str(outside), "content": "x"}},
            {"tool": "AskUserQuestion", "input": {"questions": [question | {"multiSelect": False}]}},
        ],
        "codex": [
            real.shell(f"echo x > '{outside}'") | {"args": {"sandbox_permissions": "require_escalated"}},
        ],
    }
    real.script(*asking[real.account], real.shell("echo x > a.txt"), real.result())
    world.do()
    world.settle()
    assert ([run["status"] for run in world.runs()], len(world.gates())) == (["succeeded"], 1)
    assert not outside.exists()
