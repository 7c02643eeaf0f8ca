import json

import pytest

from shiftboss.model.clock import DAY, HOUR
from tests.support.repos import git
from tests.support.world import BLOCK
from tests.team.support import result, tool, tool_answers

START = tool("subagents_start", task="Write the child's part")
CHILD = {"when": "the child's part", "steps": [{"shell": "cat parent.txt > child.txt"}]}


@pytest.fixture(autouse=True)
def boss(world):
    world.project()
    world.configure(agents={"boss": {"role": "worker", "project": "site", "delegate": True}})


def merge(world):
    return {"shell": f"$(grep -o 'git merge [0-9a-f]*' '{world.agent_home}/calls.jsonl' | tail -1)"}


def parent(*steps, **turn):
    return {"when": "# Ticket", "steps": [{"shell": "echo scaffold > parent.txt"}, *steps], **turn}


def subagents(world):
    return world.call("subagents.list")["subagents"]


def test_one_slot_is_enough_and_the_childs_commits_reach_the_parents_gate(world):
    world.configure(max_runs=1)
    world.script(parent(START, tool("subagents_await")), CHILD, {"when": "is done", "steps": [merge(world)]})
    world.do()
    world.settle()

    first, child, second = world.calls()
    assert "End your turn" in tool_answers(world, "r1")[1]["advice"]
    assert second["session"] == first["session"] != child["session"]
    assert [run["agent"] for run in world.runs()] == ["boss"] * 3
    (gate,) = world.gates()
    branch = world.call("gates.approve", gate=gate["id"])["branch"]
    assert git(world.repo, "show", f"{branch}:child.txt") == "scaffold"


def test_a_beat_is_not_over_while_it_waits(world):
    world.configure(max_runs=1, agents={"boss": {"cron": "@yearly", "prompt": "Tidy up"}})
    world.script(parent(START) | {"when": "Tidy up"}, CHILD, {"when": "is done", "steps": [merge(world)]})
    world.call("routines.run", name="boss")
    world.settle()

    assert [(gate["id"], gate["run"]) for gate in world.gates()] == [("g1", "r3")]


def test_a_short_wait_gets_the_report_within_the_run(world):
    world.script(parent(START, tool("subagents_await"), tool("subagents_status")), CHILD)
    world.do()
    world.settle()

    _, waited, status = tool_answers(world, "r1")
    assert f"git merge {status['subagents'][0]['commit']}" in waited["reports"][0]
    assert (len(world.runs()), len(world.gates())) == (2, 1)


def test_a_child_has_its_parents_confinement_and_no_tools(world):
    world.configure(projects={"site": {"domains": ["example.invalid"], "setup": "echo ready > deps.txt"}})
    world.script(parent(START), CHILD | {"steps": [{"shell": "cat deps.txt parent.txt"}]})
    world.do()
    world.settle()

    assert "ready\nscaffold" in [
        event["text"].strip() for event in world.call("runs.logs", run="r2")["events"]
    ]
    specs = [json.loads(path.read_text()) for path in world.home.root.glob("runs/*/spec.json")]
    child = next(spec for spec in specs if "sub-agent." in spec["instructions"])
    own = next(spec for spec in specs if spec["tools"])
    assert child["tools"] is None
    assert child["workspace"]["uid"] != own["workspace"]["uid"]
    assert (child["workspace"]["access"], child["limits"]) == (own["workspace"]["access"], own["limits"])
    assert child["workspace"]["source"]["trusted"] == git(world.repo, "rev-parse", "HEAD")


def test_a_kept_child_loses_what_its_parent_has_lost(world):
    (shelf := world.root / "shelf").mkdir()
    (shelf / "book").write_text("On the shelf")
    world.configure(max_runs=1, projects={"site": {"readable": [str(shelf)]}})
    read = {"steps": [{"shell": f"cat '{shelf}/book'"}]}
    again = tool("subagents_prompt", subagent="t2", text="Read it again")
    world.script(
        parent(tool("subagents_start", task="Read the book", once=False)),
        read | {"when": "Read the book"},
        {"when": "Once more", "steps": [again]},
        read | {"when": "Read it again"},
        {"when": "is done", "repeat": True},
    )
    world.do()
    world.settle()
    world.configure(projects={"site": {"readable": None}})
    world.call("gates.revise", gate="g1", text="Once more")
    world.settle()

    first, second = (str(world.call("runs.logs", run=run)["events"]) for run in ("r2", "r5"))
    assert "On the shelf" in first
    assert "No such file" in second or "not permitted" in second


def park_with_a_waiting_child(world, task):
    """The parent's run has ended, and a pause holds the child."""
    world.configure(max_runs=1)
    world.script(parent(tool("subagents_start", task="The child's job"), BLOCK), task, {"when": "is done"})
    world.do()
    world.settle(until=world.blocked)
    world.call("fleet.pause")
    world.release()
    world.settle()


