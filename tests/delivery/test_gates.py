"""What a gate says, and what the policy does with it. No forge is involved."""

import json

import pytest

from shiftboss.model.errors import InvalidInput
from tests.github.fixtures import events, gate_for
from tests.support.repos import add_origin, commit, git
from tests.support.world import edit

KEY = "ghp_" + "q7Zk2LmP9xVb4TnR8cWd3HsJ6fYg1AeU5oKi"


def shell(command, **turn):
    return {"steps": [{"shell": command}], **turn}


def shown(world, gate="g1"):
    return world.call("gates.show", gate=gate)


@pytest.mark.parametrize(
    ("change", "objection"),
    [
        ("echo x > uv.lock", "above auto_approve_risk"),
        ("git mv AGENTS.md notes.txt", "risk is high"),
        ("ln -s AGENTS.md notes.txt", "risk is high"),
        (
            "echo x > .env.ci; git add .; git commit -qm a; git rm -q .env.ci; echo y > notes.txt",
            "risk is high",
        ),
        ("echo BUG > notes.txt", "check fails"),
    ],
)
def test_the_policy_leaves_risky_work_to_the_operator(world, change, objection):
    commit(world.repo, {"AGENTS.md": "Be careful.\n"})
    check = {"check": "! grep -qs BUG notes.txt"} if "BUG" in change else {}
    world.project(auto_approve=["implement"], **check)
    world.script(shell(change, repeat=True))
    assert objection in shown(world, gate_for(world))["notes"][-1]

    world.project(auto_approve_risk="elevated")
    world.settle()
    assert [e.data["decidedBy"] for e in events(world, "gate.approved")] == ["policy"] * ("uv.lock" in change)


def test_a_new_policy_judges_an_open_gate_by_the_new_settings(world):
    gate_for(world)
    world.project(auto_approve="implement", high_risk="*.txt")
    world.settle()
    assert world.gates()[0]["risk"] == {
        "level": "high",
        "reasons": ["Changes a path in high_risk: notes.txt"],
    }


def test_a_secret_anywhere_in_the_history_stops_the_push_until_the_operator_allows_it(world):
    origin = add_origin(world.repo, world.root / "origin.git")
    world.project(delivery="push", auto_approve="implement")
    world.script(
        shell(f"printf 'a\\n++ {KEY}\\n' > a.txt; git add .; git commit -qm 'Use {KEY}'; echo clean > a.txt")
    )
    gate = gate_for(world)

    detail = shown(world)
    assert [(each["path"], each["line"]) for each in detail["secrets"]] == [(None, 1), ("a.txt", 2)]
    assert KEY not in json.dumps(detail)
    with pytest.raises(InvalidInput, match=r"GitHub token in a\.txt:2"):
        world.call("gates.approve", gate=gate)
    assert "shiftboss/add" not in git(origin, "branch")

    branch = world.call("gates.approve", gate=gate, allowSecrets=True)["branch"]
    assert (
        git(origin, "rev-parse", branch) == git(world.repo, "rev-parse", branch) == detail["gate"]["commit"]
    )


def test_the_gate_follows_its_base_as_that_moves(world):
    world.project(check="! { [ -e notes.txt ] && [ -e rival.txt ]; }")
    world.script(edit())
    gate_for(world)
    assert shown(world)["baseMoved"] is None

    for files, check in (({"other.txt": "x"}, "passed"), ({"rival.txt": "x"}, "failed")):
        tip = commit(world.repo, files)
        world.advance(300)
        moved = shown(world)["baseMoved"]
        assert (moved["commit"], moved["conflicts"], moved["check"]) == (tip, [], check)

    tip = commit(world.repo, {"notes.txt": "theirs\n", "rival.txt": None})
    world.script(
        {"when": "never"}, shell(f"git merge {tip}; echo both > notes.txt; git commit -qam Merge", when=tip)
    )
    world.advance(300)
    (gate,) = world.gates()
    assert (gate["id"], gate["base"]) == ("g2", tip)
    assert [file["path"] for file in shown(world, "g2")["files"]] == ["notes.txt"]


def test_a_conflict_that_the_agent_leaves_comes_to_the_operator(world):
    world.script(edit(), {"repeat": True})
    gate_for(world)
    commit(world.repo, {"notes.txt": "theirs\n"})
    world.advance(300)
    assert len(world.calls()) == 2 and world.signals()[0]["headline"].startswith("Review (conflict)")


def test_comments_on_lines_reach_the_agent_and_the_next_gate_shows_modes_and_what_changed(world):
    world.script(
        shell("echo one > run.sh; ln -s run.sh go"), shell("chmod +x run.sh", when="run.sh:1: Executable")
    )
    gate = gate_for(world)
    with pytest.raises(InvalidInput, match="say what should change"):
        world.call("gates.revise", gate=gate)
    for amendment, error in (
        ({"merge": True}, "no pull request"),
        ({"text": "x"}, "no text"),
        ({"drop": [1]}, "batch"),
    ):
        with pytest.raises(InvalidInput, match=error):
            world.call("gates.approve", gate=gate, **amendment)
    world.call(
        "gates.revise", gate=gate, comments=[{"path": "run.sh", "line": 1, "text": "Executable, please"}]
    )
    world.settle()

    text = world.cli("gates", "g2", "--since").stdout
    assert "go  symbolic link to run.sh" in text and "run.sh  +1 -0, now executable" in text
    assert "new mode 100755" in text and "+one" not in text and "Risk:     high" in text


@pytest.mark.parametrize(
    ("origin", "delivery", "level"),
    [
        ("git@forge.invalid:acme/site.git", None, "push"),
        ("git@forge.invalid:acme/site.git", "merge", "push"),
        ("git@forge.invalid:acme/site.git", "branch", "branch"),
        ("/srv/site.git", None, "branch"),
        (None, "pr", "branch"),
    ],
)
def test_other_forges_get_pushed_branches(world, origin, delivery, level):
    from shiftboss.config.project import Project
    from shiftboss.delivery.destination import route_of

    if origin:
        git(world.repo, "remote", "add", "origin", origin)
    assert route_of(world.fleet, Project(path=str(world.repo), delivery=delivery)).level == level
