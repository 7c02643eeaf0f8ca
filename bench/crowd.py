"""Twenty live runs that write and call tools, while five dashboards reload whenever they are told to."""

import os
import statistics
import threading
import time

from bench.fleets import SHAPES, populate
from bench.rig import browser, cpu_seconds, machine, memory, report, run_cli, timed
from shiftboss.cli.client import call
from tests.support.world import eventually

RUNS, SECONDS = 20, 30


def measure():
    for name in os.environ.get("SHIFTBOSS_BENCH_SHAPE", "small large").split():
        with machine() as world:
            populate(world, SHAPES[name])
            print(f" {name}")
            _measure(world)


def _measure(world):
    world.configure(max_runs=RUNS, accounts={"scripted": {"max_runs": RUNS}})
    world.project(concurrency=RUNS)
    second = [{"say": "word " * 100}, {"shell": "sleep 1"}]
    note = {"tool": "notebook_write", "input": {"journal": "Still here"}}
    world.script({"steps": [*second * 5, note] * 60, "repeat": True})
    run_cli("up")
    for number in range(RUNS):
        call("work.do", text=f"Task {number}", project="site")
    eventually(lambda: len(world.calls()) == RUNS)
    run = call("runs.list")["runs"][0]["id"]
    loads, end = [], time.time() + SECONDS

    def watch(page):
        with browser(world) as client, client.stream("GET", "/events") as events:
            for line in events.iter_lines():
                if time.time() > end:
                    return
                if line:
                    loads.append(timed(client.get, page))

    pages = ("/", "/console", "/inbox", "/backlog/site", f"/runs/{run}")
    watchers = [threading.Thread(target=watch, args=(page,)) for page in pages]
    before, statuses = cpu_seconds(world), []
    for watcher in watchers:
        watcher.start()
    while time.time() < end:
        statuses.append(timed(call, "fleet.status"))
        time.sleep(0.23)
    report("daemon's CPU", (cpu_seconds(world) - before) / SECONDS * 100, "% of a core")
    for watcher in watchers:
        watcher.join()
    assert len(call("runs.list", status="running")["runs"]) == RUNS
    for what, times in (("page", loads), ("status", statuses)):
        report(what, times)
        report(f"{what}, 95th percentile", statistics.quantiles(times, n=20)[-1] * 1000, "ms")
    report("memory, with the runs", memory(world), "MiB PSS")
