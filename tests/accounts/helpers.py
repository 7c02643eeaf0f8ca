import json
import re
import sys
from datetime import UTC, datetime

from shiftboss.model.files import write_atomically


def at(day, time):
    """An instant in the week of the world's clock, which starts on Monday the 4th at 20:00."""
    hour, _, minute = str(time).partition(":")
    number = 4 + ["mon", "tue", "wed", "thu", "fri", "sat", "sun", "next mon"].index(day)
    return datetime(2038, 1, number, int(hour), int(minute or 0), tzinfo=UTC).timestamp()


def usage_event(**windows):
    """A step of the scripted agent: its CLI reports these windows, each as (percent, reset)."""
    extra = {key: windows.pop(key) for key in ("isUsingOverage", "status", "resetsAt") if key in windows}
    unified = {
        name: {"utilization": used / 100, "resetsAt": reset} for name, (used, reset) in windows.items()
    }
    return {"emit": {"type": "rate_limit_event", "rate_limit_info": {"unifiedWindows": unified, **extra}}}


def set_usage(home, **windows):
    """What a probe of a scripted account finds."""
    listed = [
        {"kind": kind, "usedPercent": used, "resetsAt": reset} for kind, (used, reset) in windows.items()
    ]
    write_atomically(home / "usage.json", json.dumps({"windows": listed}))


def read_usage(world, account="scripted", **windows):
    set_usage(world.root / account, **windows)
    return world.call("usage.refresh", account=account, force=True)["accounts"][0]


def go_to(world, instant):
    world.advance(instant - world.clock.now)


def feed(world, kind):
    return [event["headline"] for event in reversed(world.call("fleet.feed", kind=kind, limit=500)["events"])]


def waits(world):
    """The holds of threads that have yet to run."""
    return [
        hold for hold in world.holds() if re.fullmatch(r"t\d+", hold["subject"]) and hold["kind"] != "gate"
    ]


def stand_in(folder, name, source):
    """A program written in Python, in place of a real one."""
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f'#!/bin/sh\nexec \'{sys.executable}\' -I -S "$0.py" "$@"\n')
    (folder / name).chmod(0o755)
    (folder / f"{name}.py").write_text(source)
    return folder / name


def keep_on_loopback(world, cli):
    """Whatever a real CLI wants from its provider directly goes to the stand-in too, which refuses it."""
    proxy = {"HTTPS_PROXY": cli.server.url, "NO_PROXY": "127.0.0.1"}
    world.configure(accounts={cli.account: {"env": proxy}})
