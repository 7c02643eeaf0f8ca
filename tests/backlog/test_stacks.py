"""Tickets that wait on tickets."""

import pytest

from shiftboss.model.errors import Unavailable
from tests.backlog.support import act, gate_of, states
from tests.support.repos import add_origin, commit, git
from tests.support.world import edit


def stack(world, *names):
    world.project(delivery="branch")
    world.script(*(edit(f"{name}.txt", when=f"Ticket: {name}") for name in names))
    act(world, "tickets.import", text="".join(f"- {name}\n" for name in names), chain=True, queue=True)
    world.settle()
    return [gate_of(world, name) for name in names]


def tree(world, gate):
    return git(world.home.mirror("site"), "ls-tree", "--name-only", gate["commit"]).split()


def test_a_chain_is_done_in_one_night_and_approved_in_order(world, any_database):
    a, b, c = stack(world, "a", "b", "c")
    assert (b["base"], c["base"]) == (a["commit"], b["commit"])
    with pytest.raises(Unavailable, match=f"stands on {b['id']}"):
        world.call("gates.approve", gate=c["id"])

    for gate in (a, b, c):
        branch = world.call("gates.approve", gate=gate["id"])["branch"]
        world.settle()
    assert len(world.runs()) == 3
    git(world.repo, "merge", "--squash", branch)
    commit(world.repo, {})
    world.settle()
    assert states(world) == {}


def test_revising_a_parent_restacks_its_children_without_a_model(world):
    a, b, _ = stack(world, "a", "b", "c")
    world.script(edit("more.txt", repeat=True))
    world.call("gates.revise", gate=a["id"], text="More")
    with pytest.raises(Unavailable, match="no checked commit"):
        world.call("gates.approve", gate=b["id"])
    world.settle()

    a, b, c = (gate_of(world, name) for name in "abc")
    assert (len(world.runs()), b["base"], c["base"]) == (4, a["commit"], b["commit"])
    assert tree(world, c) == ["README.md", "a.txt", "b.txt", "c.txt", "more.txt"]

    world.call("gates.revise", gate=c["id"], text="Go on")
    world.settle()
    assert git(world.home.mirror("site"), "rev-parse", gate_of(world, "c")["commit"] + "~") == c["commit"]


def test_a_restack_that_conflicts_goes_to_the_childs_agent_on_the_new_base(world):
    a, _ = stack(world, "a", "b")
    world.script(edit("b.txt", "clash", when="Clash", repeat=True), edit("b.txt", "resolved", repeat=True))
    world.call("gates.revise", gate=a["id"], text="Clash")
    world.settle()

    assert "git cherry-pick" in world.calls()[-1]["prompt"]
    b = gate_of(world, "b")
    assert git(world.home.mirror("site"), "rev-parse", b["commit"] + "~") == gate_of(world, "a")["commit"]
    assert git(world.home.mirror("site"), "show", b["commit"] + ":b.txt") == "clash\nresolved"


def test_rejecting_a_parent_holds_its_child_and_closing_it_frees_the_child_of_its_commits(world):
    a, b = stack(world, "a", "b")
    world.call("gates.reject", gate=a["id"], reason="No")
    world.settle()
    with pytest.raises(Unavailable, match="waits on 2038-01-04_a"):
        world.call("gates.approve", gate=b["id"])
    assert "parent_not_queued" in [signal["kind"] for signal in world.signals()]

    act(world, "tickets.close", ticket="a")
    world.settle()
    assert tree(world, gate_of(world, "b")) == ["README.md", "b.txt"]
    assert world.call("gates.approve", gate=gate_of(world, "b")["id"])["branch"]


def test_a_childs_gate_stands_when_its_parent_is_merged_as_it_was(world):
    a, b = stack(world, "a", "b")
    git(world.repo, "merge", world.call("gates.approve", gate=a["id"])["branch"])
    world.settle()
    assert states(world) == {"b": "in_review"}
    assert world.call("gates.approve", gate=b["id"])["branch"]


def test_a_child_has_its_parents_work_when_that_is_merged_but_not_pushed(world):
    add_origin(world.repo, world.root / "origin.git")
    (a,) = stack(world, "a")
    act(world, "tickets.add", text="b", after=["a"])
    git(world.repo, "merge", world.call("gates.approve", gate=a["id"])["branch"])
    world.settle()
    world.script(edit("b.txt", repeat=True))
    act(world, "queue.add", ticket="b")
    world.settle()
    assert tree(world, gate_of(world, "b")) == ["README.md", "a.txt", "b.txt"]


def test_no_child_starts_on_a_commit_whose_check_fails_or_on_two_parents(world):
    world.project(check="test ! -e bad.txt")
    world.script(edit("bad.txt", when="Ticket: a"), {"repeat": True})
    world.do("a")
    act(world, "tickets.add", text="other")
    world.do("b", after=["a"])
    world.do("c", after=["a", "other"])
    world.settle()
    assert {run["title"] for run in world.runs()} == {"a"}
    held = {hold["title"]: hold["reason"] for hold in world.holds() if hold["kind"] == "dependency"}
    assert "no checked commit" in held["b"] and "all but one are merged" in held["c"]
