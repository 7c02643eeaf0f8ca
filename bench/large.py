"""Every read action, page and MCP tool, and the common writes, on a small fleet and on a large one.

SHIFTBOSS_BENCH_SHAPE=odd chooses a third shape: few agents with a long history each.
"""

import json
import os
import random
import statistics
import time
from typing import NamedTuple

import httpx2

from bench.rig import idle_cpu, machine, memory, report, run_cli, timed, until_agent_starts
from shiftboss.actions.registry import OPERATOR, all_actions
from shiftboss.cli.client import call
from shiftboss.daemon.address import operator_token, running_daemon
from shiftboss.model.clock import DAY
from shiftboss.model.errors import Refusal
from shiftboss.store.tables.conditions import feed
from shiftboss.store.tables.work import runs, threads
from shiftboss.web.page import all_pages
from tests.support.repos import commit, git, make_repository
from tests.support.world import eventually

SAMPLES = 20
TARGET = 0.05
# They start programs, and so do not count as reading rows.
NOT_ROWS = {"fleet.doctor", "projects.suggest", "/setup"}


class Shape(NamedTuple):
    agents: int
    projects: int
    runs: int
    events: int
    tickets: int
    transcript_mb: int
    files: int


SHAPES = {
    "small": Shape(3, 1, 50, 500, 20, 1, 100),
    "large": Shape(200, 50, 100_000, 1_000_000, 5_000, 100, 50_000),
    "odd": Shape(7, 3, 60_000, 300_000, 1_500, 30, 5_000),
}


def measure():
    for name in os.environ.get("SHIFTBOSS_BENCH_SHAPE", "small large").split():
        print(f" {name}: {SHAPES[name]}")
        with machine(SHAPES[name].files) as world:
            ticket = populate(world, SHAPES[name])
            report("start to healthy", [timed(run_cli, "up")])
            started = [
                until_agent_starts(world.calls, call, "work.do", text=f"Task {n}", project="site")
                for n in range(3)
            ]
            report("ticket queued to agent started", started)
            eventually(lambda: len(call("gates.list")["gates"]) == 3)
            time_reads(
                world,
                {
                    "ticket": ticket,
                    "agent": "agent-0",
                    "run": "r1",
                    "thread": "t1",
                    "gate": "g1",
                    "project": "project-0",
                },
            )
            report(
                "queue add",
                [timed(call, "queue.add", text=f"Entry {n}", project="project-0") for n in range(5)],
            )
            report(
                "approve",
                [timed(call, "gates.approve", gate=gate["id"]) for gate in call("gates.list")["gates"]],
            )
            for command in (
                ["status"],
                ["runs"],
                ["why"],
                ["feed"],
                ["ticket", "list", "--project", "project-0"],
            ):
                report(f"CLI {' '.join(command[:2])}", [timed(run_cli, *command) for _ in range(5)])
            report("idle CPU", idle_cpu(world, 30), "% of a core")
            report("memory", memory(world), "MiB PSS")


