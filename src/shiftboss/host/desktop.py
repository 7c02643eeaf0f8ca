"""Notifications on this machine's own screen, through the tool that comes with the system."""

import html
import os
import shutil
import subprocess
import sys

from shiftboss.model.errors import Unavailable
from shiftboss.model.text import first_line

# The words are arguments of the script, never part of it.
_APPLESCRIPT = "on run argv\ndisplay notification (item 2 of argv) with title (item 1 of argv)\nend run"


def has_desktop() -> bool:
    if sys.platform == "darwin":
        return shutil.which("osascript") is not None
    return "DBUS_SESSION_BUS_ADDRESS" in os.environ and shutil.which("notify-send") is not None


def show(title: str, body: str) -> None:
    if sys.platform == "darwin":
        command = ["osascript", "-e", _APPLESCRIPT, "--", title, body]
    else:
        # notify-send reads backslash escapes and markup in the body.
        escaped = html.escape(body, quote=False).replace("\\", "\\\\")
        command = ["notify-send", "--app-name=Shiftboss", "--", title, escaped]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=20
        )
    except (OSError, subprocess.TimeoutExpired):
        raise Unavailable(f"{command[0]} could not be run, or did not answer.") from None
    if done.returncode:
        raise Unavailable(f"{command[0]} failed: {first_line(done.stderr, 200)}")
