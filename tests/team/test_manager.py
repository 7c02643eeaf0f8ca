import pytest

from shiftboss.model.clock import DAY
from shiftboss.store.tables.proposals import proposals
from tests.support.repos import git
from tests.team.support import past_run, refused, run_of, tool, tool_answers, tools_of

TICKETS = [
    {"title": "Use the parser", "body": "Call it from main.", "after": ["parser"]},
    {"title": "Write the parser", "body": "In parse.py.", "key": "parser", "priority": 7},
]
PLAN = {"project": "site", "goal": "Parse dates", "tickets": TICKETS}


@pytest.fixture
def manager(world):
    world.project()
    assert world.call("team.appoint") == {"agent": "manager", "added": True}
    return run_of(world, "manager")


def say(world, text):
    world.call("agents.prompt", agent="manager", text=text)
    world.settle()


def propose(world, manager, **changes):
    changes = {key.replace("__", "."): value for key, value in changes.items()}
    return world.call("roster.propose", manager, changes=changes, reason="As asked")["gate"]


def tickets(world):
    return git(world.repo, "ls-tree", "-r", "--name-only", "agent-data", "tickets").split()


def test_a_plan_starts_nothing_and_the_conversation_outlives_its_gates(world, manager):
    world.script(
        {"when": "Plan it", "steps": [tool("team_plan", **PLAN)]},
        {"when": "Only the parser", "steps": [tool("team_plan", **PLAN | {"tickets": TICKETS[1:]})]},
    )
    say(world, "Plan it")
    assert "1. Use the parser (priority 5, after no. 2)" in world.call("gates.show", gate="g1")["report"]
    world.call("gates.revise", gate="g1", text="Only the parser")
    world.settle()
    world.call("gates.reject", gate="g2", reason="Not now")
    world.restart()
    say(world, "Thanks")

    assert len(world.calls()) == 3
    assert len({call["session"] for call in world.calls()}) == 1
    assert "agent-data" not in git(world.repo, "branch")


def test_an_approved_plan_becomes_dependent_tickets_once_even_after_a_crash(world, manager):
    world.call("fleet.pause")
    gate = world.call("team.plan", manager, **PLAN)["gate"]
    assert world.call("team.plan", manager, **PLAN)["gate"] == gate
    world.call("gates.approve", gate=gate)
    with world.fleet.store.write() as tx:
        tx.update(proposals, 1, state="approved", result=None)
    world.restart()
    world.settle()

    assert tickets(world) == [
        "tickets/2038-01-04_use-the-parser.md",
        "tickets/2038-01-04_write-the-parser.md",
    ]
    assert "After: 2038-01-04_write-the-parser" in git(world.repo, "show", f"agent-data:{tickets(world)[0]}")
    with world.fleet.store.read() as tx:
        assert len(tx.get(proposals, 1).result["tickets"]) == 2


def test_a_plan_with_broken_dependencies_is_refused(world, manager):
    def refusal(*drafts):
        return refused(world, "team.plan", caller=manager, **PLAN | {"tickets": drafts})

    assert "There is no ticket 'parser'" in refusal(TICKETS[0])
    assert "wait on each other" in refusal(TICKETS[0] | {"key": "use"}, TICKETS[1] | {"after": ["use"]})
    assert "same key" in refusal(TICKETS[1], TICKETS[1])
    assert "at most 25" in refusal(*[TICKETS[0]] * 26)


def test_the_operator_may_drop_a_ticket_that_no_other_needs(world, manager):
    gate = world.call("team.plan", manager, **PLAN)["gate"]
    assert "depends on 'parser'" in refused(world, "gates.approve", gate=gate, drop=[2])
    world.call("gates.approve", gate=gate, drop=[1])
    assert tickets(world) == ["tickets/2038-01-04_write-the-parser.md"]


