"""The routines that keep the queue full."""

import json

from shiftboss.model.clock import DAY, HOUR, MINUTE
from tests.backlog.support import act, branch_at, files, put, second_machine, share, states
from tests.support.repos import commit
from tests.support.scheduling import InstantRuns
from tests.support.world import edit

ALL = ["work-queue", "plan-tickets", "triage-quick", "triage-consensual", "maintenance"]


def enable(world, *routines):
    world.configure(agents={"site-worker": {"project": "site", "routines": list(routines)}})


def tool(name, **arguments):
    return {"tool": name, "input": arguments}


def planned(world, title, effort, uncertainty):
    act(world, "tickets.add", text=title)
    act(world, "tickets.plan", ticket=title, text="Steps", effort=effort, uncertainty=uncertainty)


def titles(world):
    return [run["title"] for run in world.runs()]


def refusals(world, run):
    events = world.call("runs.logs", run=run["id"])["events"]
    return [event["text"] for event in events if event["isError"]]


def test_none_but_the_queue_runs_until_it_is_enabled_and_a_worker_has_no_backlog_tools(world):
    world.project()
    planned(world, "quick", 0, 0)
    act(world, "tickets.add", text="unplanned")
    world.script({"steps": [tool("queue_add", ticket="quick"), *edit()["steps"]]})
    world.do("Task")
    world.advance(8 * DAY)
    assert titles(world) == ["Task"]
    assert len(refusals(world, world.runs()[0])) == 1


def test_a_ticket_is_planned_triaged_and_worked_on_with_nobody_touching_anything(world):
    world.project()
    enable(world, "work-queue", "plan-tickets", "triage-quick")
    for title in ("small", "vague"):
        act(world, "tickets.add", text=title)
    plan_small = tool("tickets_plan", ticket="small", text="Edit the notes file", effort=1, uncertainty=0)
    plan_vague = tool("tickets_plan", ticket="vague", text="Ask", effort=1, uncertainty=8)
    world.script(
        {
            "when": "_small.md (priority",
            "steps": [tool("queue_add", ticket="vague"), tool("queue_add", ticket="small")],
        },
        {"when": "is tickets/2038-01-04_small", "steps": [plan_vague, plan_small, {"shell": "touch stray"}]},
        {"when": "is tickets/2038-01-04_vague", "steps": [plan_vague]},
        edit(),
    )
    world.settle()
    assert (sorted(titles(world)), world.gates()) == (["Plan: small", "Plan: vague"], [])
    world.advance(29 * MINUTE)
    assert len(world.runs()) == 2

    world.advance(MINUTE)
    world.advance(DAY)
    assert titles(world)[2:] == ["triage-quick", "small"]
    assert "Edit the notes file" in world.calls()[-1]["prompt"]
    assert states(world) == {"small": "in_review", "vague": "open"}
    refused = json.dumps([refusals(world, run) for run in world.runs()])
    assert "small.md only" in refused and "only the tickets that it was shown" in refused
    assert [name for name in files(world.repo) if "lock" in name] == ["tickets/2038-01-04_small.lock.md"]


def test_they_take_turns_and_look_again_only_at_what_has_changed(world):
    world.project()
    enable(world, *ALL)
    runs = InstantRuns(world)
    act(world, "tickets.add", text="unplanned")
    planned(world, "quick", 1, 0)
    planned(world, "large", 6, 1)
    world.settle()
    runs.pass_time(2 * HOUR, 30 * MINUTE)
    assert titles(world) == ["Plan: unplanned", "triage-quick", "triage-consensual", "maintenance"]
    assert [later - runs.times[0] for later in runs.times] == [0, 1800, 3600, 5400]

    runs.restart()
    runs.pass_time(16 * DAY, 8 * DAY)
    assert len(world.runs()) == 4
    act(world, "tickets.edit", ticket="quick", priority=6)
    commit(world.repo, {"new.txt": "x"})
    runs.pass_time(3 * HOUR, HOUR)
    assert sorted(titles(world)[4:]) == ["maintenance", "triage-quick"]


def test_they_wait_for_an_empty_queue_and_never_bring_back_what_was_turned_down(world):
    world.project()
    enable(world, "work-queue", "triage-quick")
    planned(world, "rejected", 0, 0)
    planned(world, "other", 0, 0)
    act(world, "queue.add", ticket="rejected")
    world.script(edit(), {"repeat": True})
    world.settle()
    world.call("gates.reject", gate=world.gates()[0]["id"], reason="No")
    world.advance(DAY)
    assert titles(world) == ["rejected", "triage-quick"]


def test_another_machine_respects_the_lock_and_does_not_repeat_the_look(world):
    origin = share(world)
    enable(world, "triage-quick")
    planned(world, "quick", 0, 0)
    lock = {"routines/triage-quick.lock.md": "CLAIMED: laptop\nSINCE: 2038-01-04T19:00:00Z\n"}
    put(branch_at(world.repo, "shared"), lock)
    InstantRuns(world)
    world.advance(2 * HOUR)
    assert "laptop holds its lock" in json.dumps(world.holds())
    world.advance(2 * HOUR)
    assert titles(world) == ["triage-quick"]

    with second_machine(world, origin) as other:
        enable(other, "triage-quick")
        other.settle()
        other.advance(DAY)
        assert other.runs() == []
