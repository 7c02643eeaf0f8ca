import json
import os
import plistlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from shiftboss.cli.client import call
from shiftboss.daemon.address import running_daemon
from shiftboss.daemon.environment import service_environment
from shiftboss.host.service import LaunchAgent, SystemdUnit
from shiftboss.model.files import read_tail
from shiftboss.model.home import Home
from tests.support.world import BLOCK, edit, eventually

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="systemd")
AWKWARD = {"PATH": '/usr/bin:/opt/50% "of" it\'s\\bin', "SHIFTBOSS_HOME": "/é x/$HOME\nExecStart=/bin/false"}


def put_on_path(root, name, script):
    program = root / "bin" / name
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    os.environ["PATH"] = f"{program.parent}:{os.environ['PATH']}"


@on_linux
def test_the_unit_passes_systemd_analyze_whatever_its_paths_hold(root):
    if not shutil.which("systemd-analyze"):
        pytest.skip("systemd-analyze is not installed")
    unit = SystemdUnit(Home.locate())

    def complaints(text):
        unit.write(text)
        command = ["systemd-analyze", "--user", "--man=no", "--generators=no", "verify", unit.file]
        done = subprocess.run(command, env=os.environ | {"XDG_RUNTIME_DIR": str(root)}, capture_output=True)
        return done.returncode, [line for line in done.stderr.decode().splitlines() if "shiftboss" in line]

    assert complaints(unit.render(service_environment(Home.locate()) | AWKWARD)) == (0, [])
    assert complaints(unit.render({}).replace("KillMode=process", "KillMode=gently"))[1]
    assert "\nKillMode=process\n" in unit.render({})


def test_the_launch_agent_leaves_runs_alone_and_stays_down_when_told():
    job = plistlib.loads(LaunchAgent(Home.locate()).render(AWKWARD).encode())

    assert job["EnvironmentVariables"] == AWKWARD
    assert job["AbandonProcessGroup"] is True
    assert job["KeepAlive"] == {"SuccessfulExit": False}


def test_the_environment_has_no_secret_and_nothing_of_one_shell(root):
    (root / "venv/bin").mkdir(parents=True)
    (root / "node/bin").mkdir(parents=True)
    (root / "fnm_multishells").mkdir()
    os.environ["PATH"] = f"{root}/node/bin:/usr/bin"
    plain = service_environment(Home.locate())

    (root / "fnm_multishells/17").symlink_to(root / "node")
    os.environ |= {
        "PATH": f"{root}/venv/bin:.:{root}/fnm_multishells/17/bin:/gone:/usr/bin/:/usr/bin",
        "VIRTUAL_ENV": str(root / "venv"),
        "ANTHROPIC_API_KEY": "made-up",
        "HTTPS_PROXY": "http://me:made-up@proxy.invalid",
        "SSH_AUTH_SOCK": "/tmp/agent.17",
    }

    assert service_environment(Home.locate()) == plain
    assert plain["PATH"].startswith(f"{root}/node/bin:/usr/bin:")


@pytest.fixture
def manager(world, root):
    """A stand-in for systemd. It reads back its `calls`, or the exit `statuses` of its daemons."""
    fake = Path(__file__).parents[1] / "support/fake_systemctl.py"
    put_on_path(root, "systemctl", f"exec '{sys.executable}' -S '{fake}' \"$@\"")
    put_on_path(root, "loginctl", "echo no")
    return lambda name: read_tail(world.user / "systemd" / name, 1_000).split()


@on_linux
def test_install_registers_only_what_changed_and_a_live_run_survives(world, manager):
    world.script({"steps": [BLOCK, *edit()["steps"]]})
    world.cli("up", "--port", "0")
    world.cli("do", "--now", "Outlive the daemon")
    eventually(world.blocked)

    world.configure(
        accounts={"scripted": {"pass_env": "A_KEY"}}, projects={"site": {"setup_env": ["A_TOKEN"]}}
    )
    os.environ["GH_TOKEN"] = "made-up"
    installed = world.json("service", "install")
    assert installed["missingVariables"] == ["A_KEY", "A_TOKEN", "GH_TOKEN"]
    assert "lacks A_KEY, A_TOKEN" in str(call("fleet.doctor"))
    world.configure(accounts={"scripted": {"pass_env": None}}, projects={"site": {"setup_env": None}})
    assert (installed["changed"], installed["running"]) == (True, True)
    assert "enable-linger" in installed["advice"][0]
    assert world.json("service", "install")["changed"] is False
    assert manager("calls") == ["stop", "daemon-reload", "enable", "start"]

    world.cli("down")
    world.cli("up")
    assert manager("calls")[4:] == ["stop", "start"]
    world.release()
    eventually(lambda: world.json("gates")["gates"])
    assert [run["status"] for run in world.json("runs")["runs"]] == ["succeeded"]

    world.cli("drain")
    # The manager restarts after any other status.
    assert eventually(lambda: manager("statuses")[1:] and manager("statuses")) == ["0", "0"]

    world.cli("up")
    world.cli("service", "uninstall")
    eventually(lambda: not running_daemon(world.home))
    assert world.json("service", "status") == {"installed": False, "running": False}


@on_linux
def test_down_after_a_crash_calls_off_the_restart(world, manager):
    SystemdUnit(world.home).write("")

    assert world.json("down") == {"stopped": False}
    assert manager("calls") == ["stop"]


@on_linux
def test_a_service_that_cannot_start_is_stopped_and_up_names_the_cause(world, manager):
    unit = SystemdUnit(world.home)
    unit.write(unit.render(service_environment(world.home)))
    world.home.config.write_text("max_runs = ")

    assert "fleet.toml" in world.cli("up", expect=2).stderr
    assert manager("calls") == ["start", "stop"]


def test_a_launch_agent_is_unloaded_only_to_call_off_a_restart_and_start_loads_it_again(root):
    state, calls = root / "state", root / "calls"
    script = f"""case $1 in print) exec cat '{state}';; bootout) rm '{state}';; esac; echo $1 >>'{calls}'"""
    put_on_path(root, "launchctl", script)
    agent = LaunchAgent(Home.locate())

    for said in ("not running", "spawn scheduled"):
        state.write_text(f"\tstate = {said}\n")
        agent.call_off_restart()
        agent.start()

    assert calls.read_text().split() == ["kickstart", "bootout", "bootstrap", "kickstart"]


def test_a_launch_agent_is_loaded_anew_only_once_the_old_one_has_gone(root):
    # The old job is still there for two more looks.
    script = f"""cd '{root}'; case $1 in
        bootout) touch one two;;
        print) rm one || rm two;;
        bootstrap) [ ! -e two ] && touch loaded;;
    esac"""
    put_on_path(root, "launchctl", script)

    LaunchAgent(Home.locate()).register()

    assert (root / "loaded").exists()


def test_without_a_manager_install_says_so_and_writes_nothing(world, root):
    for name in ("systemctl", "launchctl"):
        put_on_path(root, name, "echo 'Failed to connect to bus' >&2; exit 1")

    assert json.loads(world.cli("service", "install", "--json", expect=4).stdout)["outcome"] == "unavailable"
    assert not [*world.user.rglob("*.service"), *world.user.rglob("*.plist")]