def populate(world, shape):
    dice, now = random.Random(1), time.time()
    names = [f"project-{number}" for number in range(shape.projects)]
    world.configure(
        projects={name: {"path": str(make_repository(world.user / name))} for name in names},
        agents={
            f"agent-{n}": {"role": "worker", "project": names[n % len(names)]} for n in range(shape.agents)
        },
    )
    paths = [f"tickets/2027-01-01_task-{number}.md" for number in range(shape.tickets)]
    backlog = {
        path: f"Priority: {dice.randrange(11)}\n\n# Task {n}\n\n## TLDR\n\nDo it.\n"
        for n, path in enumerate(paths)
    }
    git(world.user / names[0], "switch", "-q", "--orphan", "agent-data")
    commit(
        world.user / names[0], backlog | {"TODO_AGENTS.md": "".join(f"- [Task]({path})\n" for path in paths)}
    )
    git(world.user / names[0], "switch", "-q", "main")

    def history(count):
        for number in range(1, count + 1):
            agent = dice.randrange(shape.agents) if number > 1 else 0
            yield (
                number,
                now - 80 * DAY * (1 - number / count),
                {"agent": f"agent-{agent}", "project": names[agent % len(names)]},
            )

    made = list(history(shape.runs))
    ended = {
        "account": "scripted",
        "provider": "scripted",
        "reason": "queued",
        "status": "succeeded",
        "summary": "Did it",
    }
    spent = {"cost_usd": 0.2, "input_tokens": 9_000, "output_tokens": 900}
    with world.fleet.store.write() as tx:
        closed = {"kind": "ticket", "state": "closed", "reason": "merged"}
        tx.connection.execute(
            threads.insert(),
            [
                who
                | closed
                | {
                    "uid": f"t{n}",
                    "key": f"old:{n}",
                    "title": f"Old task {n}",
                    "created_at": at,
                    "updated_at": at,
                }
                for n, at, who in made
            ],
        )
        tx.connection.execute(
            runs.insert(),
            [
                who
                | ended
                | spent
                | {"uid": f"r{n}", "thread_id": n, "started_at": at, "launched_at": at, "ended_at": at}
                for n, at, who in made
            ],
        )
        kinds = ("run.started", "run.succeeded", "gate.opened", "gate.approved", "ticket.queued")
        tx.connection.execute(
            feed.insert(),
            [
                who | {"at": at, "kind": dice.choice(kinds), "headline": f"Event {n}"}
                for n, at, who in history(shape.events)
            ],
        )
    world.call("fleet.pause", name=names[0])
    line = (
        json.dumps({"type": "assistant", "message": {"content": [{"type": "text", "text": "word " * 200}]}})
        + "\n"
    )
    world.home.run("r1").mkdir(parents=True)
    (world.home.run("r1") / "output").write_text(line * (shape.transcript_mb * 2**20 // len(line)))
    world.restart()
    return paths[0]


def time_reads(world, examples):
    url, timings, skipped = running_daemon(world.home).url, {}, []
    bearer = {
        "Authorization": f"Bearer {operator_token(world.home)}",
        "Accept": "application/json, text/event-stream",
    }
    with httpx2.Client(base_url=url, follow_redirects=True, timeout=120) as browser:
        browser.get(call("browsers.link")["url"])

        def tool(name, arguments):
            message = {
                "jsonrpc": "2.0",
                "id": 1,
                "method": "tools/call",
                "params": {"name": name, "arguments": arguments},
            }
            browser.post("/mcp", json=message, headers=bearer).raise_for_status()

        for name, action in all_actions().items():
            if action.writes or OPERATOR not in action.callers or name in NOT_ROWS:
                continue
            fields = action.params.model_fields
            params = {
                key: examples[key]
                for key in examples
                if key in fields
                and (
                    fields[key].is_required() or (key == "project" and name.startswith(("tickets", "queue")))
                )
            }
            try:
                timings[name] = _sample(call, name, **params)
                timings[f"tool {name}"] = _sample(tool, name.replace(".", "_"), params)
            except Refusal:
                skipped.append(name)
        for page in all_pages():
            try:
                path = page.path.format(**examples)
                if path not in NOT_ROWS:
                    timings[page.path] = _sample(lambda path=path: browser.get(path).raise_for_status())
            except (KeyError, ValueError, httpx2.HTTPStatusError):
                skipped.append(page.path)
    report(
        f"median of the 95th percentiles of {len(timings)} reads",
        statistics.median(timings.values()) * 1000,
        "ms",
    )
    for name, seconds in sorted(timings.items(), key=lambda item: -item[1]):
        if seconds > TARGET:
            report(f"  over {TARGET * 1000:.0f} ms: {name}", seconds * 1000, "ms")
    print(f"  not timed, for want of an example: {', '.join(skipped)}")


def _sample(function, /, *args, **params):
    """The 95th percentile, after one call that may load code."""
    first = timed(function, *args, **params)
    times = sorted(timed(function, *args, **params) for _ in range(SAMPLES if first < 1 else 2))
    return times[int(0.95 * (len(times) - 1))]
