"""What changes between an approval and its write, or while a gate is open."""

from pathlib import Path

import pytest

from shiftboss.delivery.gates import decide
from shiftboss.model.errors import Refusal, Unavailable
from tests.delivery.forge.test_agent_writes import comment, tool
from tests.delivery.forge.test_merging import HANDS_OFF
from tests.delivery.forge.test_pushing import converse
from tests.github.fake import Refused, job
from tests.github.fixtures import deliver, events, gate_for, poll
from tests.support.repos import git
from tests.support.world import edit


def take_down(hub):
    def fail(method, path):
        raise Refused(502, "Bad Gateway")

    hub.after = fail


def bring_back(world, hub):
    hub.after = lambda method, path: None
    world.advance(3_600)


@pytest.mark.parametrize("change", ["none", "closed", "paused", "policy", "high_risk", "rejected"])
def test_what_the_policy_approved_during_an_outage_is_judged_again_before_it_is_pushed(
    world, hub, site, change
):
    gate = gate_for(world)
    take_down(hub)
    world.project(auto_approve="implement")
    world.settle()
    assert world.call("gates.show", gate=gate)["gate"]["state"] == "approved"

    {
        "none": lambda: None,
        "closed": lambda: world.call("tickets.close", project="site", ticket="add-a-note"),
        "paused": lambda: world.call("fleet.pause"),
        "policy": lambda: world.project(auto_approve=[]),
        "high_risk": lambda: world.project(high_risk="notes.txt"),
        "rejected": lambda: world.call("gates.reject", gate=gate, reason="No"),
    }[change]()
    bring_back(world, hub)
    assert len(site.pulls) == len(site.tips()) - 1 == (change == "none")
    assert len(world.gates()) == (change not in ("none", "paused", "rejected"))
    if change == "paused":
        world.call("fleet.resume")
        world.settle()
        assert len(site.pulls) == 1


def test_a_comment_that_may_have_been_posted_cannot_be_taken_back_but_one_that_was_not_can(world, hub, site):
    site.open_issue("Bug")
    world.script({"steps": [comment(1, "First"), comment(1, "Second"), *edit()["steps"]]})
    gate_for(world)

    def lose_the_answer(method, path):
        if method == "POST":
            take_down(hub)
            raise Refused(502, "Bad Gateway")

    hub.after = lose_the_answer
    for gate in ("g1", "g2"):
        with pytest.raises(Refusal, match="not yet delivered"):
            world.call("gates.approve", gate=gate)
    with pytest.raises(Refusal, match="already approved"):
        world.call("gates.reject", gate="g1", reason="No")
    world.call("gates.reject", gate="g2", reason="No")
    bring_back(world, hub)
    assert [each["body"] for each in site.comments[1]] == ["First"]


def test_entries_are_not_silently_kept_in_a_batch_that_was_approved_whole(world, site):
    batch = tool("github_propose", write="issues", issues=[{"title": "First"}])
    world.script({"steps": [batch, *edit()["steps"]]})
    gate_for(world)
    world.call("gates.approve", gate="g1")
    with pytest.raises(Refusal, match="already approved"):
        world.call("gates.approve", gate="g1", drop=[1])


def test_the_policy_does_not_merge_a_path_that_has_become_high_risk_since_the_push(world, site):
    site.jobs = lambda commit: [job()]
    world.project(**HANDS_OFF)
    world.do()
    world.settle()
    world.project(high_risk="notes.txt")
    poll(world, 2)
    (gate,) = world.gates()
    assert not site.pulls[0]["merged"] and "high_risk: notes.txt" in gate["failure"]
    world.call("gates.approve", gate=gate["id"])
    assert site.pulls[0]["merged"]


@pytest.mark.parametrize("before", [None, "true"])
def test_a_commit_at_its_gate_has_to_pass_a_new_check(world, site, before):
    world.project(check=before)
    world.script(edit(), edit("more.txt", when="test -e more.txt"))
    gate_for(world)
    world.project(check="test -e more.txt || test ! -e notes.txt", auto_approve="implement")
    world.settle()
    assert site.read("more.txt", site.head(1)) and len(events(world, "check.failed")) == 1


def test_a_pull_request_is_not_merged_under_the_operator_who_has_taken_its_thread_over(world, site):
    site.jobs = lambda commit: [job()]
    deliver(world, merge=True)
    world.call("threads.take_over", thread="t1")
    poll(world, 3)
    assert not site.pulls[0]["merged"]
    world.call("threads.hand_back", thread="t1")
    poll(world)
    assert site.pulls[0]["merged"]


def test_nobody_approves_the_commit_of_a_thread_that_is_taken_over(world, site):
    gate = gate_for(world)
    path = world.call("threads.take_over", thread="t1")["path"]
    Path(path, "mine.txt").write_text("by hand")
    world.project(auto_approve="implement")
    world.settle()
    with pytest.raises(Unavailable, match="takeover --hand-back t1"):
        world.call("gates.approve", gate=gate)
    assert site.pulls == []
    world.call("threads.hand_back", thread="t1")
    world.settle()
    assert site.read("mine.txt", site.head(1)) == "by hand"


