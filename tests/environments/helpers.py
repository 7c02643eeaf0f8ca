"""What the tests of real repositories share."""

import os
import shutil
import sys
import tomllib
from pathlib import Path

# Found while the tests are collected, before each of them gets an environment from scratch.
_OUTER_PATH = os.pathsep.join((str(Path(sys.executable).resolve().parent), os.environ["PATH"]))
_RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))


def put_on_path(*tools):
    for tool in tools:
        if tool == "uv":
            import uv

            found = uv.find_uv_bin()
        else:
            found = shutil.which(tool, path=_OUTER_PATH)
        assert found, f"the tests need {tool}: see scripts/test"
        os.environ["PATH"] = f"{Path(found).parent}{os.pathsep}{os.environ['PATH']}"
    if "cargo" in tools and os.path.exists(_RUSTUP_HOME):
        os.environ["RUSTUP_HOME"] = _RUSTUP_HOME


def shell(*commands, **turn):
    return {
        "steps": [{"shell": command} if isinstance(command, str) else command for command in commands],
        **turn,
    }


def take_suggestions(world):
    suggested = tomllib.loads("\n".join(world.call("projects.suggest", project="site")["toml"]))
    world.project(**suggested)
    return suggested


def outputs(world, run="r1"):
    events = world.call("runs.logs", run=run)["events"]
    return [event["text"] for event in events if event["kind"] == "tool_result"]


def only_gate(world):
    gates = world.gates()
    assert len(gates) == 1, world.signals()
    return world.call("gates.show", gate=gates[0]["id"])


def passing_gate(world):
    detail = only_gate(world)
    assert detail["gate"]["check"]["status"] == "passed", detail["checkLog"]
    return detail
