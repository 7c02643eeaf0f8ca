"""What the MCP server weighs. It starts the real Claude Code, so run it under scripts/offline."""

import json
import time
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

from bench.rig import daemon_tree, idle_cpu, machine, report, run_cli, timed, wait_until_idle
from shiftboss.cli.client import call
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

        url, browser = (
            call("fleet.status")["daemon"]["url"],
            build_opener(ProxyHandler({}), HTTPCookieProcessor()),
        )
        report("one tool call", [timed(call_tool, world, browser, url) for _ in range(30)])
        call_tool(world, browser, url, "tools/list", {})
        browser.open(call("browsers.link", page="/inbox")["url"]).read()
        for page in ("/review/g1", "/runs/r1", "/metrics", "/feed", "/settings", "/inbox"):
            browser.open(url + page).read()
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


def call_tool(world, browser, url, method="tools/call", params=None):
    body = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": method,
        "params": {"name": "asks_list"} if params is None else params,
    }
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    headers["Authorization"] = f"Bearer {world.home.operator_token.read_text()}"
    assert "result" in json.load(browser.open(Request(f"{url}/mcp", json.dumps(body).encode(), headers)))


def resident(world):
    return daemon_tree(world)[0].memory_info().rss / 2**20
