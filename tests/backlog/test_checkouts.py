"""Checkouts: kept until their contents are in a ref, and lent to the operator."""

from pathlib import Path

import pytest

from shiftboss.model.clock import DAY
from shiftboss.model.errors import InvalidInput, Unavailable
from tests.support.repos import commit, git, make_repository
from tests.support.world import BLOCK, edit


def test_what_is_uncommitted_outlives_the_checkout_and_can_be_restored(world):
    thread = world.do()["thread"]
    world.settle()
    path = Path(world.call("checkouts.open", thread=thread)["path"])
    (path / "untracked.txt").write_text("mine")
    (path / "notes.txt").write_text("edited")
    world.call("gates.reject", gate=world.gates()[0]["id"], reason="No")
    world.settle()

    assert list(path.parent.iterdir()) == []
    assert world.call("checkouts.list")["checkouts"] == []
    assert [c["thread"] for c in world.call("checkouts.list", all=True)["checkouts"]] == [thread]
    with pytest.raises(Unavailable, match="checkout restore"):
        world.call("checkouts.open", thread=thread)
    with pytest.raises(InvalidInput, match="holds something else"):
        world.call("checkouts.restore", thread=thread, branch="main")
    branch = world.call("checkouts.restore", thread=thread)["branch"]
    assert [git(world.repo, "show", f"{branch}:{name}.txt") for name in ("untracked", "notes")] == [
        "mine",
        "edited",
    ]


def test_stashes_and_side_branches_outlive_the_checkout(world):
    thread = world.do()["thread"]
    world.settle()
    path = Path(world.call("checkouts.open", thread=thread)["path"])
    git(path, "switch", "-qc", "experiment")
    kept = {commit(path, {"side.txt": "tried"}): "branch experiment"}
    git(path, "switch", "-q", "-")
    for text in ("older", "newer"):
        (path / "notes.txt").write_text(text)
        git(path, "stash", "-q")
        kept[git(path, "rev-parse", "stash")] = "stash"
    (path / "notes.txt").write_text("uncommitted")
    world.call("gates.reject", gate=world.gates()[0]["id"], reason="No")
    world.settle()

    assert not path.exists()
    branch = world.call("checkouts.restore", thread=thread)["branch"]
    assert kept.keys() <= set(git(world.repo, "rev-list", branch).split())
    assert all(f"{name} {kind}" in git(world.repo, "log", branch) for name, kind in kept.items())
    assert git(world.repo, "show", f"{branch}:notes.txt") == "uncommitted"
    assert "side.txt" not in git(world.repo, "ls-tree", branch)


@pytest.mark.parametrize(
    "spoil",
    [lambda path: (path / ".git/HEAD").write_text("damaged"), lambda path: make_repository(path / "own")],
)
def test_a_checkout_whose_contents_cannot_be_saved_is_kept(world, spoil):
    thread = world.do()["thread"]
    world.settle()
    path = Path(world.call("checkouts.open", thread=thread)["path"])
    spoil(path)
    world.call("gates.reject", gate=world.gates()[0]["id"], reason="No")
    world.settle()
    assert [c["state"] for c in world.call("checkouts.list")["checkouts"]] == ["closed"]
    assert (path / "notes.txt").exists()


def test_a_takeover_stops_the_run_holds_the_thread_and_hands_the_session_back(world, any_database):
    world.script({"steps": [BLOCK]}, edit())
    thread = world.do()["thread"]
    world.settle(world.blocked)
    assert not world.call("threads.take_over", thread=thread)["ready"]
    world.settle()
    taken = world.call("threads.take_over", thread=thread)
    world.call("threads.retry", thread=thread)
    world.advance(DAY)
    assert (taken["ready"], taken["session"], len(world.runs())) == (True, world.calls()[0]["session"], 1)
    assert "taken_over" in [signal["kind"] for signal in world.signals("watching")]

    Path(taken["path"], "mine.txt").write_text("by hand")
    world.call("threads.hand_back", thread=thread, text="Finish it")
    world.settle()
    assert (world.calls()[1]["session"], "Finish it" in world.calls()[1]["prompt"]) == (
        taken["session"],
        True,
    )
    changed = world.call("gates.show", gate=world.gates()[0]["id"])["files"]
    assert [file["path"] for file in changed] == ["mine.txt", "notes.txt"]
    assert "taken_over" not in [signal["kind"] for signal in world.signals("watching")]


def test_a_gate_stands_after_a_takeover_that_changed_nothing(world):
    thread = world.do()["thread"]
    world.settle()
    gates = world.gates()
    shown = world.cli("takeover", thread, input="cat notes.txt\n").stdout
    assert "done\nHanded back. It stands as it did." in shown
    assert world.gates() == gates
