"""What the daemon weighs once the real Claude Code has called its tools, and pages have been shown."""

import time

from bench.rig import (
    browser,
    call_tool,
    daemon_tree,
    idle_cpu,
    machine,
    report,
    run_cli,
    timed,
    wait_until_idle,
)
from shiftboss.cli.client import call
from shiftboss.daemon.address import operator_token
from tests.support.real_clis import RealClaude


def measure():
    with machine() as world:
        claude = RealClaude(world)
        with claude.server:
            run_cli("up", "--port", "0")
            report("daemon before any run", resident(world), "MiB RSS")
            waits = [until_model_is_asked(world, claude, number) for number in range(6)]
        report("queueing to the model's first request, first run", waits[:1])
        report("queueing to the model's first request, later runs", waits[1:])
        report("daemon after six runs that called tools", resident(world), "MiB RSS")

        with browser(world) as client:
            token = operator_token(world.home)
            report("one tool call", [timed(call_tool, client, token, "asks_list", {}) for _ in range(30)])
            for page in ("/", "/review/g1", "/runs/r1", "/metrics", "/feed", "/settings", "/inbox"):
                client.get(page)
        report("idle CPU", idle_cpu(world, 30), "% of a core")
        report("daemon after the dashboard and the operator's tools too", resident(world), "MiB RSS")


def until_model_is_asked(world, claude, number):
    claude.script(claude.mcp("notebook_write", journal="Seen"), claude.shell("echo x > a"), claude.result())
    before, start = len(claude.model_requests()), time.perf_counter()
    call("work.do", text=f"Task {number}", cwd=str(world.repo), now=True)
    while len(claude.model_requests()) == before:
        time.sleep(0.01)
    waited = time.perf_counter() - start
    wait_until_idle()
    return waited


def resident(world):
    return daemon_tree(world)[0].memory_info().rss / 2**20
