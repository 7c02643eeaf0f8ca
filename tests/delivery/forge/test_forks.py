import pytest

from shiftboss.model.errors import InvalidInput
from tests.github.fake import job
from tests.github.fixtures import gate_for, kinds, poll
from tests.support.repos import git
from tests.support.world import edit


@pytest.fixture
def upstream(world, hub, site):
    upstream = hub.create("original/site", world.repo)
    upstream.commit({".github/PULL_REQUEST_TEMPLATE.md": "## Checklist\r\n- [ ] Tests\r\n"})
    git(world.repo, "remote", "add", "upstream", f"{upstream.url}.git")
    return upstream


def test_a_remote_called_upstream_gets_nothing_until_the_suggested_line_is_set(world, site, upstream):
    shown = world.call("gates.show", gate=gate_for(world))
    assert shown["effect"].endswith("of acme/site")
    assert 'set upstream = "upstream" under [projects.site]' in shown["notes"][0]


def test_work_on_a_fork_starts_upstream_and_goes_there_as_a_draft_that_only_the_operator_approves(
    world, site, upstream
):
    world.project(
        upstream="upstream",
        delivery="merge",
        auto_approve=["implement", "pr_maintain", "ready_pr", "comment"],
    )
    upstream.workflows = lambda commit: [{"status": "completed", "conclusion": "action_required"}]
    reply = {"tool": "github_propose", "input": {"write": "comment", "target": 1, "text": "Because."}}
    world.script(edit(), {"steps": [reply], "when": "Why"})
    gate = gate_for(world)
    assert "upstream repository" in world.call("gates.show", gate=gate)["notes"][-1]
    with pytest.raises(InvalidInput, match="no pull request that Shiftboss could merge"):
        world.call("gates.approve", gate=gate, merge=True)
    world.call("gates.approve", gate=gate)

    (pull,) = upstream.pulls
    assert (pull["draft"], pull["branch"], pull["source"], site.pulls) == (True, "add-a-note", site, [])
    assert pull["body"] == "Scripted work.\n\n## Checklist\n- [ ] Tests"
    assert list(upstream.tips()) == ["main"] and git(site.bare, "rev-parse", "add-a-note^") == upstream.tip()
    assert "shiftboss" not in git(site.bare, "cat-file", "commit", "add-a-note").lower()

    world.advance(86_400)
    assert kinds(world) == [] and any("awaits a maintainer" in hold["reason"] for hold in world.holds())

    upstream.workflows, upstream.jobs = lambda commit: [], lambda commit: [job()]
    upstream.say(1, "Why?", by="owner", author_association="OWNER")
    poll(world, 2)
    assert [gate["class"] for gate in world.gates()] == ["comment", "ready_pr"] and pull["draft"]
    world.call("gates.approve", gate=world.gates()[1]["id"])
    assert not pull["draft"]
