"""Wakes this machine for Shiftboss, and puts it back to sleep: `wake_helper.py REQUEST_FILE UID`.

This is the only part that runs as root. It is installed as a root-owned copy, uses the standard library
of the system's Python (3.9 or newer) alone, and takes nothing from the request file but numbers:

    {"wakes": [EPOCH_SECONDS, ...], "busy_until": EPOCH_SECONDS}
"""

from __future__ import annotations

import json
import os
import re
import signal
import stat
import subprocess
import sys
import time
from typing import NamedTuple

MAX_BYTES = 4096
MAX_WAKES = 12
HORIZON = 48 * 3600
LEAD = 45
TICK = 15
# After a wake, the daemon has this long to say that it is busy.
_GRACE = 180
_TOOLS = "/usr/sbin:/usr/bin:/sbin:/bin"


class Request(NamedTuple):
    alarms: tuple[int, ...] = ()
    busy_until: float = 0


def read_request(path: str, uid: int, now: float) -> Request:
    """Anything but a small, regular file of the operator's own asks for nothing."""
    try:
        with os.fdopen(
            os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY), "rb"
        ) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode) or status.st_uid != uid or status.st_size > MAX_BYTES:
                return Request()
            given = json.loads(file.read(MAX_BYTES))
        wanted = sorted(at for at in given["wakes"] if type(at) in (int, float) and now < at <= now + HORIZON)
        busy_until = float(given.get("busy_until", 0))
    except (OSError, ValueError, TypeError, KeyError, OverflowError, RecursionError):
        return Request()
    alarms: list[int] = []
    for alarm in (int(at) - LEAD for at in wanted):
        if alarm > now and (not alarms or alarm >= alarms[-1] + 60):
            alarms.append(alarm)
    return Request(tuple(alarms[:MAX_WAKES]), busy_until)


class Linux:
    def __init__(self, tools: str) -> None:
        self.tools = tools

    def arm(self, armed: tuple[int, ...], alarms: tuple[int, ...]) -> tuple[int, ...]:
        """The clock holds one alarm. The next is set after that one has rung."""
        if alarms[:1] == armed[:1]:
            return alarms
        arguments = ("--mode", "no", "--time", str(alarms[0])) if alarms else ("--mode", "disable")
        return armed if run(self.tools, "rtcwake", *arguments) is None else alarms

    def untouched_for(self, seconds: float) -> bool:
        listed = run(self.tools, "loginctl", "list-sessions", "--no-legend")
        if listed is None:
            return False
        for session in (line.split()[0] for line in listed.splitlines() if line.strip()):
            shown = run(self.tools, "loginctl", "show-session", session) or ""
            facts = dict(line.partition("=")[::2] for line in shown.splitlines())
            is_person = facts.get("Class", "user").startswith("user")
            if is_person and "yes" not in (facts.get("IdleHint"), facts.get("LockedHint")):
                return False
        return True

    def sleep(self) -> None:
        run(self.tools, "systemctl", "suspend", "--check-inhibitors=yes")


class MacOS:
    def __init__(self, tools: str) -> None:
        self.tools = tools

    def arm(self, armed: tuple[int, ...], alarms: tuple[int, ...]) -> tuple[int, ...]:
        for alarm in sorted({*armed} - {*alarms}):
            self._schedule("cancel", "wake", alarm=alarm)
        return tuple(alarm for alarm in alarms if alarm in armed or self._schedule("wake", alarm=alarm))

    def untouched_for(self, seconds: float) -> bool:
        idle = re.search(r'"HIDIdleTime" = (\d+)', run(self.tools, "ioreg", "-c", "IOHIDSystem") or "")
        # Someone may be watching a film, or be logged in from elsewhere, without touching anything.
        held = run(self.tools, "pmset", "-g", "assertions")
        in_use = held is None or re.search(
            r"^\s*(PreventUserIdleDisplaySleep|NetworkClientActive)\s+1", held, re.M
        )
        return bool(idle and int(idle[1]) / 1e9 >= seconds and not in_use)

    def sleep(self) -> None:
        run(self.tools, "pmset", "sleepnow")

    def _schedule(self, *verb: str, alarm: int) -> bool:
        when = time.strftime("%m/%d/%y %H:%M:%S", time.localtime(alarm))
        return run(self.tools, "pmset", "schedule", *verb, when, "shiftboss") is not None


def run(tools: str, *argv: str) -> str | None:
    """Its output, or None if it failed."""
    try:
        return subprocess.run(
            argv,
            env={"PATH": tools},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=30,
            check=True,
        ).stdout
    except (OSError, ValueError, subprocess.SubprocessError) as error:
        print(error, file=sys.stderr)
        return None


class Helper:
    def __init__(self, system: Linux | MacOS, path: str, uid: int) -> None:
        self.system, self.path, self.uid = system, path, uid
        self.armed: tuple[int, ...] = ()
        self.last_tick: float | None = None
        # Set while the machine is awake only because of our alarm.
        self.woken_at: float | None = None

    def tick(self, now: float) -> None:
        if self.last_tick is not None and now - self.last_tick > 4 * TICK:
            self.woken_at = now if any(-TICK <= now - alarm <= 60 for alarm in self.armed) else None
        self.last_tick = now
        request = read_request(self.path, self.uid, now)
        self.armed = self.system.arm(self.armed, request.alarms)
        if self.woken_at is None or now < self.woken_at + _GRACE:
            return
        if not self.system.untouched_for(now - self.woken_at - TICK):
            # From here on, the machine is that person's to put to sleep.
            self.woken_at = None
        elif now > request.busy_until and not any(alarm < now + _GRACE for alarm in self.armed):
            self.woken_at = None
            self.system.sleep()


def main(path: str, uid: str) -> None:
    helper = Helper((MacOS if sys.platform == "darwin" else Linux)(_TOOLS), path, int(uid))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        while True:
            helper.tick(time.time())
            time.sleep(TICK)
    finally:
        helper.system.arm(helper.armed, ())


if __name__ == "__main__":
    main(*sys.argv[1:])
