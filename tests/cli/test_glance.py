import json
import os
import subprocess
import sys
import time

import pytest

from shiftboss.cli import glance
from shiftboss.cli.usage_text import bar
from tests.accounts.helpers import read_usage, set_usage, stand_in
from tests.support.world import eventually


@pytest.fixture
def seen(world):
    world.configure(accounts={"unread": {"provider": "scripted", "home": str(world.user)}})
    read_usage(world, five_hour=(42, world.clock.now + 60), weekly=(7, world.clock.now + 86400))
    status = world.call("fleet.status")
    headline = "<b>Hi</b> | bash=/bin/evil\n---\x1b[2J"
    status["signals"] = [{"kind": "ask", "group": "needs_you", "subject": "--a1", "headline": headline}]
    return glance.Glance(status, world.call("usage.show")["accounts"])


def test_a_bar_is_empty_only_at_zero_and_full_only_at_the_limit():
    assert [bar(percent, 4) for percent in (0, 1, 50, 99, 130)] == ["░░░░", "█░░░", "██░░", "███░", "████"]


def test_each_format_shows_usage_and_keeps_an_agents_words_as_text(seen):
    assert glance.line(seen) == "1 needs you · scripted 5h 42% wk 7% · unread ?"
    waybar = json.loads(glance.waybar(seen))
    assert (waybar["class"], waybar["percentage"]) == ("needs-you", 42)
    assert "&lt;b&gt;Hi" in waybar["tooltip"]
    assert (
        glance.swiftbar(seen).splitlines()[2]
        == "a1: <b>Hi</b> ¦ bash=/bin/evil | emojize=false symbolize=false"
    )


def test_usage_and_the_plan_need_no_daemon(world):
    set_usage(world.agent_home, five_hour=(50, time.time() + 3600))
    assert f"5 hours  {bar(50)}  50%  resets" in world.cli("usage").stdout
    assert world.cli("status", "--format", "line").stdout == "stopped · scripted 5h 50%\n"
    pings = world.json("schedule", "plan", "--hours", "mon 8-12", "--accounts", "1", "--lanes", "1")["pings"]
    assert pings == [{"account": 0, "weekday": 0, "minute": minute} for minute in (300, 600)]


USE_THE_TRAY = """
import time
from PySide6.QtWidgets import QApplication
from shiftboss.cli.tray.app import Tray

def entries(menu):
    return {e.text(): e for a in menu.actions() for e in [a, *(a.menu().actions() if a.menu() else ())]}

def wait(condition):
    while not condition(entries(tray.menu)):
        application.processEvents()
        time.sleep(0.01)

application = QApplication([])
tray = Tray()
tray.look()
wait(lambda shown: "no reading yet" in shown)
entries(tray.menu)["Refresh usage"].trigger()
wait(lambda shown: any(text.startswith("5 hours 50%") for text in shown))
for switch in ("Pause", "Planned pings"):
    before = entries(tray.menu)[switch]
    before.trigger()
    wait(lambda shown: shown[switch] is not before and shown[switch].isChecked())
said = []
tray.said.connect(said.append)
entries(tray.menu)["Terminal as this account"].trigger()
entries(tray.menu)["Wake from sleep"].trigger()
wait(lambda shown: said)
print(tray.icon.toolTip(), said)
time.sleep(0.2)
"""


def test_the_trays_entries_call_the_same_actions(world):
    opened = world.root / "opened"
    terminal = stand_in(
        world.root, "term", f"import sys; open({str(opened)!r}, 'w').write(' '.join(sys.argv))"
    )
    set_usage(world.agent_home, five_hour=(50, time.time() + 3600))
    env = os.environ | {"QT_QPA_PLATFORM": "offscreen", "TERMINAL": str(terminal)}
    done = subprocess.run(
        [sys.executable, "-c", USE_THE_TRAY], env=env, capture_output=True, text=True, timeout=120
    )

    assert "Shiftboss: paused, stopped · scripted 5h 50%" in done.stdout, done.stderr
    assert "shiftboss wake install" in done.stdout
    assert world.call("schedule.show")["pingsOn"]
    assert eventually(lambda: opened.exists() and opened.read_text()).endswith("shiftboss run scripted")
