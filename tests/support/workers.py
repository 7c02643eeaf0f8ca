"""Workers with homes of their own, each behind a network line that a test can cut."""

import json
import os
import signal
import socket
import subprocess
import sys
from urllib.parse import urlsplit

from shiftboss.cli.client import call
from shiftboss.cluster.messages import Invitation
from shiftboss.model.files import is_locked
from shiftboss.runner.process import Process
from tests.support.world import edit, eventually


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Line:
    """A relay on loopback to one of the test's own servers."""

    def __init__(self, url):
        self.target, self.port = urlsplit(url).port, free_port()
        self.url = url.replace(f":{self.target}", f":{self.port}")
        self.relay = None

    def connect(self):
        listen = f"TCP-LISTEN:{self.port},bind=127.0.0.1,fork,reuseaddr,nodelay"
        command = ["socat", listen, f"TCP:127.0.0.1:{self.target},nodelay"]
        self.relay = subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL)
        eventually(lambda: accepts(self.port))

    def cut(self):
        if self.relay:
            os.killpg(self.relay.pid, signal.SIGKILL)
            self.relay.wait()
            self.relay = None


class Worker:
    """Invited by the world's daemon, with a scripted account of the same name."""

    def __init__(self, world, name, labels=(), env=None):
        self.name, self.user = name, world.root / name
        self.home, self.account = self.user / "shiftboss", self.user / "account"
        self.account.mkdir(parents=True)
        self.env = os.environ | {"HOME": str(self.user), "SHIFTBOSS_HOME": str(self.home)} | (env or {})
        self.invitation = Invitation.from_code(call("machines.add", name=name, labels=labels)["joinCode"])
        self.lines = [Line(self.invitation.url), Line(self.invitation.database)]
        self.process = None
        self.script(edit(repeat=True))
        world.configure(accounts={name: {"provider": "scripted", "home": str(self.account), "machine": name}})

    def join(self):
        self.reconnect()
        through_lines = self.invitation.model_copy(
            update={"url": self.lines[0].url, "database": self.lines[1].url}
        )
        self.start("--join", code=through_lines.code())

    def start(self, *args, code=""):
        with (self.user / "log").open("ab") as log:
            command = [sys.executable, "-P", "-m", "shiftboss", "worker", *args]
            self.process = subprocess.Popen(
                command, env=self.env, stdin=subprocess.PIPE, stdout=log, stderr=log
            )
        self.process.stdin.write(code.encode())
        self.process.stdin.close()

    def online(self):
        assert self.process.poll() is None, (self.user / "log").read_text()
        return any(m["name"] == self.name and m["online"] for m in call("machines.list")["machines"])

    def script(self, *turns):
        (self.account / "script.json").write_text(json.dumps(turns))

    def calls(self):
        log = self.account / "calls.jsonl"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    def blocked(self):
        return [mark.parent for mark in self.home.glob("checkouts/*/.git/blocked")]

    def release(self):
        (folder,) = eventually(self.blocked)
        (folder / "released").touch()
        eventually(lambda: not self.blocked())

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def cut_off(self):
        for line in self.lines:
            line.cut()

    def reconnect(self):
        for line in self.lines:
            line.connect()

    def close(self):
        self.kill()
        self.cut_off()
        for lock in filter(is_locked, self.home.glob("*/**/lock")):
            Process(lock.parent).stop()
