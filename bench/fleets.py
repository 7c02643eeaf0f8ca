"""Fleets with a made-up history of eighty days, in three sizes."""

import json
import random
import time
from typing import NamedTuple

from tests.support.history import add_history
from tests.support.repos import commit, git, make_repository


class Shape(NamedTuple):
    agents: int
    projects: int
    runs: int
    events: int
    # All queued, in one paused project.
    tickets: int
    transcript_mb: int
    files: int


SHAPES = {
    "small": Shape(3, 1, 50, 500, 20, 1, 100),
    "large": Shape(200, 50, 100_000, 1_000_000, 5_000, 100, 50_000),
    # Few agents with a long history each.
    "odd": Shape(7, 3, 60_000, 300_000, 1_500, 30, 5_000),
}
TICKET = "2027-01-01_task-{}"


def populate(world, shape):
    dice, names = random.Random(1), [f"project-{number}" for number in range(shape.projects)]
    agents = {f"agent-{n}": {"role": "worker", "project": names[n % len(names)]} for n in range(shape.agents)}
    world.configure(
        projects={name: {"path": str(make_repository(world.user / name))} for name in names}, agents=agents
    )
    _backlog(world.user / names[0], shape.tickets, dice)
    with world.fleet.store.write() as tx:
        add_history(tx, agents, shape.runs, shape.events, until=time.time() - 60)
    world.call("fleet.pause", name=names[0])
    said = {"type": "assistant", "message": {"content": [{"type": "text", "text": "word " * 200}]}}
    line = json.dumps(said) + "\n"
    world.home.run("r1").mkdir(parents=True)
    (world.home.run("r1") / "output").write_text(line * (shape.transcript_mb * 2**20 // len(line)))
    world.restart()


def _backlog(repository, count, dice):
    paths = [f"tickets/{TICKET.format(number)}.md" for number in range(count)]
    files = {
        path: f"Priority: {dice.randrange(11)}\n\n# Task {number}\n\n## TLDR\n\nDo it.\n"
        for number, path in enumerate(paths)
    }
    git(repository, "switch", "-q", "--orphan", "agent-data")
    commit(repository, files | {"TODO_AGENTS.md": "".join(f"- [Task]({path})\n" for path in paths)})
    git(repository, "switch", "-q", "main")
