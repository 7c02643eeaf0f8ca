"""The figures that are compared with peers."""

import json
import time

from bench.rig import idle_cpu, machine, memory, report, run_cli, timed, until_agent_starts, wait_until_idle
from shiftboss.actions.registry import Caller
from shiftboss.cli.client import call
from shiftboss.mcp.tools import list_tools
from shiftboss.model.clock import HOUR
from shiftboss.model.results import RESULT_SCHEMA
from tests.support.world import BLOCK, edit, eventually

SAMPLES = 15


def measure():
    with machine() as world:
        world.configure(agents={"helper": {"role": "assistant"}})
        start_up(world)
        latencies(world)
        report("CLI listing (runs)", [timed(run_cli, "runs") for _ in range(SAMPLES)])
        report("CLI status", [timed(run_cli, "status") for _ in range(SAMPLES)])
        # So that the memory includes what a real run's tool call loads.
        world.script({"steps": [{"tool": "asks_ask", "input": {"question": "Ready?"}}], "repeat": True})
        call("agents.prompt", agent="helper", text="Use a tool")
        eventually(lambda: call("asks.list")["asks"])
        report("idle CPU", idle_cpu(world), "% of a core")
        report("idle memory after use, whole tree", memory(world), "MiB PSS")
        report("kill -9: healthy again to the adopted run's gate", [recovery(world) for _ in range(3)])
    with machine() as world:
        quota(world)


def start_up(world):
    report("first start to healthy", [timed(run_cli, "up")])
    starts = []
    for _ in range(5):
        run_cli("down")
        starts.append(timed(run_cli, "up"))
    report("start to healthy", starts)


def latencies(world):
    def message(number):
        return until_agent_starts(
            world.calls, call, "agents.prompt", agent="helper", text=f"Message {number}"
        )

    def ticket(number):
        return until_agent_starts(world.calls, call, "work.do", text=f"Task {number}", project="site")

    report("message to agent process started", [message(number) for number in range(SAMPLES)])
    report(
        "ticket queued to agent started, with a 100-file checkout",
        [ticket(number) for number in range(SAMPLES)],
    )
    call("fleet.pause")
    for number in range(21):
        call("work.do", text=f"Queued {number}", project="site")
    call("fleet.resume")
    time.sleep(6)
    wait_until_idle()
    # A transcript's last write is the agent's last act.
    ends = sorted(output.stat().st_mtime for output in world.home.root.glob("runs/*/output"))[-21:-1]
    starts = [made["at"] for made in world.calls()[-20:]]
    report("gap between queued tickets", [start - end for end, start in zip(ends, starts, strict=True)])


def recovery(world):
    """The run ends while there is no daemon."""
    world.script({"steps": [BLOCK, *edit()["steps"]], "repeat": True})
    gates = len(call("gates.list")["gates"])
    call("work.do", text=f"Survive {gates}", project="site")
    eventually(world.blocked)
    world.kill_daemon()
    world.release()
    run_cli("up")
    return timed(eventually, lambda: len(call("gates.list")["gates"]) > gates)


def quota(world):
    for number in range(3):
        world.do(f"Task {number}")
    world.settle()
    for gate in world.gates():
        world.call("gates.approve", gate=gate["id"])
    report("model runs for three tickets", len(world.calls()))
    for _ in range(24):
        world.advance(HOUR)
    report("model runs in an idle day", len(world.calls()) - 3)
    first = world.calls()[0]
    added = len((first["instructions"] + first["prompt"]).encode()) - len("Task 0")
    tools = list_tools(world.fleet, Caller("agent", "mcp", agent="site-worker", role="worker"))
    schemas = len(json.dumps([tools, RESULT_SCHEMA], separators=(",", ":")).encode())
    report("prompt bytes added to a one-line ticket", added)
    report("the same with tool and result schemas", added + schemas)
