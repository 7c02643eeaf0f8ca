"""What the backlog's tests share."""

import os
from contextlib import contextmanager

from shiftboss.backlog import queue
from shiftboss.backlog.branch import Branch
from shiftboss.git.repository import Repository
from tests.support.repos import add_origin, git, make_repository
from tests.support.world import World

SECRET = "ghp_" + "a1B2c3D4e5" * 4


def branch_at(path, mode="local"):
    return Branch(Repository(path), mode)


def put(branch, files, subject="edit", **options):
    return branch.change(subject, lambda s: [s.write(path, text) for path, text in files.items()], **options)


def enqueue(branch, text, priority=5, **options):
    branch.change(f"queue add: {text}", lambda s: queue.add(s, queue.Entry(text, priority)), **options)


def texts(branch):
    return [entry.text for entry in queue.entries(branch.snapshot())]


def stored(repository, path, ref="agent-data"):
    return git(repository, "show", f"{ref}:{path}")


def files(repository, ref="agent-data"):
    return git(repository, "ls-tree", "-rz", "--name-only", ref).split("\0")[:-1]


def clone(origin, path):
    git(origin, "clone", "-q", str(origin), str(path))
    return path


def clones(root, number):
    """A bare origin, and that many repositories that have it."""
    first = make_repository(root / "clone-0")
    origin = add_origin(first, root / "origin.git")
    return origin, [first, *(clone(origin, root / f"clone-{n}") for n in range(1, number))]


def checked_out(repository, path):
    """agent-data in a worktree, as a person would have it."""
    git(repository, "worktree", "add", "-q", str(path), "agent-data")
    return path


@contextmanager
def unreachable(origin):
    away = origin.rename(origin.with_name("away.git"))
    try:
        yield
    finally:
        away.rename(origin)


def share(world, **settings):
    origin = add_origin(world.repo, world.root / "origin.git")
    world.project(backlog="shared", **settings)
    return origin


@contextmanager
def second_machine(world, origin, **settings):
    """Another fleet, with its own home and its own clone."""
    first = os.environ["SHIFTBOSS_HOME"]
    os.environ["SHIFTBOSS_HOME"] = str(world.user / "second-home")
    (world.root / "second").mkdir()
    other = World(world.root / "second")
    os.environ["SHIFTBOSS_HOME"] = first
    other.clock, other.repo = world.clock, clone(origin, world.user / "second-clone")
    other.project(backlog="shared", **settings)
    try:
        yield other
    finally:
        other.close()


def act(world, action, **params):
    return world.call(action, cwd=str(world.repo), **params)


def states(world):
    return {ticket["title"]: ticket["state"] for ticket in act(world, "tickets.list")["tickets"]}


def gate_of(world, title):
    (gate,) = [gate for gate in world.gates() if gate["title"] == title]
    return gate