def test_changes_made_in_a_thread_that_ended_during_the_takeover_are_pointed_to(world, site):
    deliver(world)
    Path(world.call("threads.take_over", thread="t1")["path"], "mine.txt").write_text("by hand")
    site.merge(1)
    poll(world)
    assert "shiftboss checkout restore t1" in world.cli("takeover", "--hand-back", "t1").stdout


def test_a_request_for_a_grant_ends_with_its_thread(world, site):
    world.script({"steps": [tool("request_permission", **{"class": "implement", "reason": "It is small"})]})
    gate_for(world)
    world.call("tickets.close", project="site", ticket="add-a-note")
    world.settle()
    assert (world.gates(), world.signals()) == ([], [])


def test_a_change_of_settings_that_still_covers_it_needs_no_operator(world, hub, site):
    gate_for(world)
    take_down(hub)
    world.project(auto_approve="implement")
    world.settle()
    world.project(auto_approve=["implement", "comment"], check="true")
    bring_back(world, hub)
    assert (len(site.pulls), world.gates(), len(events(world, "check.passed"))) == (1, [], 1)


@pytest.mark.parametrize("change", ["none", "rejected", "closed"])
def test_a_stack_that_was_approved_during_an_outage_publishes_nothing_that_was_stopped_below(
    world, hub, site, change
):
    world.script(edit("bottom.txt"), edit("top.txt"))
    world.call("tickets.add", project="site", text="Bottom", queue=True)
    world.call("tickets.add", project="site", text="Top", after=["bottom"], queue=True)
    world.settle()
    take_down(hub)
    world.project(auto_approve="implement")
    world.settle()
    assert world.call("gates.show", gate="g1")["gate"]["state"] == "approved"
    if change == "rejected":
        world.call("gates.reject", gate="g1", reason="No")
    elif change == "closed":
        world.call("tickets.close", project="site", ticket="bottom")
    bring_back(world, hub)
    published = [git(site.bare, "ls-tree", "--name-only", site.head(n + 1)) for n in range(len(site.pulls))]
    assert sum("bottom.txt" in each for each in published) == (2 if change == "none" else 0)


@pytest.mark.parametrize("has_pull", [False, True])
def test_a_commit_that_is_taken_back_does_not_go_out_with_the_next(world, hub, site, has_pull):
    world.script(edit(), edit("second.txt"), edit("third.txt"))
    if has_pull:
        converse(world, "Begin")
        world.call("gates.approve", gate="g1")
    first, second, before = f"g{1 + has_pull}", f"g{2 + has_pull}", site.tips()
    converse(world, "Add a note")
    take_down(hub)
    world.project(auto_approve=["implement", "pr_maintain"])
    world.settle()
    converse(world, "And another")
    assert world.call("gates.show", gate=second)["gate"]["state"] == "approved"
    world.call("gates.reject", gate=first, reason="No")
    bring_back(world, hub)
    assert (site.tips(), len(world.gates())) == (before, has_pull)
    assert (f"rejected at {first}" in str(world.call("gates.show", gate=second))) == has_pull


def test_a_comment_that_the_policy_approved_outlasts_the_delivery_of_its_ticket(world, hub, site):
    site.open_issue("Bug", labels=["agent"])
    world.script({"steps": [comment(1, "First"), *edit()["steps"]]})
    world.project(delivery="branch", import_label="agent")
    world.settle()
    take_down(hub)
    world.project(auto_approve="comment", auto_approve_risk="elevated")
    world.settle()
    assert world.call("gates.show", gate="g1")["gate"]["state"] == "approved"
    git(world.repo, "merge", world.call("gates.approve", gate="g2")["branch"])
    world.settle()
    bring_back(world, hub)
    assert ([each["body"] for each in site.comments[1]], world.gates()) == (["First"], [])


def test_the_pass_of_an_old_check_that_a_killed_daemon_left_does_not_count_for_a_new_one(
    world, site, monkeypatch
):
    world.project(check="true")
    with monkeypatch.context() as killed:
        killed.setattr(type(world.fleet.machine_for("site")), "discard_check", lambda self, uid: None)
        gate_for(world)
    world.project(check="test ! -e notes.txt", auto_approve="implement")
    world.settle()
    assert site.pulls == [] and events(world, "check.failed")
    assert all(left.name.startswith("scratch-") for left in world.home.root.glob("jobs/*"))


def test_a_pause_holds_a_local_branch_that_the_policy_approved_just_before_a_crash(world):
    world.project(delivery="branch")
    gate_for(world)
    world.project(auto_approve="implement")
    with world.fleet.store.write() as tx:
        decide(world.fleet, tx, 1, "approved", "policy")
    world.call("fleet.pause")
    world.settle()
    assert not git(world.repo, "branch", "--list", "shiftboss/*")
    world.call("fleet.resume")
    world.settle()
    assert git(world.repo, "branch", "--list", "shiftboss/*")


def test_a_late_decision_is_pointed_to_the_gate_that_followed(world, site):
    gate = gate_for(world)
    world.call("gates.revise", gate=gate, text="More")
    world.settle()
    with pytest.raises(Refusal, match=r"g1 was already revised\. Its work is now at g2\."):
        world.call("gates.approve", gate=gate)
