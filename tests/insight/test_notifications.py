import json
import os
import stat
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from shiftboss.fleet.obstacles import clear, obstruct
from shiftboss.insight.notifications.schedule import Told, due_message
from shiftboss.model.clock import DAY, HOUR, MINUTE
from shiftboss.model.errors import InvalidInput, Refusal
from shiftboss.model.signals import Signal


@pytest.fixture
def ntfy():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if server.status == 200:
                server.received.append(body)
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received, server.status = [], 200
        server.url = f"ntfy://127.0.0.1:{server.server_port}/secret-topic?mode=private"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def desktop(root, world):
    """A notify-send or osascript that writes down its last two arguments."""
    shown = root / "shown"
    shown.touch()
    (root / "bin").mkdir()
    for name in ("notify-send", "osascript"):
        (root / "bin" / name).write_text(
            f"#!/bin/sh\nshift $(($# - 2)); printf '%s|%s\\0' \"$@\" >> '{shown}'\n"
        )
        (root / "bin" / name).chmod(0o755)
    os.environ |= {"PATH": f"{root / 'bin'}:{os.environ['PATH']}", "DBUS_SESSION_BUS_ADDRESS": "disabled:"}
    world.configure(notifications={"desktop": True})
    return lambda: shown.read_text().split("\0")[:-1]


def trouble(world, kind="billing", headline="Check the bill", **options):
    with world.fleet.store.write() as tx:
        obstruct(tx, "fleet", kind, headline, holds_work=False, **options)


def times_told(arrivals, days):
    """The minutes at which messages go out, for signals that arrive at these minutes."""
    told, sent = {}, []
    for now in range(0, days * DAY + 1, 10 * MINUTE):
        waiting = [
            Signal(kind="approval", group="needs_you", subject=f"g{at}", headline="Review")
            for at in arrivals
            if at * MINUTE <= now
        ]
        if message := due_message(waiting, told, now, reminders=True):
            told |= {key: Told(told[key].first if key in told else now, now) for key in message.about}
            sent.append(now // MINUTE)
    return sent


def test_reminders_come_after_an_hour_four_hours_and_then_daily():
    assert [minute / 60 for minute in times_told([0], days=3)] == [0, 1, 4, 24, 48, 72]


def test_a_nights_worth_of_gates_shares_one_daily_reminder():
    sent = times_told(range(0, 480, 30), days=5)

    assert len([minute for minute in sent if minute * MINUTE > 2 * DAY]) == 3


def test_only_what_needs_you_is_told_once_also_across_a_restart(any_database, world, desktop):
    trouble(world, "plan_limit", needs_operator=False)
    world.settle()
    assert desktop() == []

    trouble(world)
    world.advance(10)
    world.restart()
    world.advance(30 * MINUTE)
    assert desktop() == ["Shiftboss needs you|fleet: Check the bill"]

    world.advance(30 * MINUTE)
    assert desktop()[1:] == ["Shiftboss still needs you|fleet: Check the bill"]

    with world.fleet.store.write() as tx:
        clear(tx, "fleet", "billing")
    world.advance(4 * HOUR)
    assert len(desktop()) == 2
    trouble(world)
    world.advance(10)
    assert desktop()[2].startswith("Shiftboss needs you")


def test_reminders_can_be_turned_off(world, desktop):
    world.configure(notifications={"reminders": False})
    trouble(world)
    world.settle()
    world.advance(2 * DAY)

    assert len(desktop()) == 1


def test_away_mutes_the_desktop_but_not_the_phone_and_words_stay_words(world, desktop, ntfy):
    world.call("notifications.add", url=ntfy.url)
    world.call("presence.set", state="away")
    trouble(world, headline="<!channel> @everyone $(id) \x1b[2J", detail="a private log")
    world.settle()

    (message,) = ntfy.received
    assert message["title"] == "Shiftboss needs you"
    assert message["message"] == "fleet: ‹!channel› @ everyone $(id) ‹U+001B›[2J"
    assert desktop() == []

    world.call("presence.set", state="back")
    world.advance(10)
    assert (len(desktop()), len(ntfy.received)) == (1, 1)


def test_a_channel_that_fails_is_retried_alone_and_its_address_is_never_shown(world, desktop, ntfy):
    added = world.call("notifications.add", url=f" {ntfy.url}\n")
    ntfy.status = 500
    trouble(world)
    world.settle(faults_expected=True)
    faults = world.fleet.tasks.faults()
    assert list(faults) == [f"notifying {added['channel']}"]

    ntfy.status = 200
    world.advance(10)
    assert (len(desktop()), len(ntfy.received)) == (1, 1)

    shown = (
        faults,
        world.call("notifications.list"),
        world.call("network.list"),
        world.home.config.read_text(),
    )
    assert "secret-topic" not in str(shown)
    assert stat.S_IMODE((world.home.root / "notify.urls").stat().st_mode) == 0o600
    world.call("notifications.remove", channel=added["channel"])
    assert world.call("notifications.list")["channels"] == ["desktop"]


def test_a_wrong_address_is_refused_and_so_is_a_test_without_a_channel(world):
    world.configure(notifications={"desktop": False})

    with pytest.raises(InvalidInput, match="not an Apprise address"):
        world.call("notifications.add", url="pager-4711")
    with pytest.raises(Refusal, match="notify add"):
        world.call("notifications.test")


def test_a_notification_leads_to_its_gate(world, ntfy):
    world.configure(public_url="https://laptop.example.ts.net")
    world.call("notifications.add", url=ntfy.url)
    world.do()
    world.settle()
    world.advance(10)

    assert ntfy.received[-1]["message"].endswith("\nhttps://laptop.example.ts.net/review/g1")
