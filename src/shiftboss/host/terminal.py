"""Run a command in a new terminal window."""

import os
import shlex
import shutil
import subprocess
import sys

from shiftboss.model.errors import Unavailable

# Each with what goes before the command.
_TERMINALS = {
    "xdg-terminal-exec": (),
    "x-terminal-emulator": ("-e",),
    "gnome-terminal": ("--",),
    "konsole": ("-e",),
    "kitty": (),
    "foot": (),
    "alacritty": ("-e",),
    "xterm": ("-e",),
}
_MAC_SCRIPT = (
    'on run argv\ntell application "Terminal"\nactivate\ndo script (item 1 of argv)\nend tell\nend run'
)


def open_terminal(argv: list[str]) -> None:
    if sys.platform == "darwin":
        command = ["osascript", "-e", _MAC_SCRIPT, shlex.join(argv)]
    elif name := next(filter(shutil.which, filter(None, (os.environ.get("TERMINAL"), *_TERMINALS))), None):
        command = [name, *_TERMINALS.get(os.path.basename(name), ("-e",)), *argv]
    else:
        raise Unavailable(f"No terminal program was found. Set TERMINAL, or run: {shlex.join(argv)}")
    subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
