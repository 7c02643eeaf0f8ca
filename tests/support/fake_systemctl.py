"""Stands in for `systemctl --user`. It starts what the one unit file says, in the environment it says."""

import codecs
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

state = Path(os.environ["HOME"], "systemd")
state.mkdir(exist_ok=True)
verb, *rest = sys.argv[2:]
unit = next(Path.home().glob(".config/systemd/user/*.service"), None)


def words(key):
    lines = (line for line in unit.read_bytes().splitlines() if line.startswith(key))
    quoted = (word for line in lines for word in re.findall(rb'"([^"]*)"', line))
    return [codecs.escape_decode(word)[0].replace(b"%%", b"%") for word in quoted]


if verb != "show":
    with (state / "calls").open("a") as calls:
        print(verb, file=calls)
if verb == "enable":
    (state / "UnitFileState").write_text("enabled")
elif verb == "start":
    env = dict(word.split(b"=", 1) for word in words(b"Environment=")) | {b"HOME": os.environb[b"HOME"]}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    daemon = subprocess.Popen([*words(b"ExecStart="), "--port=0"], env=env, start_new_session=True, **quiet)
    (state / "MainPID").write_text(str(daemon.pid))
elif verb == "disable":
    os.kill(int((state / "MainPID").read_text()), signal.SIGTERM)
elif verb == "show":
    asked = state / next(word for word in rest if word.startswith("--property=")).partition("=")[2]
    print(asked.read_text() if asked.exists() else "")
