"""One operator's machine: a HOME, a repository, a fleet and its clock. Nothing in it is a mock."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property

import tomlkit

from shiftboss.actions.registry import Caller, invoke
from shiftboss.daemon.address import running_daemon
from shiftboss.daemon.wiring import assemble
from shiftboss.fleet.dispatcher import Dispatcher
from shiftboss.model.files import is_locked, write_atomically
from shiftboss.model.home import Home
from shiftboss.runner.process import Process
from tests.support.repos import make_repository

OPERATOR = Caller("operator", "test")
# A Monday evening, outside working hours. Far ahead, so that no result depends on the day that tests run.
START = datetime(2038, 1, 4, 20, 0, tzinfo=UTC).timestamp()


def eventually(condition, timeout=90):
    """The first truthy answer of something that another process brings about."""
    deadline = time.monotonic() + timeout
    while not (answer := condition()):
        assert time.monotonic() < deadline, f"it did not happen within {timeout} s"
        time.sleep(0.02)
    return answer


def edit(name="notes.txt", text="done", **turn):
    """A turn of the scripted agent that appends a line to a file."""
    return {"steps": [{"shell": f"echo '{text}' >> '{name}'"}], **turn}


# A step that lasts until the test calls `world.release()`.
BLOCK = {
    "shell": "touch .git/blocked; until [ -e .git/released ]; do sleep 0.02; done; "
    "rm .git/blocked .git/released"
}


@contextmanager
def scratch_environment(root):
    """Nothing of the real user's: no HOME, no variables, no CLI."""
    user = root / "user"
    user.mkdir(parents=True)
    (user / ".gitconfig").write_text("[user]\nname = Operator\nemail = operator@example.invalid\n")
    outside = dict(os.environ)
    os.environ.clear()
    os.environ.update(
        PATH="/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin",
        HOME=str(user),
        LANG="C.UTF-8",
        GIT_CONFIG_NOSYSTEM="1",
        SHIFTBOSS_HOME=str(user / ".local/share/shiftboss"),
        SHIFTBOSS_CLAUDE_BIN=str(root / "no-claude"),
        SHIFTBOSS_CODEX_BIN=str(root / "no-codex"),
    )
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(outside)


class Clock:
    def __init__(self, now=START):
        self.now = now

    def __call__(self):
        return self.now


class World:
    """Drive it in this process (`call`, `settle`, `advance`), or through `cli` and a real daemon."""

    def __init__(self, root):
        self.root = root
        self.user = root / "user"
        self.home = Home.locate()
        self.agent_home = root / "scripted"
        self.agent_home.mkdir()
        self.clock = Clock()
        self.config = {
            "timezone": "UTC",
            "notifications": {"desktop": False},
            "accounts": {"scripted": {"provider": "scripted", "home": str(self.agent_home)}},
        }
        self.configure()
        self.script(edit(repeat=True))

    @cached_property
    def repo(self):
        return make_repository(self.user / "códe" / "site")

    def configure(self, **sections):
        """Merge into fleet.toml. None removes a key."""
        if self.home.config.exists():
            self.config = tomlkit.parse(self.home.config.read_text()).unwrap()
        _merge(self.config, sections)
        write_atomically(self.home.config, tomlkit.dumps(self.config))

    def project(self, **settings):
        """Register `repo` as the project `site`."""
        self.configure(projects={"site": {"path": str(self.repo), **settings}})

    def script(self, *turns):
        """What the scripted agent does: see `providers/scripted_agent.py`."""
        write_atomically(self.agent_home / "script.json", json.dumps(turns))

    def calls(self):
        """What each run of the scripted agent was given."""
        log = self.agent_home / "calls.jsonl"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []

    def blocked(self):
        """The checkouts whose agent is at a BLOCK step."""
        return [mark.parents[1] for mark in self.home.root.glob("checkouts/*/.git/blocked")]

    def release(self):
        for checkout in eventually(self.blocked):
            (checkout / ".git/released").touch()
            eventually(lambda checkout=checkout: not (checkout / ".git/released").exists())

    # In this process, on the injected clock.

    @cached_property
    def fleet(self):
        """It serves HTTP, so that runs can reach it, but dispatches only when the test says so."""
        from shiftboss.daemon.serve import HttpServer

        fleet = assemble(self.home, self.clock)
        listener = socket.create_server(("127.0.0.1", getattr(self, "_port", 0)))
        self._port = listener.getsockname()[1]
        fleet.url = f"http://127.0.0.1:{self._port}"
        write_atomically(self.home.operator_token, "made-up-operator-token")
        server = HttpServer(fleet, self.home.operator_token.read_text())
        self._server = threading.Thread(target=server.run, args=([listener],), daemon=True)
        self._server.start()
        self._dispatcher = Dispatcher(fleet)
        return fleet

    def call(self, action, /, caller=OPERATOR, **params):
        return invoke(self.fleet, caller, action, params).model_dump(mode="json")

    def do(self, text="Add a note", **params):
        return self.call("work.do", text=text, cwd=str(self.repo), **params)

    def settle(self, until=None, *, faults_expected=False):
        """Dispatch until nothing more can happen at this instant, or until a condition holds."""
        fleet, deadline = self.fleet, time.monotonic() + 120
        while not (until and until()):
            assert time.monotonic() < deadline, f"still busy with {set(fleet.tasks.running())}"
            idle = not fleet.tasks.running()
            if self._dispatcher.needs_pass():
                self._dispatcher.make_pass()
            elif idle and not until:
                break
            else:
                fleet.stirred.wait(0.02)
        assert faults_expected or not fleet.tasks.faults()

    def advance(self, seconds, **options):
        self.clock.now += seconds
        self.settle(**options)

    def restart(self):
        """Forget everything that is not stored."""
        if fleet := self.__dict__.pop("fleet", None):
            fleet.stopping.set()
            self._server.join()
            fleet.store.close()

    def runs(self):
        """Oldest first."""
        return self.call("runs.list", limit=10_000)["runs"][::-1]

    def gates(self):
        return self.call("gates.list")["gates"]

    def holds(self):
        return self.call("fleet.why")["holds"]

    def signals(self, group="needs_you"):
        return [signal for signal in self.call("fleet.status")["signals"] if signal["group"] == group]

    # Through the command line, with a real daemon on the real clock.

    def cli(self, *args, input="", cwd=None, expect=0):
        command = [sys.executable, "-P", "-m", "shiftboss", *args]
        done = subprocess.run(
            command, cwd=cwd or self.repo, input=input, capture_output=True, text=True, timeout=200
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert expect is None or done.returncode == expect, done.stdout + done.stderr
        return done

    def json(self, *args, **options):
        """The envelope's data."""
        return json.loads(self.cli("--json", *args, **options).stdout)["data"]

    def kill_daemon(self):
        if daemon := running_daemon(self.home):
            os.kill(daemon.pid, signal.SIGKILL)
            eventually(lambda: not is_locked(self.home.daemon_lock))

    def close(self):
        self.kill_daemon()
        for lock in (*self.home.root.glob("runs/**/lock"), *self.home.root.glob("jobs/**/lock")):
            if is_locked(lock):
                Process(lock.parent).stop()
                eventually(lambda lock=lock: not is_locked(lock))
        if fleet := self.__dict__.get("fleet"):
            eventually(lambda: not fleet.tasks.running())
        self.restart()


def _merge(into, changes):
    for key, value in changes.items():
        if value is None:
            into.pop(key, None)
        elif isinstance(value, dict):
            _merge(into.setdefault(key, {}), value)
        else:
            into[key] = value
