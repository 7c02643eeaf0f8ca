"""What must hold at the moment of a merge, however long ago it was approved."""

import pytest

from shiftboss.model.errors import Refusal
from tests.github.fake import job
from tests.github.fixtures import deliver, kinds, poll
from tests.support.repos import commit, git, make_repository
from tests.support.world import BLOCK, edit

HANDS_OFF = {"delivery": "merge", "auto_approve": ["implement", "pr_maintain", "merge"]}


@pytest.fixture(autouse=True)
def green(site):
    site.jobs = lambda commit: [job()]


def merge_gate(world):
    world.project(delivery="merge", auto_approve=["implement"])
    world.do()
    world.settle()
    poll(world)
    return world.gates()[0]["id"]


def stack(world, site, *turns):
    """Two pull requests, of which the lower one's CI has not ended."""
    site.jobs = lambda commit: [job() if site.read("top.txt", commit) else job(conclusion=None)]
    world.project(**HANDS_OFF)
    bottom = {"steps": [{"shell": "echo kept > bottom.txt; echo oops > debug.txt"}]}
    world.script(bottom, edit("top.txt"), *turns)
    world.call("tickets.add", project="site", text="Bottom", queue=True)
    world.call("tickets.add", project="site", text="Top", after=["bottom"], queue=True)
    world.settle()


def test_an_approved_merge_waits_for_all_that_has_happened_since_the_last_poll(world, site):
    gate = merge_gate(world)
    assert world.gates()[0]["costUsd"] is None

    def waiting():
        return world.call("gates.approve", gate=gate)["waiting"]

    for state, reason in (("unknown", "worked out"), ("unstable", "unstable"), ("blocked", "blocked")):
        site.merge_state = state
        assert reason in waiting()
    site.merge_state = None
    site.review(1, "CHANGES_REQUESTED")
    assert "requests changes" in waiting()
    site.review(1, "APPROVED")
    site.say(1, "Wait, is this right?")
    assert "new comments" in waiting() and not site.pulls[0]["merged"]

    world.script({"repeat": True})
    poll(world, 2)
    assert site.pulls[0]["merged"] and "is this right" in world.calls()[1]["prompt"]


def test_a_pull_request_that_someone_made_a_draft_stays_one(world, site):
    world.project(auto_approve="ready_pr")
    deliver(world, merge=True)
    site.change(1, draft=True)
    poll(world, 2)
    assert (site.pulls[0]["draft"], site.pulls[0]["merged"], world.gates()) == (True, None, [])
    assert any("made it a draft" in hold["reason"] for hold in world.holds())


def test_our_own_draft_is_merged_only_after_what_marking_it_ready_starts(world, site):
    world.project(draft=True)
    world.script(edit(), edit(text="more"))
    deliver(world)
    site.say(1, "Add more")
    poll(world)
    world.call("gates.approve", gate="g2", merge=True)
    site.jobs = lambda commit: [job()] if site.pulls[0]["draft"] else [job(), job("full", None)]
    site.protected = True
    poll(world, 3)
    assert (site.pulls[0]["draft"], site.pulls[0]["merged"]) == (False, None)

    site.jobs = lambda commit: [job()]
    world.advance(86_400)
    assert (site.pulls[0]["merged"], kinds(world)) == (None, ["pull_overdue"])
    site.protected = False
    poll(world)
    assert site.pulls[0]["merged"]


def test_ci_that_is_missing_where_there_usually_is_some_is_not_taken_for_green(world, site):
    world.project(**HANDS_OFF)
    world.do("One")
    world.settle()
    poll(world)
    site.jobs = lambda commit: [job()] if commit == site.tip() else []
    world.do("Two")
    world.settle()
    world.advance(1800)
    assert world.gates() == []
    world.advance(1800)
    (gate,) = world.gates()
    assert "No CI ran" in gate["risk"]["reasons"][0] and not site.pulls[1]["merged"]


def test_policy_does_not_approve_a_commit_that_switches_ci_off(world, site):
    world.project(**HANDS_OFF)
    world.script({"steps": [{"shell": "echo a > a.txt; git add .; git commit -qm 'Add a [Skip CI]'"}]})
    world.do()
    world.settle()
    assert world.gates()[0]["risk"]["reasons"] == ["A commit's message tells CI not to run"]


def test_the_method_is_one_that_the_rules_allow_and_a_merge_queue_is_not_jumped(world, site):
    gate = merge_gate(world)
    site.rules = [{"type": "merge_queue"}]
    with pytest.raises(Refusal, match="has a merge queue"):
        world.call("gates.approve", gate=gate)

    asked = ("dismiss_stale_reviews_on_push", "require_code_owner_review", "require_last_push_approval")
    parameters = dict.fromkeys((*asked, "required_review_thread_resolution"), False)
    parameters |= {"required_approving_review_count": 0, "allowed_merge_methods": ["merge"]}
    site.rules = [{"type": "pull_request", "parameters": parameters}]
    poll(world)
    (gate,) = world.gates()
    world.call("gates.approve", gate=gate["id"])
    assert site.pulls[0]["method"] == "merge"


