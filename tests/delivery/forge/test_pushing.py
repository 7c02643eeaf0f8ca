"""Only the approved commit is pushed, once, in its turn, and to where the gate said."""

import subprocess
import sys

import pytest

from shiftboss.model.errors import Refusal
from tests.github.fixtures import deliver, gate_for, kinds, poll
from tests.support.repos import git
from tests.support.world import BLOCK, edit


def second_commit(world, site):
    world.script(edit(), edit(text="more", repeat=True))
    deliver(world)
    site.say(1, "Add more")
    poll(world)
    return world.gates()[0]


def converse(world, text, **options):
    world.configure(agents={"helper": {"role": "assistant", "project": "site", "read_only": False}})
    world.call("agents.prompt", agent="helper", text=text)
    world.settle(**options)


def test_a_kill_before_and_after_the_push_of_a_repair_pushes_it_once(world, site):
    gate = second_commit(world, site)
    (site.bare / "hooks").mkdir()
    git(site.bare, "config", "core.hooksPath", "hooks")
    command = [sys.executable, "-P", "-m", "shiftboss", "approve", gate["id"]]
    for name in ("pre-receive", "post-receive"):
        hook = site.bare / "hooks" / name
        hook.write_text('#!/bin/sh\nkill -9 "$(cat approver.pid)"; exit 1\n')
        hook.chmod(0o755)
        with subprocess.Popen(command, cwd=world.repo) as approver:
            (site.bare / "approver.pid").write_text(str(approver.pid))
        assert approver.returncode == -9
        assert (site.head(1) == gate["commit"]) == (name == "post-receive")
        hook.rename(hook.with_suffix(".done"))
    world.restart()
    poll(world)

    (pull,) = world.call("pulls.list")["pulls"]
    assert (pull["head"], pull["foreignHead"], kinds(world)) == (gate["commit"], None, [])
    assert world.call("gates.show", gate=gate["id"])["gate"]["state"] == "performed"


def test_policy_does_not_push_a_rejected_commit_inside_a_later_one(world, site):
    rejected = second_commit(world, site)
    world.call("gates.reject", gate=rejected["id"], reason="No")
    world.project(auto_approve="pr_maintain")
    site.say(1, "One more thing")
    poll(world)
    assert world.gates()[0]["risk"]["reasons"] == ["Includes the commit that you rejected at g2"]


def test_the_gate_names_where_origin_is_pushed_to_and_a_change_stops_the_push(world, hub, site):
    gate, other = gate_for(world), hub.create("other/site", world.repo)
    git(world.repo, "remote", "set-url", "--push", "origin", f"{other.url}.git")
    with pytest.raises(Refusal, match="origin is no longer"):
        world.call("gates.approve", gate=gate)
    world.settle()
    assert "of 127.0.0.1/other/site" in world.call("gates.show", gate=gate)["effect"]
    assert list(other.tips()) == ["main"]


def test_a_conversation_that_commits_again_during_an_outage_gets_one_pull_request(world, hub, site):
    converse(world, "Add a note")
    hub.interrupt(502)
    with pytest.raises(Refusal, match="not yet delivered"):
        world.call("gates.approve", gate="g1")
    converse(world, "And another")
    poll(world)

    (gate,) = world.gates()
    world.call("gates.approve", gate=gate["id"])
    assert (gate["class"], len(site.pulls), site.head(1)) == ("pr_maintain", 1, gate["commit"])


def test_approving_in_the_middle_of_a_conversation_loses_none_of_its_next_turn(world):
    world.project()
    world.script(edit(), {"steps": [BLOCK, *edit(text="more")["steps"]]})
    converse(world, "Add a note")
    converse(world, "And another", until=world.blocked)
    world.call("gates.approve", gate="g1")
    world.release()
    world.settle()
    assert "+more" in world.call("gates.show", gate=world.gates()[0]["id"])["diff"]


def test_a_push_answers_for_the_work_below_it_that_was_only_delivered_as_a_branch(world, site):
    world.project(delivery="branch")
    world.script(edit("bottom.txt", "ghp_" + "q7Zk2LmP9xVb4TnR8cWd3HsJ6fYg1AeU5oKi"), edit("top.txt"))
    world.call("tickets.add", project="site", text="Bottom", queue=True)
    world.call("tickets.add", project="site", text="Top", after=["bottom"], queue=True)
    world.settle()
    world.call("gates.approve", gate="g1")
    world.project(delivery="pr")
    world.settle()
    with pytest.raises(Refusal, match=r"GitHub token in bottom\.txt"):
        world.call("gates.approve", gate="g2")
