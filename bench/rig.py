"""A throwaway machine with a real daemon and an instant scripted agent, confined as always."""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import psutil

from shiftboss.cli.client import call
from shiftboss.daemon.address import running_daemon
from shiftboss.model.files import remove_tree
from tests.support.repos import make_repository
from tests.support.world import World, eventually, scratch_environment

SHIFTBOSS = str(Path(sys.executable).with_name("shiftboss"))


@contextmanager
def machine(files=100):
    root = Path(tempfile.mkdtemp(prefix="bench-", dir="/var/tmp"))
    with scratch_environment(root):
        world = World(root)
        contents = {f"src/{number // 100}/{number}.txt": f"{number:08}" * 512 for number in range(files)}
        world.repo = make_repository(world.user / "site", contents)
        world.project(concurrency=1, max_unreviewed=100_000)
        try:
            yield world
        finally:
            world.close()
    remove_tree(root)


def report(what, value, unit=""):
    """A list of seconds is shown as its median and range in milliseconds."""
    if isinstance(value, list):
        unit = f"ms ({min(value) * 1000:.0f} to {max(value) * 1000:.0f}, n={len(value)})"
        value = statistics.median(value) * 1000
    print(f"  {what:<58}{value:>10,.{2 if value < 10 else 0}f} {unit}", flush=True)


def timed(function, /, *args, **params):
    start = time.perf_counter()
    function(*args, **params)
    return time.perf_counter() - start


def run_cli(*args):
    done = subprocess.run([SHIFTBOSS, *args], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 0, (args, done.stderr)


def until_agent_starts(calls, function, /, *args, **params):
    """From the call to the moment that the agent's process notes. Polling would take CPU from both."""
    before, start = len(calls()), time.time()
    function(*args, **params)
    time.sleep(0.4)
    started_at = eventually(lambda: calls()[before:])[0]["at"]
    wait_until_idle()
    return started_at - start


def wait_until_idle(timeout=90):
    def idle():
        time.sleep(0.3)
        status = call("fleet.status")
        busy = any(signal["group"] == "working" for signal in status["signals"])
        return not busy and (not status["waiting"] or any(s["kind"] == "paused" for s in status["signals"]))

    eventually(idle, timeout)


def daemon_tree(world):
    daemon = psutil.Process(running_daemon(world.home).pid)
    return [daemon, *daemon.children(recursive=True)]


def memory(world):
    return sum(process.memory_full_info().pss for process in daemon_tree(world)) / 2**20


def cpu_seconds(world):
    """With children that have ended."""
    return sum(daemon_tree(world)[0].cpu_times()[:4])


def idle_cpu(world, seconds=60):
    """Percent of one core."""
    time.sleep(3)
    before = cpu_seconds(world)
    time.sleep(seconds)
    return (cpu_seconds(world) - before) / seconds * 100


@contextmanager
def browser(world):
    def check(response):
        assert not response.is_error, response.url

    url = running_daemon(world.home).url
    options = {"follow_redirects": True, "timeout": 120, "event_hooks": {"response": [check]}}
    with httpx2.Client(base_url=url, **options) as client:
        client.get(call("browsers.link")["url"])
        yield client


def call_tool(client, token, name, arguments):
    message = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": name, "arguments": arguments},
    }
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    result = client.post("/mcp", json=message, headers=headers).json()["result"]
    assert not result.get("isError"), result