def test_a_token_that_cannot_read_checks_merges_nothing_and_the_signal_has_the_fix(world, site):
    site.forbidden = ("check-runs",)
    deliver(world, merge=True)
    poll(world, 4)
    (signal,) = world.signals()
    assert "a classic token" in signal["headline"] and not site.pulls[0]["merged"]
    site.forbidden = ()
    poll(world)
    assert site.pulls[0]["merged"]


def test_a_transferred_repository_gets_its_pull_request_and_merge(world, site):
    site.transfer("bigger/site")
    deliver(world, merge=True)
    poll(world)
    assert site.pulls[0]["merged"]


def test_a_stacked_pull_request_does_not_bring_back_what_a_repair_below_took_out(world, site):
    stack(world, site, {"steps": [{"shell": "rm debug.txt"}]})
    site.say(1, "Remove debug.txt")
    poll(world)
    repaired, tip = site.head(1), site.merge(1)
    catch_up = f"git merge {repaired} && git merge {tip}"
    world.script(*[{"when": "never"}] * 3, {"steps": [{"shell": catch_up}]})
    poll(world, 3)

    assert site.pulls[1]["merged"] and (site.read("top.txt"), site.read("debug.txt")) == ("done\n", "")
    assert f"Run `git merge {repaired}`" in world.calls()[-1]["prompt"]


def test_a_pull_request_whose_parent_was_closed_comes_to_the_operator(world, site):
    stack(world, site)
    site.change(1, state="closed")
    poll(world, 2)
    assert "pull_stranded" in kinds(world) and not site.pulls[1]["merged"]


def test_a_merge_waits_until_the_commit_of_a_submodule_is_pushed(world, site):
    library = make_repository(world.root / "library")
    git(world.repo, "-c", "protocol.file.allow=always", "submodule", "--quiet", "add", str(library), "lib")
    commit(world.repo, {})
    git(world.repo, "push", "--quiet", "origin", "main")
    key = "ghp_" + "q7Zk2LmP9xVb4TnR8cWd3HsJ6fYg1AeU5oKi"
    world.script(edit("lib/settings.txt", key))
    with pytest.raises(Refusal, match=r"GitHub token in lib/settings\.txt:1"):
        deliver(world, merge=True)
    world.call("gates.approve", gate="g1", merge=True, allowSecrets=True)
    poll(world, 2)
    assert not site.pulls[0]["merged"]
    assert any("of the submodule lib" in signal["headline"] for signal in world.signals("watching"))

    git(world.repo / "lib", "push", "--quiet", "origin", "refs/heads/shiftboss/*:refs/heads/shiftboss/*")
    poll(world)
    assert site.pulls[0]["merged"]


@pytest.mark.parametrize("how", ["ticket", "queue", "issue"])
def test_work_that_was_called_off_is_not_merged(world, site, how):
    world.project(import_label="agent")
    site.open_issue("Add a note", labels=["agent"])
    world.settle()
    world.call("gates.approve", gate="g1", merge=True)
    site.protected = True
    if how == "ticket":
        world.call("tickets.close", project="site", ticket="add-a-note")
    elif how == "queue":
        world.call("queue.done", project="site", entry="1")
    else:
        site.change(1, state="closed")
    poll(world)
    site.protected = False
    poll(world, 2)
    assert not site.pulls[0]["merged"] and "called off" in world.signals("watching")[0]["headline"]

    if how == "queue":
        world.call("queue.add", project="site", ticket="add-a-note")
        poll(world)
        assert site.pulls[0]["merged"] and len(world.calls()) == 1


def test_policy_does_not_deliver_a_run_whose_issue_was_closed_meanwhile(world, site):
    world.project(import_label="agent", **HANDS_OFF)
    world.script({"steps": [BLOCK, *edit()["steps"]]})
    site.open_issue("Add a note", labels=["agent"])
    world.settle(world.blocked)
    site.change(1, state="closed")
    world.advance(60, until=lambda: not world.call("tickets.list", project="site")["tickets"])
    world.release()
    world.settle()
    assert site.pulls == [] and "ticket was closed" in world.call("gates.show", gate="g1")["notes"][0]


@pytest.mark.parametrize("how", ["rejected", "policy"])
def test_the_approval_of_a_merge_that_still_waits_can_be_taken_back(world, site, how):
    gate = merge_gate(world)
    site.protected = True
    world.project(**HANDS_OFF)
    world.settle()
    assert "approved_waiting" in kinds(world, "watching")
    if how == "rejected":
        world.call("gates.reject", gate=gate, reason="Not before the release", oneOff=True)
    else:
        world.project(auto_approve=["implement"])
    site.protected = False
    poll(world, 2)
    assert not site.pulls[0]["merged"] and len(world.gates()) == (how == "policy")


def test_rejecting_what_a_reviewer_asked_for_does_not_merge_the_work_without_it(world, site):
    deliver(world, merge=True)
    site.say(1, "This leaks data")
    poll(world)
    world.call("gates.reject", gate="g2", reason="That is no fix")
    poll(world, 2)
    assert not site.pulls[0]["merged"] and "You rejected g2" in world.gates()[0]["risk"]["reasons"][0]
