"""Agents and roles in fleet.toml."""

import os
import pty
import subprocess
import sys

import pytest

from shiftboss.config.file import parse
from shiftboss.config.roles import load_role, role_names
from shiftboss.fleet.routines.skill import inline_routine
from shiftboss.model.errors import InvalidInput, Refusal


def write_role(world, name, text):
    (world.home.root / "roles").mkdir(exist_ok=True)
    (world.home.root / "roles" / f"{name}.md").write_text(text)


@pytest.mark.parametrize("name", ["operator", "Operator", "daemon", "outside", "fleet"])
def test_an_agent_cannot_have_a_name_that_means_someone_else(world, name):
    with pytest.raises(Refusal, match=f"agents.{name}: .* Choose another name"):
        world.call("agents.save", agent=name, new=True)


def test_every_built_in_role_is_bounded_without_dollars(world):
    roles = [load_role(world.home, name) for name in role_names(world.home)]

    assert {"worker", "steward", "specialist", "reviewer", "tutor", "assistant"} <= {r.name for r in roles}
    assert all(role.daily_tokens and role.description and role.body for role in roles)


def test_a_project_keeps_its_worker_when_it_gets_a_steward():
    config = parse(
        '[projects.p]\npath = "/p"\n[projects.q]\npath = "/q"\n'
        '[agents.s]\nrole = "steward"\nproject = "p"\n[agents.w]\nproject = "q"'
    )

    assert {name: agent.role for name, agent in config.agents.items()} == {
        "s": "steward",
        "w": "worker",
        "p-worker": "worker",
    }


def test_an_own_role_has_the_least_privilege_and_is_reloaded_live(world, instant):
    world.project()
    write_role(world, "critic", "---\neffort: high\nmax-dollars: $4\n---\nFind fault.")
    world.configure(agents={"a": {"role": "critic", "project": "site", "max_turns": "off"}})
    world.call("agents.beat", agent="a")
    world.settle()
    write_role(world, "critic", "---\nextends: specialist\n---\nMend it.")
    world.call("agents.beat", agent="a")
    world.settle()

    first, second = instant.specs
    assert (first.effort, first.limits.dollars, first.limits.turns, first.read_only) == (
        "high",
        4,
        None,
        True,
    )
    assert first.instructions.startswith("Find fault.\n\n- You are in a sandbox")
    assert (second.instructions[:8], second.limits.dollars, second.read_only) == ("Mend it.", 25, False)


def test_a_role_that_breaks_holds_only_its_agents_after_a_restart(world, instant):
    write_role(world, "critic", "Find fault.")
    world.configure(agents={"a": {"role": "critic"}, "b": {}})
    world.settle()
    write_role(world, "critic", "---\ntimeout: soon\n---")
    instant.restart()
    holds = [world.call("agents.beat", agent=name)["hold"] for name in "ab"]
    world.settle()

    assert "critic.md: timeout: 'soon' is not a duration" in holds[0]["reason"]
    assert [run["agent"] for run in world.runs()] == ["b"]
    assert [signal["kind"] for signal in world.signals()] == ["broken_config"]


def test_saving_previews_first_and_keeps_comments(world):
    world.home.config.write_text(before := "# Mine\n" + world.home.config.read_text())
    change = {"agent": "d", "new": True, "settings": {"cron": "@daily", "prompt": 'Say "hi"\nthen stop'}}
    preview = world.call("agents.save", preview=True, **change)
    assert world.home.config.read_text() == before
    assert preview["agent"]["routines"][0]["nextAt"] == "2038-01-05T00:00:00.000Z"
    assert preview["agent"]["dailyDollars"] == 25

    assert world.call("agents.save", **change)["diff"] == preview["diff"]
    edited = world.call("agents.save", agent="d", settings={"cron": None})["agent"]
    assert (edited["prompt"], edited["routines"][0]["cadence"]) == ('Say "hi"\nthen stop', "on request")
    assert world.home.config.read_text().startswith("# Mine\n")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"role": "wroker"}, "no role 'wroker'. Use one of assistant"),
        ({"cron": "8:30"}, "agents.a.cron: '8:30' is not a schedule"),
        ({"cron": "0 0 30 2 *"}, "not a schedule"),
        ({"every": 5}, "give it a unit"),
        ({"routines": ["nope"]}, "no routine 'nope'"),
        ({"on": "nope"}, r"no \[sensors.nope\]"),
        ({"project": "nope"}, "no project 'nope'"),
        ({"accounts": ["nope"]}, r"no \[accounts.nope\]"),
        ({"role": "worker"}, "works on a project, and a has none"),
        ({"daily_dollars": "5,50"}, "not an amount"),
        ({"daily_runs": 0}, "greater than 0"),
        ({"model": "--help"}, "agents.a.model"),
        ({"implied": True}, "unknown key"),
        ({"on": [None]}, "TOML cannot hold"),
    ],
)
def test_a_bad_setting_is_named_and_nothing_is_written(world, settings, message):
    before = world.home.config.read_text()
    with pytest.raises(Refusal, match=message):
        world.call("agents.save", agent="a", new=True, settings=settings, cwd="/")

    assert world.home.config.read_text() == before


def test_an_implied_worker_can_be_edited_and_switched_off_but_not_removed(world):
    world.project()
    with pytest.raises(InvalidInput, match="every project gets a worker"):
        world.call("agents.remove", agent="site-worker")
    world.call("agents.save", agent="site-worker", settings={"model": "opus"})
    world.call("routines.disable", name="work-queue")
    world.do()
    world.settle()
    assert world.runs() == []

    world.call("routines.enable", name="work-queue")
    world.settle()
    assert [call["model"] for call in world.calls()] == ["opus"]
    assert world.call("agents.remove", agent="site-worker")["replacedBy"] == "site-worker"


def test_removing_an_agent_ends_its_waiting_work_and_keeps_its_notebook(world):
    world.configure(agents={"a": {"every": "1h"}})
    world.script(
        {"steps": [{"tool": "notebook_write", "input": {"journal": "Worth keeping"}}]}, {"repeat": True}
    )
    world.settle()
    world.call("agents.prompt", agent="a", text="Hi")
    world.call("agents.remove", agent="a")
    world.advance(7200)
    assert (len(world.runs()), world.holds()) == (1, [])

    world.configure(agents={"a": {"every": "1h"}})
    world.settle()
    assert "Worth keeping" in world.calls()[1]["prompt"]


def test_at_a_terminal_add_shows_the_preview_and_no_writes_nothing(world):
    before = world.home.config.read_text()
    ours, theirs = pty.openpty()
    os.write(ours, b"n\n")
    command = [
        sys.executable,
        "-m",
        "shiftboss",
        "agent",
        "add",
        "d",
        "--cron",
        "0 9 * * *",
        "--daily-runs",
        "3",
    ]
    done = subprocess.run(command, stdin=theirs, capture_output=True, text=True)
    os.close(ours), os.close(theirs)

    assert done.returncode == 8
    assert all(
        text in done.stdout
        for text in ("scripted (scripted)", "at 09:00 every day", "3 runs", "+daily_runs = 3")
    )
    assert world.home.config.read_text() == before


def test_an_inline_routine_may_give_its_times_in_seconds(world):
    world.configure(agents={"quick": {"prompt": "Look.", "every": "45s", "poll": "20s"}})
    routine = inline_routine(world.fleet.config.agents["quick"])
    assert (routine.problem, routine.every, routine.poll) == (None, 45, 20)
