"""Stands in for `systemctl --user`. It starts what the one unit file says, in the environment it says."""

import codecs
import os
import re
import signal
import subprocess
import sys
import time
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
    assert Path(rest[0]) == unit
    (state / "UnitFileState").write_text("enabled")
elif verb == "start":
    env = dict(word.split(b"=", 1) for word in words(b"Environment=")) | {b"HOME": os.environb[b"HOME"]}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    # As a manager does, it waits for the daemon and keeps how that ended.
    waiting = '"$@" & echo $! >MainPID; wait $!; echo $? >>statuses; echo 0 >MainPID'
    (state / "MainPID").write_text("")
    command = ["/bin/sh", "-c", waiting, "manager", *words(b"ExecStart="), "--port=0"]
    subprocess.Popen(command, env=env, cwd=state, start_new_session=True, **quiet)
    while not (state / "MainPID").read_text():
        time.sleep(0.005)
elif verb == "disable" and (pid := int((state / "MainPID").read_text() or 0)):
    os.kill(pid, signal.SIGTERM)
elif verb == "show":
    asked = state / next(word for word in rest if word.startswith("--property=")).partition("=")[2]
    print(asked.read_text() if asked.exists() else "")
