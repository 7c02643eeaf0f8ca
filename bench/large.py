"""Every read action, tool, page and command on fleets of each size. SHIFTBOSS_BENCH_SHAPE chooses among them."""

import os
import statistics
import time
from functools import partial

from bench import commands
from bench.fleets import SHAPES, TICKET, populate
from bench.rig import (
    browser,
    call_tool,
    idle_cpu,
    machine,
    memory,
    report,
    run_cli,
    timed,
    until_agent_starts,
    wait_until_idle,
)
from shiftboss.actions.registry import OPERATOR, all_actions
from shiftboss.cli.client import call
from shiftboss.daemon.address import operator_token
from shiftboss.web.page import all_pages
from tests.support.world import edit, eventually

SAMPLES = 20
ROWS_TARGET, COMMAND_TARGET = 0.05, 0.15
# They start programs or walk the disk, and so do not count as reading rows.
NOT_ROWS = {
    "fleet.doctor",
    "disk.show",
    "fleet.belongings",
    "projects.suggest",
    "setup.preview",
    "/setup",
    "/setup/doctor",
}
TABS = ("attention", "work", "activity", "notebook", "panel", "runs", "configuration")


def measure():
    for name in os.environ.get("SHIFTBOSS_BENCH_SHAPE", " ".join(SHAPES)).split():
        print(f" {name}: {SHAPES[name]}")
        with machine(SHAPES[name].files) as world:
            populate(world, SHAPES[name])
            report("start to healthy", [timed(run_cli, "up")])
            queue = partial(until_agent_starts, world.calls, call, "work.do", project="site")
            report("ticket queued to agent started", [queue(text=f"Task {n}") for n in range(3)])
            examples = make_examples(world)
            summarise("reads", time_reads(world, examples), ROWS_TARGET)
            report("idle CPU", idle_cpu(world, 30), "% of a core")
            report("memory", memory(world), "MiB PSS")
            summarise("commands", commands.time_all(world, examples), COMMAND_TARGET)


def summarise(what, timings, target):
    over = {name: seconds for name, seconds in timings.items() if seconds > target}
    within = f"ms; {len(timings) - len(over)} are within {target * 1000:.0f} ms"
    report(f"median of {len(timings)} {what}", statistics.median(timings.values()) * 1000, within)
    for name in sorted(over, key=over.get, reverse=True):
        report(f"  {name}", over[name] * 1000, "ms")


def make_examples(world):
    """One of everything that a parameter can name."""
    world.configure(
        agents={
            "ann": {"role": "assistant", "peers": "bob"},
            "bob": {"role": "assistant", "on_note": "ignore"},
        },
        documents={"plans": {}},
    )
    letter = {"tool": "messages_send", "input": {"to": "bob", "subject": "Port", "body": "Which one?"}}
    asks = [{"tool": "asks_ask", "input": {"question": f"Shall I do {number}?"}} for number in (1, 2)]
    world.script({"when": "Write to bob", "steps": [letter, *asks], "repeat": True}, edit(repeat=True))
    call("agents.prompt", agent="ann", text="Write to bob")
    eventually(lambda: len(call("asks.list")["asks"]) == 2)
    document = {"root": "plans", "path": "plan.md"}
    call("documents.write", text="A plan", **document)
    gates = eventually(lambda: (open_ones := call("gates.list")["gates"])[2:] and open_ones, 600)
    examples = document | {
        "agreement": call("agreements.create", outcome="A", criteria={"a": "b"}, owner="ann")["agreement"],
        "workflow": call("workflows.launch", name="deep-report", project="site", input="Why?")["workflow"],
        "message": call("messages.list")["messages"][0]["id"],
        "ping": call("pings.send", account="scripted")["id"],
        "gate": gates[0]["id"],
        "gates": [gate["id"] for gate in gates],
        "thread": gates[0]["thread"],
        "ticket": TICKET.format(0),
        "file": TICKET.format(0),
        "agent": "agent-0",
        "name": "agent-0",
        "project": "project-0",
        "run": "r1",
        "id": "fleet.status",
        "number": 0,
    }
    wait_until_idle()
    time.sleep(2)
    return examples


def time_reads(world, examples):
    reads, token = {}, operator_token(world.home)
    with browser(world) as client:
        for name, action in all_actions().items():
            if not action.writes and OPERATOR in action.callers:
                needed = [key for key, field in action.params.model_fields.items() if field.is_required()]
                needed += {"tickets": ["project"], "queue": ["project"], "notebook": ["agent"]}.get(
                    name.partition(".")[0], []
                )
                params = {key: examples.get(key) for key in needed}
                reads[name] = partial(call, name, **params)
                reads[f"tool {name}"] = partial(call_tool, client, token, name.replace(".", "_"), params)
        query = {key: examples[key] for key in ("file", "root", "path")}
        for path in (*(page.path for page in all_pages()), *(f"/agents/{{name}}?tab={tab}" for tab in TABS)):
            address = path.replace(":int", "").format(**examples)
            reads[path] = partial(client.get, address, params=None if "?" in path else query)
        return {name: _p95(read) for name, read in reads.items() if name.split()[-1] not in NOT_ROWS}


def _p95(read):
    """After one call, which may load code."""
    read()
    return sorted(timed(read) for _ in range(SAMPLES))[int(0.95 * SAMPLES) - 1]
