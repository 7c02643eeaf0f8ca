"""The daemon over 5,000 runs: nine in ten answer a message, and the tenth delivers a ticket."""

from bench.rig import daemon_tree, machine, report, run_cli
from shiftboss.cli.client import call
from tests.support.world import edit, eventually

RUNS, AGENTS = 5_000, 9


def measure():
    with machine() as world:
        unlimited = {"daily_runs": "off", "daily_tokens": "off", "daily_dollars": "off"}
        agents = {f"helper-{number}": {"role": "assistant", **unlimited} for number in range(AGENTS)}
        world.configure(agents=agents | {"worker": {"role": "worker", "project": "site", **unlimited}})
        world.project(auto_approve=["implement"])
        world.script(edit(when="# Ticket", repeat=True), {"steps": [{"say": "word " * 200}], "repeat": True})
        run_cli("up")
        daemon = daemon_tree(world)[0]
        for done in range(AGENTS + 1, RUNS + 1, AGENTS + 1):
            call("work.do", text=f"Task {done}", project="site")
            for agent in agents:
                call("agents.prompt", agent=agent, text=f"Message {done}")
            eventually(lambda done=done: _all_ended(done))
            if done % 500 == 0:
                held = f"MiB RSS, {daemon.num_threads()} threads, {daemon.num_fds()} descriptors"
                report(f"after {done:,} runs", daemon.memory_info().rss / 2**20, held)


def _all_ended(count):
    latest = call("runs.list", limit=AGENTS + 1)["runs"]
    return latest and latest[0]["id"] == f"r{count}" and all(run["status"] == "succeeded" for run in latest)
