"""The demo's lively fleet, from `demo_fleet.toml`."""

import json
import shlex
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from shiftboss.cli.demo_world import make_repository
from shiftboss.model.clock import DAY, HOUR
from shiftboss.model.home import Home

Json = dict[str, Any]


class DemoFleet:
    def __init__(self, root: Path, home: Home) -> None:
        self.root, self.home = root, home
        self.plan = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))

    def build(self, now: float) -> None:
        """Before the daemon starts."""
        from shiftboss.cli.demo_history import invent_history

        plan, places = self.plan, {}
        for name, project in plan["projects"].items():
            places[name] = self.root / "user" / name
            make_repository(places[name], project["files"] | {"check.sh": plan["check"]}, project["past"])
        for name, (short, week) in plan["usage"].items():
            places[name] = self.root / f"account-{name}"
            places[name].mkdir()
            windows = [
                {"kind": "five_hour", "usedPercent": short, "resetsAt": now + 3 * HOUR},
                {"kind": "weekly", "usedPercent": week, "resetsAt": now + 2.5 * DAY},
            ]
            (places[name] / "usage.json").write_text(json.dumps({"windows": windows}))
            (places[name] / "script.json").write_text(json.dumps(self._script()))
        with self.home.config.open("a", encoding="utf-8") as config:
            quoted = {name: json.dumps(str(path), ensure_ascii=False) for name, path in places.items()}
            config.write("\n" + plan["config"].format(**quoted))
        invent_history(self.home, {name: places[name] for name in plan["projects"]}, plan["usage"], now)

    def set_to_work(self, call: Callable[..., object]) -> None:
        call("usage.refresh")
        for message in self.plan["messages"]:
            call("agents.prompt", agent=message["agent"], text=message["text"])
        for task in self.plan["tasks"]:
            call("work.do", project=task["project"], text=task["text"], now=True)
        for task in self.plan["later"]:
            call("work.do", project=task["project"], text=task["text"])

    def turns_for_anything(self) -> list[Json]:
        return [
            {"result": None, "repeat": True} | each | {"when": when}
            for each in self.plan["otherwise"]
            for when in each.get("when", [""])
        ]

    def _script(self) -> list[Json]:
        turns = [_turn(each) for each in (*self.plan["tasks"], *self.plan["messages"])]
        return turns + self.turns_for_anything()


def _turn(task: Json) -> Json:
    writes = [
        {
            "shell": f"mkdir -p {shlex.quote(str(Path(path).parent))} && cat > {shlex.quote(path)} <<'EOF'\n{text}EOF"
        }
        for path, text in task.get("files", {}).items()
    ]
    return {
        "when": task["text"],
        "steps": task["steps"] * task.get("rounds", 1) + writes,
        "cost": task["cost"],
        "result": {"status": "done", **task["result"]} if "result" in task else None,
    }
