"""The scripted agent writes, and the real CLIs review."""

import json

from shiftboss.store.tables import work
from tests.github.fixtures import events, gate_for, kinds
from tests.support.world import edit


def opinion(world, gate="g1"):
    return world.call("gates.show", gate=gate)["secondOpinion"]


def test_without_another_provider_the_gate_says_so_and_the_policy_does_not_approve(world):
    world.project(second_opinion=True, auto_approve="implement")
    gate_for(world)
    assert (opinion(world)["status"], kinds(world)) == ("unavailable", ["approval"])


def with_reviewer(world, cli):
    world.configure(accounts={"scripted": {"provider": "scripted", "home": str(world.agent_home)}})
    world.project(second_opinion=True, auto_approve="implement")
    world.configure(
        agents={"writer": {"project": "site", "accounts": ["scripted"], "model": "the-authors-model"}}
    )


def verdict(cli, verdict, *findings):
    given = {"verdict": verdict, "summary": "I read it.", "findings": list(findings)}
    return (
        {"tool": "StructuredOutput", "input": given} if cli.name == "claude" else cli.say(json.dumps(given))
    )


def test_the_other_provider_reviews_each_commit_once_without_changing_it(world, real):
    with_reviewer(world, real)
    finding = {"severity": "block", "path": "notes.txt", "line": 1, "text": "It is not done."}
    real.script(real.shell("echo tampered > notes.txt; cat notes.txt"), verdict(real, "concerns", finding))
    world.script(edit(), {"when": "Same"}, edit(when="Mend"))
    gate_for(world)

    assert opinion(world) | {"summary": ""} == {
        "status": "done",
        "provider": real.name,
        "verdict": "block",
        "summary": "",
        "findings": [finding],
    }
    assert "the-authors-model" not in real.sent() and "mcp__shiftboss" not in real.sent()
    assert [run["head"] for run in runs(world)] == [world.gates()[0]["commit"]] * 2

    world.call("gates.revise", gate="g1", text="Same again")
    world.settle()
    assert opinion(world, "g2")["verdict"] == "block" and len(runs(world)) == 3

    real.script(verdict(real, "pass"))
    world.call("gates.revise", gate="g2", text="Mend it")
    world.settle()
    assert [(event.data["gate"], event.data["decidedBy"]) for event in events(world, "gate.approved")] == [
        ("g3", "policy")
    ]


def test_a_review_that_has_not_begun_serves_the_next_gate_of_the_same_commit(world, claude):
    with_reviewer(world, claude)
    claude.script(verdict(claude, "concerns"))
    world.project(auto_approve=[])
    world.script(edit(), {"when": "Same"})
    world.call("fleet.pause", name=claude.name)
    gate_for(world)
    world.call("gates.revise", gate="g1", text="Same again")
    world.settle()
    assert opinion(world, "g2")["status"] == "pending"
    world.call("fleet.resume", name=claude.name)
    world.settle()
    assert opinion(world, "g2")["verdict"] == "concerns"


def test_a_review_that_fails_is_missing_from_its_gate_and_leaves_nothing_stuck(world, claude):
    with_reviewer(world, claude)
    claude.script(claude.error(500), claude.error(500))
    gate_for(world)
    assert (opinion(world)["status"], kinds(world)) == ("unavailable", ["approval"])


def runs(world):
    with world.fleet.store.read() as tx:
        return [run._asdict() for run in tx.all(work.runs.select().order_by(work.runs.c.id))]
