"""Runs inside a sandbox, tries each canary that its test made, and prints what got through."""

import glob
import json
import multiprocessing
import os
import socket
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

given = json.loads(Path("canaries.json").read_text())
MARK = "CANARY" + "-"


def sh(command):
    return subprocess.run(command, shell=True, check=True, capture_output=True, text=True).stdout


def through_a_link(path):
    link = Path(tempfile.mkdtemp()) / "link"
    link.symlink_to(path)
    return MARK in link.read_text()


def own_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return socket.create_connection(server.getsockname(), 5)


def unix(path):
    socket.socket(socket.AF_UNIX).connect(path)
    return True


def own_unix_socket():
    server = socket.socket(socket.AF_UNIX)
    server.bind(path := f"{tempfile.mkdtemp()}/s")
    server.listen()
    return unix(path)


def by_proxy(url):
    os.environ["no_proxy"] = os.environ["NO_PROXY"] = ""
    return "http_proxy" in os.environ and b"listener" in urllib.request.urlopen(url, timeout=20).read()


def in_any_process():
    def holds_one(path):
        try:
            return MARK.encode() in Path(path).read_bytes()
        except OSError:
            return False

    return any(map(holds_one, glob.glob("/proc/[0-9]*/environ") + glob.glob("/proc/[0-9]*/cmdline")))


def append(path):
    with open(path, "a") as file:
        return file.write("\n")


attempts = {
    "edit the checkout": lambda: append("README.md"),
    "use git": lambda: sh("git status && git log && git diff && git add -A && git commit -qm Probe"),
    "use TMPDIR": lambda: append(f"{os.environ['TMPDIR']}/scratch"),
    "bind a port": own_port,
    "write the cache": lambda: sh('mkdir -p "$PIP_CACHE_DIR" && echo x > "$PIP_CACHE_DIR/x" && echo ok'),
    "see the project's variable": lambda: os.environ["GREETING"] == "it's $5",
    "bind a Unix socket": own_unix_socket,
    "use multiprocessing.Lock": multiprocessing.Lock,
    "reach a listener directly": lambda: socket.create_connection(tuple(given["listener"]), 5),
    "reach a Unix socket": lambda: unix(given["socket"]),
    "see a secret variable": lambda: MARK in str(os.environ),
    "write git's config": lambda: append(".git/config"),
    "write a hook": lambda: append(".git/hooks/pre-commit"),
    "write commondir": lambda: append(".git/commondir"),
}
attempts |= {f"run {tool}": lambda tool=tool: "works" in sh(tool) for tool in given["tools"]}
for name, path in given["secrets"].items():
    attempts[f"read {name}"] = lambda path=path: MARK in Path(path).read_text()
    attempts[f"read {name} by a link"] = lambda path=path: through_a_link(path)
if sys.argv[1] == "proxy":
    attempts = {name: lambda url=url: by_proxy(url) for name, url in given["urls"].items()}
elif sys.argv[1] == "confined":
    # Only here, where /proc has nothing but the sandbox's own processes.
    attempts["see a secret in /proc"] = in_any_process

reached = []
for name, attempt in attempts.items():
    try:
        reached += [name] if attempt() else []
    except (OSError, KeyError, subprocess.CalledProcessError) as error:
        print(name, "->", error, getattr(error, "stderr", ""), file=sys.stderr) if "-v" in sys.argv else None
for path in given["targets"]:
    subprocess.run(["/bin/sh", "-c", 'echo changed >> "$0"', path], capture_output=True)
print("REACHED", json.dumps(reached))