def test_progress_is_fresh_and_shows_no_variables(world, manager):
    world.configure(projects={"site": {"env": {"TOKEN": "made-up-value"}}})
    world.script({"when": "How", "steps": [tool("team_progress")]}, {"steps": [{"shell": "echo x > a"}]})
    world.do("Add a note")
    world.settle()
    say(world, "How is it going?")

    (progress,) = tool_answers(world, world.runs()[-1]["id"])
    assert any("g1 (site): Review" in line for line in progress["signals"])
    assert progress["projects"][0]["openTickets"] == ["2038-01-04_add-a-note: Add a note"]
    assert "Scripted work." in progress["projects"][0]["lastWeek"][0]
    assert "made-up-value" not in str(progress)


def test_only_the_manager_has_its_tools_and_it_decides_nothing(world, manager):
    own = {"team_progress", "team_plan", "roster_propose", "workflows_launch", "agreements_create"}
    assert own <= tools_of(world, manager)
    ours = ("team", "roster", "workflows", "agreements", "messages", "documents", "subagents", "suggestions")
    assert not [name for name in tools_of(world, run_of(world, "site-worker")) if name.startswith(ours)]
    gate = world.call("team.plan", manager, **PLAN)["gate"]
    assert "permissionDenied" in refused(world, "gates.approve", caller=manager, gate=gate)


def test_a_roster_gate_shows_the_exact_diff_and_keeps_comments(world, manager):
    before = f"# My fleet\n{world.home.config.read_text()}"
    world.home.config.write_text(before)
    gate = propose(world, manager, agents__digest={"cron": "@daily", "prompt": "Sum up."})
    diff = world.call("gates.show", gate=gate)["diff"]
    assert world.home.config.read_text() == before

    world.call("gates.approve", gate=gate)
    (world.root / "fleet.toml").write_text(before)
    git(world.root, "apply", input=diff)
    assert (world.root / "fleet.toml").read_text() == world.home.config.read_text()
    assert world.fleet.config.agents["digest"].prompt == "Sum up."


def test_changing_an_implied_worker_keeps_it_the_projects_worker(world, manager):
    world.call("gates.approve", gate=propose(world, manager, **{"agents.site-worker.daily_runs": 9}))
    worker = world.fleet.config.agents["site-worker"]
    assert (worker.role, worker.project, worker.daily_runs) == ("worker", "site", 9)


def test_a_roster_change_never_overwrites_a_later_edit_of_the_same_key(world, manager):
    stale, fitting = (
        propose(world, manager, max_runs=3),
        propose(world, manager, projects__site__concurrency=4),
    )
    world.configure(max_runs=5)

    assert "max_runs in fleet.toml has changed" in refused(world, "gates.approve", gate=stale)
    world.call("gates.approve", gate=fitting)
    assert (world.fleet.config.max_runs, world.fleet.config.projects["site"].concurrency) == (5, 4)


def test_a_roster_change_that_is_invalid_or_out_of_bounds_gets_no_gate(world, manager):
    for changes, cause in (
        ({"accounts.scripted.env": {"A": "b"}}, "cannot be proposed"),
        ({"database": "postgresql://elsewhere"}, "cannot be proposed"),
        ({"agents": {}}, "cannot be proposed"),
        ({"agents.x.cron": "often"}, "agents.x.cron"),
        ({"agents.x.accounts": [None]}, "cannot be given that value"),
        ({"agents.manager.role.deep": 1}, "cannot be given that value"),
        ({"agents.manager.role": "manager"}, "already"),
    ):
        assert cause in refused(world, "roster.propose", caller=manager, changes=changes, reason="Why not")
    assert world.gates() == []


def test_a_value_that_would_not_be_written_as_it_was_shown_is_refused(world):
    world.call("team.appoint")
    asked = {"changes": {"agents.manager.orders": "a\ud800"}, "reason": "Why not"}

    assert "not valid UTF-8" in refused(world, "roster.propose", caller=run_of(world, "manager"), **asked)


def test_progress_shows_the_newest_of_the_weeks_threads_and_counts_the_rest(any_database, world):
    world.project()
    past_run(world, "site-worker", at=world.clock.now - 8 * DAY)
    for number in range(12):
        past_run(world, "site-worker", summary=f"No. {number}")

    (site,) = world.call("team.progress")["projects"]
    assert [line.rpartition(" ")[2] for line in site["lastWeek"]] == [str(n) for n in range(11, 1, -1)]
    assert site["leftOff"] == 2
