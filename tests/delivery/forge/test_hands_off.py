"""Whole tickets, with nobody at the gate."""

from tests.github.fake import job
from tests.github.fixtures import events, kinds, poll
from tests.support.repos import commit, git
from tests.support.world import edit

# The setting that docs/delivery.md gives.
HANDS_OFF = {"delivery": "merge", "auto_approve": ["implement", "pr_maintain", "merge"]}


def test_three_tickets_pushed_from_another_clone_become_three_merged_pull_requests(world, site):
    site.jobs = lambda commit: [job()]
    world.project(backlog="shared", **HANDS_OFF)
    names = ("alpha", "beta", "gamma")
    world.script(*(edit(f"{name}.txt", when=name) for name in names))
    world.settle()

    other = world.root / "laptop"
    git(world.root, "clone", "--quiet", f"{site.url}.git", str(other))
    git(other, "switch", "--quiet", "--orphan", "agent-data")
    files = {f"tickets/2038-01-04_{name}.md": f"# Write {name}\n" for name in names}
    queue = "".join(f"- [Write {name}](tickets/2038-01-04_{name}.md)\n" for name in names)
    commit(other, files | {"TODO_AGENTS.md": f"## Priority 5\n\n{queue}"})
    git(other, "push", "--quiet", "origin", "agent-data")
    poll(world, 8)

    assert sorted(pull["title"] for pull in site.pulls if pull["merged"]) == [
        f"Write {name}" for name in names
    ]
    assert [site.read(f"{name}.txt") for name in names] == ["done\n"] * 3
    assert "tickets/" not in git(site.bare, "ls-tree", "-r", "--name-only", "agent-data")
    assert "Write" not in site.read("TODO_AGENTS.md", "agent-data")
    assert {event.data["decidedBy"] for event in events(world, "gate.approved")} == {"policy"}
    assert (events(world, "gate.opened"), kinds(world), len(world.calls())) == ([], [], 3)


def test_a_stacked_pull_request_is_merged_only_after_the_one_below_it(world, site):
    site.jobs = lambda commit: [job() if site.read("top.txt", commit) else job(conclusion=None)]
    world.project(**HANDS_OFF)
    world.script(edit("bottom.txt", when="Bottom"), edit("top.txt", when="Top"))
    world.call("tickets.add", project="site", text="Bottom", queue=True)
    world.call("tickets.add", project="site", text="Top", after=["bottom"], queue=True)
    world.settle()
    poll(world, 2)
    assert [pull["merged"] for pull in site.pulls] == [None, None]

    site.jobs = lambda commit: [job()]
    poll(world, 3)
    assert git(site.bare, "log", "-2", "--format=%s", "main").splitlines() == ["Top (#2)", "Bottom (#1)"]
    assert not events(world, "gate.opened")