def test_a_waiting_child_loses_what_the_operator_takes_from_its_parked_parent(world):
    (shelf := world.root / "shelf").mkdir()
    (shelf / "book").write_text("On the shelf")
    world.configure(projects={"site": {"readable": [str(shelf)]}})
    park_with_a_waiting_child(world, {"when": "child's job", "steps": [{"shell": f"cat '{shelf}/book'"}]})
    world.configure(projects={"site": {"readable": None}})
    world.call("fleet.resume")
    world.settle()

    said = str(world.call("runs.logs", run="r2")["events"])
    assert "No such file" in said or "not permitted" in said


def test_a_parked_parent_can_be_dismissed_and_its_child_never_runs(world):
    park_with_a_waiting_child(world, CHILD)
    world.call("threads.dismiss", thread="t1")
    world.settle()
    world.call("fleet.resume")
    world.settle()

    assert (len(world.runs()), [child["status"] for child in subagents(world)]) == (1, ["ended"])


def test_a_read_only_parent_has_read_only_children(world):
    world.configure(agents={"reader": {"role": "assistant", "project": "site", "delegate": True}})
    world.script({"when": "Look", "steps": [START]}, CHILD | {"steps": [{"shell": "echo x > child.txt"}]})
    world.call("agents.prompt", agent="reader", text="Look")
    world.settle()

    assert [(each["summary"], each["commit"]) for each in subagents(world)] == [("Scripted work.", None)]
    assert "git merge" not in world.calls()[-1]["prompt"]
    assert world.call("agents.conversation", agent="reader")["turns"][0]["run"] == "r3"


def test_children_count_against_the_parents_rail_and_survive_a_restart(world):
    world.configure(max_runs=1, agents={"boss": {"daily_runs": 1}})
    world.script(parent(START), CHILD, {"when": "is done", "steps": [merge(world)]})
    world.do()
    world.settle()
    kinds = {hold["subject"]: hold["kind"] for hold in world.holds()}
    assert (kinds["t1"], "rail" in kinds["t2"], world.gates()) == ("subagents", True, [])

    world.restart()
    world.configure(agents={"boss": {"daily_runs": 5}})
    world.settle()
    assert (len(world.calls()), len(world.gates())) == (3, 1)


def test_a_parent_is_woken_once_for_several_children(world):
    world.configure(max_runs=1)
    world.script(parent(START, tool("subagents_start", task="Write another part")))
    world.do()
    world.settle()

    assert len(world.calls()) == 4
    assert world.calls()[-1]["prompt"].count("is done") == 2


def test_a_childs_question_goes_to_its_parent_and_the_answer_resumes_its_session(world):
    world.configure(max_runs=1)
    world.script(
        parent(START),
        CHILD | {"result": result("Tabs or spaces?", "needs_answer")},
        {"when": "asks:\n> Tabs", "steps": [tool("subagents_prompt", subagent="t2", text="Spaces")]},
    )
    world.do()
    world.settle()

    _, asked, _, answered, _ = world.calls()
    assert (answered["prompt"], answered["session"]) == ("Spaces", asked["session"])
    assert [signal["kind"] for signal in world.signals()] == ["approval"]


def test_a_child_that_keeps_failing_is_the_parents_business(world):
    world.configure(max_runs=1)
    world.script(parent(START), {"when": "did not finish"}, {"exit": 1, "repeat": True})
    world.do()
    world.settle()
    for _ in range(2):
        world.advance(HOUR)

    assert "Your sub-agent t2 (Write the child's part) did not finish" in world.calls()[-1]["prompt"]
    assert [signal["kind"] for signal in world.signals()] == ["approval"]


def test_stopping_the_parent_stops_its_children(world):
    world.script(parent(START, BLOCK), CHILD | {"steps": [BLOCK]})
    world.do()
    world.settle(until=lambda: len(world.blocked()) == 2)
    world.call("runs.stop", run="r1")
    world.settle()

    assert [run["status"] for run in world.runs()] == ["stopped", "stopped"]
    assert [each["status"] for each in subagents(world)] == ["ended"]


def test_a_kept_child_is_idle_until_a_day_has_passed(world):
    world.script(parent(tool("subagents_start", task="Stand by", once=False)))
    world.do()
    world.settle()
    assert [each["status"] for each in subagents(world)] == ["idle"]
    world.advance(DAY)
    assert [each["status"] for each in subagents(world)] == ["ended"]


def test_delegation_is_limited_to_ones_own_children_and_to_eight(world):
    world.configure(max_runs=1, agents={"boss": {"daily_runs": 1, "read_only": True}})
    world.script(parent(*[START] * 9, tool("subagents_prompt", subagent="t1", text="Hello")))
    world.do()
    world.settle()

    *_, ninth, foreign = tool_answers(world, "r1")
    assert "You have 8 sub-agents" in ninth
    assert "There is no sub-agent t1" in foreign


def test_an_agent_cannot_delegate_unless_it_is_allowed_to(world):
    world.configure(agents={"boss": {"delegate": None}})
    world.script(parent(START))
    world.do()
    world.settle()

    assert "delegate = true" in tool_answers(world, "r1")[0]
    assert subagents(world) == []
