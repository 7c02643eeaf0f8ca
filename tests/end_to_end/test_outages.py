"""What the fleet relies on hangs, goes away or jumps, and work goes on once it is back."""

import os
import shutil
import signal
import socket
import subprocess

import psutil
import pytest

from shiftboss.delivery import implement
from shiftboss.git import repository
from shiftboss.model.clock import DAY, HOUR, MINUTE
from shiftboss.model.errors import Refusal
from shiftboss.providers import brief_process
from tests.support.repos import add_origin, commit, git, make_repository
from tests.support.world import BLOCK, edit, eventually


def files_at_gate(world):
    (gate,) = world.gates()
    return [file["path"] for file in world.call("gates.show", gate=gate["id"])["files"]]


def delete_mirrors(world):
    shutil.rmtree(world.home.mirror("site"))


def test_a_gate_whose_mirror_was_deleted_is_restored_from_its_checkout_and_delivered(world):
    world.do()
    world.settle()
    (gate,) = world.gates()
    delete_mirrors(world)
    with pytest.raises(Refusal, match="A running daemon restores it"):
        files_at_gate(world)

    world.settle()
    assert files_at_gate(world) == ["notes.txt"]
    branch = world.call("gates.approve", gate=gate["id"])["branch"]
    assert (git(world.repo, "rev-parse", branch), len(world.calls())) == (gate["commit"], 1)


def test_a_run_whose_mirror_is_deleted_under_it_keeps_its_work(world):
    world.script({"steps": [*edit()["steps"], BLOCK]})
    world.do()
    world.settle(world.blocked)
    delete_mirrors(world)
    world.settle(lambda: list(world.home.mirror("site").glob("refs/shiftboss/kept/*[0-9a-f]")))
    world.release()
    world.settle()
    assert files_at_gate(world) == ["notes.txt"]


def test_work_that_was_only_in_a_deleted_mirror_is_named_and_can_be_done_afresh(world):
    world.do()
    world.settle()
    world.restart()
    delete_mirrors(world)
    shutil.rmtree(world.home.root / "checkouts")
    world.settle(faults_expected=True)
    (lost,) = world.signals()
    assert (lost["headline"], world.gates()) == ("Lost: Add a note", [])
    assert "A retry starts it afresh" in lost["detail"]

    world.call("threads.retry", thread=lost["subject"])
    world.settle(faults_expected=True)
    assert files_at_gate(world) == ["notes.txt"]
    assert [call["resumed"] for call in world.calls()] == [False, False]


class Remote:
    """`git daemon` on loopback, as the origin of the world's repository."""

    def __init__(self, world):
        self.bare = add_origin(world.repo, world.root / "served/site.git")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        git(world.repo, "remote", "set-url", "origin", f"git://127.0.0.1:{self.port}/site.git")
        self._program = f"{git(world.repo, '--exec-path')}/git-daemon"
        self._start()

    def fail(self, how):
        self.close() if how == "refuses" else self._server.send_signal(signal.SIGSTOP)

    def recover(self):
        self.close()
        self._start()

    def close(self):
        self._server.kill()
        self._server.wait()

    def _start(self):
        options = ("--export-all", "--reuseaddr", "--enable=receive-pack", "--listen=127.0.0.1")
        self._server = subprocess.Popen(
            [self._program, *options, f"--port={self.port}", f"--base-path={self.bare.parent}"]
        )
        eventually(lambda: psutil.Process(self._server.pid).net_connections())


@pytest.fixture
def remote(world):
    remote = Remote(world)
    yield remote
    remote.close()


