"""Every system tool here is a stand-in that only writes down how it was called."""

import ast
import json
import os
import plistlib
import shlex
import sys

import pytest

from shiftboss.host.power import Inhibitor
from shiftboss.host.wake_helper import Helper, Linux, MacOS, Request, read_request
from shiftboss.host.wake_service import SOURCE, WakeService
from shiftboss.model.errors import Unavailable
from shiftboss.model.home import Home
from tests.support.world import START, eventually

NOW, HOUR = int(START), 3600
PRESENCE = {
    Linux: {True: "7 1000 me\nClass=user\nIdleHint=no", False: "7 1000 me\nClass=user\nIdleHint=yes"},
    MacOS: {True: '"HIDIdleTime" = 5000000000', False: '"HIDIdleTime" = 9000000000000'},
}


class Machine:
    def __init__(self, root, system=Linux):
        self.tools, self.file, self.system = root / "tools", root / "wake.json", system
        self.tools.mkdir()
        (self.tools / "calls").touch()
        for name in ("rtcwake", "pmset", "systemctl", "sudo", "loginctl", "ioreg"):
            self.tool(name, f'echo "{name} $*" >> "${{0%/*}}/calls"')
        self.helper = Helper(system(str(self.tools)), str(self.file), os.getuid())

    def tool(self, name, script):
        (self.tools / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.tools / name).chmod(0o755)

    def someone_is_there(self, there):
        for name in ("loginctl", "ioreg"):
            self.tool(name, f"echo '{PRESENCE[self.system][there]}'")

    def ask(self, *wakes, busy_until=0):
        self.file.write_text(json.dumps({"wakes": wakes, "busy_until": busy_until}))

    def run(self, start, seconds):
        for now in range(start, start + seconds, 60):
            self.helper.tick(now)

    def calls(self):
        return (self.tools / "calls").read_text().splitlines()

    def slept(self):
        return any("suspend" in call or "sleepnow" in call for call in self.calls())


def test_the_helper_imports_the_standard_library_alone_and_parses_on_an_old_python():
    tree = ast.parse(SOURCE.read_text(), feature_version=(3, 9))
    modules = {alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names}
    modules |= {node.module for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    assert modules <= sys.stdlib_module_names


def test_it_takes_twelve_wakes_within_two_days_at_most_each_45_seconds_early(root):
    machine = Machine(root)
    machine.ask(
        NOW - 5,
        NOW + 49 * HOUR,
        "1; reboot",
        True,
        None,
        [1],
        1e999,
        float("nan"),
        NOW + HOUR + 30,
        NOW + HOUR,
    )
    assert read_request(machine.file, os.getuid(), NOW).alarms == (NOW + HOUR - 45,)
    machine.ask(*range(NOW + HOUR, NOW + 40 * HOUR, HOUR))
    assert len(read_request(machine.file, os.getuid(), NOW).alarms) == 12


@pytest.mark.parametrize("kind", ["missing", "link", "pipe", "folder", "huge", "deep", "list", "foreign"])
def test_any_other_file_asks_for_nothing(root, kind):
    file, good = root / "wake.json", json.dumps({"wakes": [NOW + HOUR]})
    (root / "good").write_text(good)
    makers = {
        "missing": lambda: None,
        "link": lambda: file.symlink_to(root / "good"),
        "pipe": lambda: os.mkfifo(file),
    }
    texts = {"huge": good + " " * 5000, "deep": "[" * 4000, "list": "[]", "foreign": good}
    (makers | {"folder": file.mkdir}).get(kind, lambda: file.write_text(texts[kind]))()
    assert read_request(file, os.getuid() + (kind == "foreign"), NOW) == Request()


def test_on_linux_the_clock_is_set_for_the_next_wake_and_cleared_only_if_it_was_ours(root):
    machine = Machine(root)
    machine.run(NOW, 120)
    machine.ask(NOW + 300, NOW + HOUR)
    machine.run(NOW + 120, 240)
    machine.file.unlink()
    machine.run(NOW + 360, 120)
    times = [f"rtcwake --mode no --time {NOW + wake - 45}" for wake in (300, HOUR)]
    assert machine.calls() == [*times, "rtcwake --mode disable"]


def test_on_a_mac_only_changed_wakes_are_scheduled_or_cancelled(root):
    machine = Machine(root, MacOS)
    machine.ask(NOW + HOUR, NOW + 2 * HOUR)
    machine.run(NOW, 120)
    machine.ask(NOW + 2 * HOUR)
    machine.run(NOW + 120, 60)
    first, _, cancelled = machine.calls()
    assert cancelled == first.replace("schedule", "schedule cancel")


@pytest.mark.parametrize("system", [Linux, MacOS])
@pytest.mark.parametrize(
    ("woken_after", "there", "sleeps"),
    [(HOUR - 40, False, True), (HOUR - 40, True, False), (HOUR // 2, False, False)],
)
def test_it_goes_back_to_sleep_only_after_its_own_alarm_once_idle_and_with_nobody_there(
    root, system, woken_after, there, sleeps
):
    machine, woken = Machine(root, system), NOW + woken_after
    machine.someone_is_there(there)
    machine.ask(NOW + HOUR, busy_until=woken + 400)
    machine.run(NOW, 60)
    machine.run(woken, 400)
    assert not machine.slept()
    machine.run(woken + 420, 60)
    assert machine.slept() == sleeps


def test_it_stays_awake_when_it_cannot_tell_whether_anyone_is_there(root):
    machine = Machine(root)
    machine.tool("loginctl", "exit 1")
    machine.ask(NOW + HOUR)
    machine.run(NOW, 60)
    machine.run(NOW + HOUR - 40, 600)
    assert not machine.slept()


def test_the_service_runs_a_root_owned_copy_with_the_systems_python(root):
    home = Home(root / '100% "$x"')
    linux, mac = (WakeService(home, platform, root) for platform in ("linux", "darwin"))
    start = next(line for line in linux.render().splitlines() if line.startswith("ExecStart="))
    words = shlex.split(start.partition("=")[2].replace("%%", "%").replace("$$", "$"))

    expected = [
        "/usr/bin/python3",
        "-I",
        "-S",
        str(linux.helper),
        str(home.root / "wake.json"),
        str(os.getuid()),
    ]
    assert words == expected
    assert plistlib.loads(mac.render().encode())["ProgramArguments"][3:5] == [str(mac.helper), expected[4]]


def test_install_goes_through_sudo_and_waking_cannot_be_enabled_before(world):
    machine, repo = Machine(world.root), world.repo
    os.environ["PATH"] = str(machine.tools)
    world.cli("wake", "install", cwd=repo)

    assert f"sudo install -o 0 -g 0 -m 0644 {SOURCE} {WakeService(world.home).helper}" in machine.calls()
    with pytest.raises(Unavailable, match="shiftboss wake install"):
        world.call("schedule.set", wake=True)


def test_the_inhibitor_holds_until_it_is_released():
    os.environ["WAKEPY_FAKE_SUCCESS"] = "1"
    inhibitor = Inhibitor(patience=0)
    inhibitor.want(True)
    assert eventually(lambda: inhibitor.active)
    inhibitor.want(False)
    assert eventually(lambda: not inhibitor.active)
