"""`try`, `edit` and `apply`."""

import os
from pathlib import Path

import pytest

from shiftboss.model.clock import DAY
from shiftboss.model.errors import InvalidInput, Unavailable
from tests.environments.helpers import only_gate, outputs, passing_gate, shell
from tests.sandbox.canaries import write
from tests.support.repos import commit, git


@pytest.fixture
def gate(world):
    world.do()
    world.settle()
    return only_gate(world)["gate"]


def test_try_gives_a_checkout_that_is_set_up_without_running_the_agents_code(world):
    commit(world.repo, {"install.sh": "echo theirs > installed\n"})
    write(world.repo / ".env", "A=1")
    world.project(setup="sh install.sh", copy=".env")
    world.script(shell("echo 'echo agents > installed' > install.sh"))
    world.do()
    world.settle()

    path = Path(world.cli("try", "g1").stdout.strip())
    assert [(path / name).read_text() for name in ("installed", ".env")] == ["theirs\n", "A=1"]
    assert git(path, "rev-parse", "HEAD") == world.gates()[0]["commit"]
    assert git(path, "status", "--porcelain") == ""

    (path / "thoughts.txt").write_text("mine")
    world.call("gates.reject", gate="g1", reason="No")
    world.advance(2 * DAY)
    world.advance(2 * DAY)
    world.call("disk.free")
    assert not path.exists()
    assert (
        git(world.home.mirror("site"), "show", f"refs/shiftboss/threads/{path.name}:thoughts.txt") == "mine"
    )


def test_an_edit_is_a_new_checked_commit_that_a_revision_builds_on(world):
    world.project(check="! grep -qs BUG notes.txt")
    world.do()
    world.settle()
    assert world.call("gates.edit", gate="g1") == {"gate": None, "commit": None}

    Path(world.call("gates.try", gate="g1")["path"], "notes.txt").write_text("BUG by hand\n")
    edited = world.call("gates.edit", gate="g1", message="Say it my way")
    world.settle()
    detail = only_gate(world)["gate"]
    assert (detail["id"], detail["commit"], detail["check"]["status"]) == ("g2", edited["commit"], "failed")
    assert len(world.runs()) == 1
    with pytest.raises(InvalidInput, match="superseded"):
        world.call("gates.approve", gate="g1")

    world.script(shell("git log -1 --format=%s; sed -i s/BUG/Fine/ notes.txt", repeat=True))
    world.call("gates.revise", gate="g2", text="Mend it")
    world.settle()
    assert outputs(world, "r2") == ["Say it my way\n"]
    assert "changed your work by hand" in world.calls()[-1]["prompt"]
    assert "+Fine by hand" in passing_gate(world)["diff"]


def test_the_edit_command_opens_the_operators_editor(world, gate):
    os.environ["EDITOR"] = "sed -i s/done/edited/"
    assert world.json("edit", "g1", "notes.txt")["gate"] == "g2"
    assert git(world.home.mirror("site"), "log", "--all", "-1", "-Sedited", "--format=%an") == "Operator"


def test_apply_merges_into_the_current_branch_and_settles_the_gate(world, gate):
    git(world.repo, "switch", "--quiet", "-c", "feature")
    commit(world.repo, {"other.txt": "mine"})

    assert world.json("apply", "g1")["branch"] == "feature"
    assert world.call("gates.apply", gate="g1")["commit"] == git(world.repo, "rev-parse", "HEAD")
    world.settle()
    assert git(world.repo, "rev-parse", "HEAD^2") == gate["commit"]
    assert (world.repo / "notes.txt").read_text() == "done\n"
    assert (world.gates(), git(world.repo, "branch", "--list", "shiftboss/*")) == ([], "")


def test_apply_changes_nothing_unless_it_is_clean(world, gate):
    def refused(why):
        before = git(world.repo, "status", "--porcelain=2", "--branch", "--ignored")
        with pytest.raises(Unavailable, match=why):
            world.call("gates.apply", gate="g1")
        assert git(world.repo, "status", "--porcelain=2", "--branch", "--ignored") == before

    write(world.repo / "notes.txt", "mine")
    refused("would be overwritten")
    write(world.repo / ".git/info/exclude", "notes.txt")
    refused("would be overwritten")
    git(world.repo, "add", "-f", "notes.txt")
    refused("uncommitted changes")
    commit(world.repo, {})
    refused("conflicts with main")
    git(world.repo, "switch", "--quiet", "--detach", "HEAD^")
    refused("not on a branch")
    assert len(world.gates()) == 1

    git(world.repo, "switch", "--quiet", "-c", "clean")
    world.call("gates.reject", gate="g1", reason="No")
    with pytest.raises(InvalidInput, match="already rejected"):
        world.call("gates.apply", gate="g1")
    assert not (world.repo / "notes.txt").exists()


def test_commands_in_a_checkout_of_ours_act_on_its_project(world, gate):
    tried = Path(world.call("gates.try", gate="g1")["path"])
    (agents,) = (path for path in tried.parent.glob("*/") if path != tried)
    (tried / "deep").mkdir()

    for place in (tried, tried / "deep", agents):
        assert world.call("tickets.add", text="Seen while trying", cwd=str(place))["project"] == "site"
    assert world.call("work.do", text="Also this", cwd=str(tried))["project"] == "site"
    assert len(world.call("tickets.list", project="site")["tickets"]) == 5
    assert "agent-data" not in git(tried, "branch") + git(agents, "branch")

    (stray := tried.with_name("stray")).mkdir()
    with pytest.raises(InvalidInput, match="checkout of no project"):
        world.call("tickets.list", cwd=str(stray))


def test_no_editor_is_guessed_where_there_is_no_terminal(world, gate):
    for command in (("edit", "g1", "notes.txt"), ("ticket", "edit", "add-a-note")):
        assert "no terminal" in world.cli(*command, expect=2).stderr


def test_the_digest_counts_an_applied_commit_as_delivered_once(any_database, world):
    world.script(shell("echo 1 > one"), shell("echo 2 > two"))
    for title in ("Applied", "Approved first"):
        world.do(title)
        world.settle()
    world.call("gates.approve", gate="g2")
    for each in ("g1", "g2"):
        world.call("gates.apply", gate=each)

    delivered = [each["headline"] for each in world.call("fleet.digest", last="1d")["delivered"]]
    assert delivered == ["Delivered: Approved first", "Merged into main: Applied"]
