import pytest

from shiftboss.model.clock import DAY, HOUR
from shiftboss.model.errors import InvalidInput
from shiftboss.team.workflows.definitions import definition_files, load
from tests.support.repos import git
from tests.team.support import past_run, refused, result

SURVEY = """
description = "Find, check, write."
max_usd = 3

[[stages]]
name = "find"
prompt = "Find things."

[[stages]]
name = "check"
each = true
max_items = 2
prompt = "Check one."

[[stages]]
name = "write"
prompt = "Write it up."
"""


def items(*titles):
    return result("Found", items=[{"title": title, "body": f"About {title}"} for title in titles])


FIND = {"when": "Find things", "result": items("alpha", "beta", "gamma")}
CHECKS = [{"when": f"### {name}", "result": items(f"true {name}")} for name in ("alpha", "beta")]
WRITE = {"when": "Write it up", "result": result("Wrote", report="# The survey")}


def define(world, text=SURVEY):
    (world.home.root / "workflows").mkdir(exist_ok=True)
    (world.home.root / "workflows/survey.toml").write_bytes(
        text if isinstance(text, bytes) else text.encode()
    )


def launch(world, text=SURVEY):
    world.project()
    define(world, text)
    world.call("gates.approve", gate=world.call("workflows.launch", name="survey", project="site")["gate"])


def shown(world):
    return world.call("workflows.show", workflow="w1")


def state(world):
    return shown(world)["workflow"]["state"]


def test_stages_fan_out_over_items_and_end_in_a_report(any_database, world):
    world.script(FIND | {"steps": [{"shell": "echo x > written.txt"}]}, WRITE, *CHECKS)
    launch(world)
    world.settle()

    detail = shown(world)
    assert (state(world), detail["report"]) == ("complete", "# The survey")
    assert [node["stage"] for node in detail["nodes"]] == ["find", "check", "check", "write"]
    assert detail["remarks"] == ["check takes 2 items. Left out: gamma"]
    assert all(text in world.calls()[-1]["prompt"] for text in ("true alpha", "true beta"))
    assert any(event["isError"] for event in world.call("runs.logs", run="r1")["events"])
    assert not list(world.home.root.glob("checkouts/*"))


def test_nothing_runs_until_the_estimate_is_approved(world):
    world.project()
    define(world)
    asked = {"name": "survey", "project": "site"}
    assert (
        "Up to 4 runs, cost unknown. It pauses at $3.00"
        in world.call("workflows.launch", **asked)["estimate"]
    )
    past_run(world, "site-worker", cost_usd=0.5, input_tokens=900, output_tokens=100)
    second = world.call("workflows.launch", **asked, input="Mind the tests")
    assert "about $2.00 and 4,000 tokens" in second["estimate"]
    assert world.call("workflows.launch", **asked, input="Mind the tests") == second

    assert "Reject it and launch another" in refused(world, "gates.revise", gate="g1", text="Cheaper")
    world.call("gates.reject", gate="g1", reason="No")
    world.settle()
    world.advance(7 * DAY)
    assert [each["state"] for each in world.call("workflows.list")["workflows"]] == ["expired", "rejected"]
    assert world.calls() == world.gates() == []


def test_what_runs_is_the_definition_that_was_approved(world):
    world.script({"result": items()})
    launch(world)
    define(world, SURVEY.replace("Find things", "Something else"))
    world.settle()

    assert [call["prompt"] for call in world.calls()] == ["Find things."]
    assert (state(world), shown(world)["remarks"]) == (
        "complete",
        ["find left no items, so nothing more was run."],
    )


@pytest.mark.parametrize(
    ("rail", "reason"), [("max_usd = 3", "$3.00 of its $3.00"), ("max_tokens = 1100", "1,100 tokens")]
)
def test_its_rail_pauses_it_until_that_is_doubled(world, rail, reason):
    world.script(FIND | {"cost": 3, "result": items("alpha")}, WRITE, *CHECKS)
    launch(world, SURVEY.replace("max_usd = 3", rail))
    world.settle()
    (signal,) = world.signals()
    assert (state(world), len(world.calls())) == ("paused", 1)
    assert reason in signal["headline"]

    world.call(signal["remedies"][0]["action"], **signal["remedies"][0]["params"])
    assert "not paused" in refused(world, "workflows.raise", workflow="w1")
    world.settle()
    assert (state(world), len(world.calls())) == ("complete", 3)


def test_a_failed_node_is_retried_without_repeating_the_others(world):
    failing = {"when": "### beta", "result": result("Cannot read it", "gave_up")}
    world.script(
        FIND, WRITE, CHECKS[0], failing, {"when": "Try your step again", "result": items("true beta")}
    )
    launch(world)
    world.settle()
    assert state(world) == "failed"

    world.restart()
    world.call("workflows.retry", workflow="w1")
    world.settle()
    assert state(world) == "complete"
    assert sorted(call["turn"] for call in world.calls()) == [0, 1, 2, 3, 4]


