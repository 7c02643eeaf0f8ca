"""A reporting agent has something to read, and its report reaches the operator."""

import json
import os

import pytest

from shiftboss.actions.registry import Caller
from shiftboss.model.clock import DAY, HOUR, iso
from shiftboss.model.errors import Refusal
from tests.support.world import START

DOCUMENTED = """
timezone = "Europe/Berlin"           # default: the machine's

[accounts.work]                      # with none declared, the CLIs' own default logins serve
provider = "claude"
env = {{ ANTHROPIC_BASE_URL = "{url}" }}
pass_env = ["ANTHROPIC_API_KEY"]

[projects.site]
path = "~/códe/site"
setup = "npm ci"
check = "npm test"
delivery = "pr"
auto_approve = []

[agents.site-worker]
role = "worker"
project = "site"
accounts = ["work"]
routines = ["work-queue"]

[agents.digest]
role = "assistant"
cron = "30 8 * * mon-fri"            # cron with prompt is a routine written inline
prompt = "Summarise what changed yesterday."
"""


def test_the_documented_digest_runs_once_at_half_past_eight_and_is_read(world, claude):
    assert world.repo.exists()
    claude.log_out()
    os.environ["ANTHROPIC_API_KEY"] = "made-up-key"
    world.home.config.write_text(DOCUMENTED.format(url=claude.server.url))
    world.settle()
    with world.fleet.store.write() as tx:
        tx.record("proposal.performed", "Delivered the date fix", project="site")
    claude.script(claude.mcp("fleet_recent"), claude.result("One fix went out", report="Dates\nare right."))

    world.advance(11.5 * HOUR - 1)
    assert world.runs() == []
    world.advance(1)
    world.restart()
    world.advance(DAY - 1)

    assert [(run["agent"], run["status"], run["startedAt"]) for run in world.runs()] == [
        ("digest", "succeeded", iso(START + 11.5 * HOUR))
    ]
    assert "Delivered the date fix" in json.dumps(claude.model_requests()[-1])
    assert [s["detail"] for s in world.signals("scheduled")] == [
        "One fix went out (shiftboss reports digest)"
    ]
    assert world.signals() == []
    assert "One fix went out\nDates\nare right.\n" in world.cli("reports", "digest").stdout


def test_a_beat_that_is_waited_for_prints_its_report(world):
    world.configure(agents={"a": {}})
    world.script({"result": {"status": "done", "summary": "All is well", "report": "Nothing changed."}})

    assert world.cli("beat", "a", "--wait").stdout.endswith("All is well\nNothing changed.\n")


def test_reports_are_those_of_beats_newest_first(any_database, world, instant):
    world.configure(agents={"a": {"every": "1h"}})
    world.settle()
    world.call("agents.prompt", agent="a", text="Hi")
    world.settle()
    world.advance(HOUR)

    assert [report["run"] for report in world.call("agents.reports", agent="a")["reports"]] == ["r3", "r1"]
    assert [signal["detail"] for signal in world.signals("scheduled")] == ["Done (shiftboss reports a)"]
    with pytest.raises(Refusal, match="no agent 'b'"):
        world.call("agents.reports", agent="b")


def test_an_assistant_with_a_project_learns_nothing_of_the_others(world):
    with pytest.raises(Refusal, match="only that project"):
        world.call("fleet.recent", Caller("agent", "test", "a", "assistant", project="site"))
