"""The backlog at size, with a real daemon."""

import itertools
import time

from bench.rig import machine, report, run_cli, timed
from shiftboss.backlog import cards
from shiftboss.backlog.branch import Branch
from shiftboss.cli.client import call
from shiftboss.git.repository import Repository
from tests.support.repos import commit, git, make_repository
from tests.support.world import eventually

TRIES = 41


def measure():
    with machine() as world:
        run_cli("up")
        call("fleet.pause")
        branch = Branch(Repository(world.repo))
        _queue_add(world)
        _noticing(world)
        _listings(branch)


def _queue_add(world):
    """Two projects in turn, so that a change of load touches both alike."""
    busy = make_repository(world.user / "busy")
    world.configure(projects={"busy": {"path": str(busy)}})
    made = [cards.Card(id=cards.card_id(n, f"{n:012x}"), started_at=n, status="done") for n in range(10_000)]
    Branch(Repository(busy)).change("cards", lambda snapshot: cards.write(snapshot, made))
    seconds = {"site": [], "busy": []}
    for number, project in itertools.product(range(TRIES), seconds):
        seconds[project].append(timed(call, "queue.add", text=f"Entry {number}", project=project))
        call("queue.done", entry="1", project=project)
    report("queue add, no run cards", seconds["site"])
    report("queue add, 10,000 run cards", seconds["busy"])
    report("runs, the newest 50 of those", [timed(call, "runs.list", cwd=str(busy)) for _ in range(TRIES)])


def _noticing(world):
    mine, seconds = world.root / "mine", []
    git(world.repo, "worktree", "add", "-q", str(mine), "agent-data")
    for number in range(9):
        commit(mine, {"TODO_AGENTS.md": f"- By hand {number}\n"})
        start = time.perf_counter()
        eventually(lambda number=number: f"By hand {number}" in str(call("fleet.why")))
        seconds.append(time.perf_counter() - start)
        time.sleep(number / 17)
    git(world.repo, "worktree", "remove", str(mine))
    report("a commit by hand, until its thread is open", seconds)


def _listings(branch):
    texts = {
        f"tickets/2027-01-04_t{n}.md": f"Priority: 5\n\n# Task {n}\n\n{'Words. ' * 100}\n"
        for n in range(5_000)
    }
    texts["TODO_AGENTS.md"] = "".join(f"- [Task]({path})\n" for path in texts)
    branch.change("tickets", lambda snapshot: snapshot.changes.update(texts))
    report("indexing 5,000 new tickets", [timed(call, "tickets.list", project="site")])
    time.sleep(3)
    for what, action, params in (
        ("a page of 100 of 5,000 tickets", "tickets.list", {}),
        ("all 5,000 tickets", "tickets.list", {"limit": 5_000}),
        ("a page of 100 of 5,000 queue entries", "queue.list", {"limit": 100}),
    ):
        report(what, [timed(call, action, project="site", **params) for _ in range(9)])
    report(
        "queue add, 5,000 entries",
        [timed(call, "queue.add", text=f"One more {n}", project="site") for n in range(9)],
    )