@pytest.mark.parametrize("how", ["refuses", "hangs"])
def test_work_goes_on_without_its_remote_and_is_pushed_when_that_is_back(world, remote, monkeypatch, how):
    world.project(delivery="push")
    remote.fail(how)
    with monkeypatch.context() as impatient:
        impatient.setattr(repository, "_FETCH_TIMEOUT", 0.3)
        impatient.setattr("shiftboss.delivery.destination.REMOTE_TIMEOUT", 0.3)
        impatient.setattr(implement, "REMOTE_TIMEOUT", 0.3)
        assert "origin could not be reached" in world.do()["warnings"][0]
        world.settle()
        (gate,) = world.gates()
        with pytest.raises(Refusal, match="approved but not yet delivered"):
            world.call("gates.approve", gate=gate["id"])
        for _ in range(3):
            world.advance(MINUTE, faults_expected=True)
        assert [signal["subject"] for signal in world.signals()] == ["performing g1"]

    remote.recover()
    world.advance(5 * MINUTE)
    assert git(remote.bare, "rev-parse", "shiftboss/add-a-note") == gate["commit"]
    assert (world.signals(), len(world.calls())) == ([], 1)


def test_a_remote_that_hangs_delays_no_other_project(world, remote, monkeypatch):
    world.do("Waits for its remote")
    monkeypatch.setattr(repository, "_FETCH_TIMEOUT", HOUR)
    remote.fail("hangs")
    world.clock.now += MINUTE
    world.call("work.do", text="Elsewhere", cwd=str(make_repository(world.user / "other")))
    world.settle(world.gates)
    assert [gate["title"] for gate in world.gates()] == ["Elsewhere"]

    remote.recover()
    world.settle()
    assert len(world.gates()) == 2


def test_a_lock_that_a_killed_fetch_left_does_not_keep_work_on_an_old_base(world):
    add_origin(world.repo, world.root / "origin.git")
    world.do("First")
    newest = commit(world.repo, {"new.txt": ""})
    git(world.repo, "push", "--quiet", "origin", "main")
    (lock := world.repo / ".git/refs/shiftboss/origin/main.lock").touch()
    os.utime(lock, (0, 0))
    queued = world.do("Second")
    assert (queued["baseCommit"], queued["warnings"]) == (newest, [])


@pytest.mark.parametrize("provider", ["claude", "codex"])
def test_a_cli_whose_own_commands_hang_is_named_and_leaves_no_process(world, monkeypatch, provider):
    launcher, children = world.root / provider, world.root / "children"
    launcher.write_text(f"#!/bin/sh\nsleep 600 &\necho $! >> '{children}'\nwait\n")
    launcher.chmod(0o755)
    os.environ[f"SHIFTBOSS_{provider.upper()}_BIN"] = str(launcher)
    monkeypatch.setattr(brief_process, "TIMEOUT", 0.5)
    world.configure(accounts={"hung": {"provider": provider}})

    findings = {finding["name"]: finding for finding in world.call("fleet.doctor")["findings"]}
    assert "--version` did not answer" in findings["account hung"]["detail"]
    usage = {account["id"]: account for account in world.call("usage.refresh")["accounts"]}
    assert usage["hung"]["windows"] == []
    assert "did not answer" in str(usage["hung"])
    world.do()
    world.settle()

    assert len(world.gates()) == 1
    eventually(lambda: not any(map(is_alive, children.read_text().split())))


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_clock_that_jumps_a_year_ahead_during_a_run_neither_ends_nor_doubles_it(world):
    world.script({"steps": [*edit()["steps"], BLOCK]}, edit(repeat=True))
    world.do()
    world.settle(world.blocked)
    world.clock.now += 365 * DAY
    world.do("Asked for a year later")
    world.settle(world.gates)
    world.release()
    world.settle()
    world.advance(365 * DAY)
    assert ([run["status"] for run in world.runs()], len(world.gates())) == (["succeeded"] * 2, 2)


@pytest.mark.parametrize("restart", [False, True])
def test_waits_that_began_while_the_clock_was_ahead_do_not_last_until_then(world, restart):
    world.script({"fail": {"api_error_status": 529}}, edit())
    world.clock.now += 365 * DAY
    world.do()
    world.settle()
    if restart:
        world.restart()
    world.advance(-365 * DAY)
    assert len(world.runs()) == 1
    world.advance(HOUR)
    assert files_at_gate(world) == ["notes.txt"]