def test_a_node_without_a_result_fails_and_can_be_skipped(world):
    world.script(FIND, WRITE, CHECKS[0], {"when": "### beta", "result": None})
    launch(world)
    world.settle()
    (signal,) = world.signals()
    world.call("threads.dismiss", thread=signal["subject"])
    world.settle()

    assert state(world) == "complete"
    assert "Skipped: w1 check: beta" in shown(world)["remarks"]


def test_cancelling_stops_live_nodes(world):
    world.script(FIND | {"steps": [{"shell": "sleep 600"}]})
    launch(world)
    world.settle(until=world.calls)
    world.call("workflows.cancel", workflow="w1")
    world.advance(HOUR)

    assert (state(world), [run["status"] for run in world.runs()]) == ("cancelled", ["stopped"])
    assert world.signals() == []


def test_backlog_sweep_ends_in_tickets_that_can_be_sent_back_and_are_not_queued(world):
    world.project()
    world.script(
        {"when": "Review these draft", "result": items("Fix the date", "Tidy up")},
        {"when": "Drop the tidying", "result": items("Fix the date")},
        {"result": items("A finding"), "repeat": True},
    )
    world.call(
        "gates.approve", gate=world.call("workflows.launch", name="backlog-sweep", project="site")["gate"]
    )
    world.settle()
    world.call("gates.revise", gate=world.gates()[0]["id"], text="Drop the tidying")
    world.settle()
    world.call("gates.approve", gate=world.gates()[0]["id"])
    world.settle()

    assert [node["stage"] for node in shown(world)["nodes"]] == ["mine"] * 5 + [
        "merge",
        "verify",
        "draft",
        "critique",
    ]
    assert (
        git(world.repo, "ls-tree", "-r", "--name-only", "agent-data", "tickets")
        == "tickets/2038-01-04_fix-the-date.md"
    )
    assert (len(world.calls()), world.gates()) == (10, [])
    assert not list(world.home.root.glob("checkouts/*"))


def test_deep_report_builds_on_confirmed_claims_alone(world):
    world.project()
    world.script(
        {"when": "The source code", "result": items("sound", "shaky")},
        {"when": "### sound", "result": items("sound, quoted")},
        {"when": "Analyse the", "result": result("Weighed", report="An analysis"), "repeat": True},
        {"when": "Write the final", "result": result("Wrote", report="# The answer")},
        {"result": items(), "repeat": True},
    )
    launched = world.call("workflows.launch", name="deep-report", project="site", input="Why so slow?")
    world.call("gates.approve", gate=launched["gate"])
    world.settle()

    prompts = [call["prompt"] for call in world.calls()]
    assert (state(world), shown(world)["report"], len(prompts)) == ("complete", "# The answer", 4 + 2 + 4 + 1)
    assert all("Why so slow?" in prompt for prompt in prompts)
    assert all("sound, quoted" in prompt and "shaky" not in prompt for prompt in prompts[6:10])
    assert prompts[10].count("An analysis") == 4
    assert world.call("fleet.digest", last="1h")["delivered"][-1]["headline"].startswith(
        "Complete: deep-report"
    )


def test_the_built_in_workflows_load_and_deep_report_needs_its_question(world):
    world.project()
    assert {name: load(world.home, name).output for name in definition_files(world.home)} == {
        "backlog-sweep": "tickets",
        "deep-report": "report",
    }
    assert "What should the report answer?" in refused(
        world, "workflows.launch", name="deep-report", project="site"
    )


def test_a_file_saved_on_windows_reads_the_same(world):
    define(world)
    clean = load(world.home, "survey")
    define(world, b"\xef\xbb\xbf" + SURVEY.replace("\n", "\r\n").encode())
    assert load(world.home, "survey") == clean


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("max_usd = 3", "max_usd = ", "line 3"),
        ("max_items", "max_item", "stages.1.max_item: unknown key"),
        ('name = "find"', 'name = "find"\neach = true', "first stage"),
        ('name = "write"', 'name = "find"', "same name"),
        ("each = true", 'each = true\nfocuses = ["a"]', "both"),
        ("Find things.", "x" * 100_001, "larger than"),
    ],
    ids=range(6),
)
def test_a_broken_file_names_its_fault(world, old, new, cause):
    define(world, SURVEY.replace(old, new))
    with pytest.raises(InvalidInput, match=rf"survey\.toml.*{cause}"):
        load(world.home, "survey")
