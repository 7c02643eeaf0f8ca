"""The main job on the real `claude` and `codex`."""

import os

import pytest

from shiftboss.model.clock import HOUR, from_iso
from tests.support.repos import git


def test_do_then_review_delivers_a_tested_branch(world, real):
    world.project(check="grep -q MIT README.md")
    real.script(
        real.shell("echo 'Licence: MIT' >> README.md && git add -A && git commit -qm 'Add a licence'"),
        real.result("Added the licence"),
    )

    followed = world.cli("do", "--wait", "Add a licence line to the README").stdout
    review = world.cli("review", input="a\n").stdout

    assert "Licence: MIT" in followed
    assert "Added the licence" in followed and '"summary"' not in followed and "Structured" not in followed
    assert all(text in review for text in ("Added the licence", "passed", "+Licence: MIT"))
    branch = "shiftboss/add-a-licence-line-to-the-readme"
    assert git(world.repo, "log", "--format=%s by %an", f"main..{branch}") == "Add a licence by Operator"
    assert git(world.repo, "diff", "--name-only", "main", branch) == "README.md"
    assert git(world.repo, "status", "--porcelain", "--branch") == "## main"
    assert [run["status"] for run in world.json("runs")["runs"]] == ["succeeded"]


def test_a_revision_resumes_the_session_and_counts_only_its_own_spend(world, real):
    real.script(real.shell("echo one > a.txt"), real.result(), real.shell("echo two > a.txt"), real.result())
    world.do("Write the first word")
    world.settle()
    world.call("gates.revise", gate=world.gates()[0]["id"], text="Use the second word")
    world.settle()

    first, second = world.runs()
    spend = ("costUsd", "inputTokens", "outputTokens", "cachedTokens")
    assert [first[key] for key in spend] == [second[key] for key in spend]
    assert first["outputTokens"] == {"claude": 200, "codex": 100}[real.name]
    assert (first["costUsd"] is None) == (real.name == "codex")
    last_request = str(real.model_requests()[-1])
    assert "Use the second word" in last_request
    assert "echo one" in last_request
    assert "+two" in world.call("gates.show", gate=world.gates()[0]["id"])["diff"]


def test_a_missing_result_keeps_the_work(world, real):
    real.script(real.shell("echo kept > a.txt"), real.say("I forgot the format") | {"repeat": True})
    world.do()
    world.settle()

    detail = world.call("gates.show", gate=world.gates()[0]["id"])
    assert detail["gate"]["summary"] == "I forgot the format"
    assert [file["path"] for file in detail["files"]] == ["a.txt"]


def test_a_plan_limit_is_a_wait_that_resumes_the_session(world, real):
    reset = world.clock.now + 2 * HOUR
    real.script(real.shell("echo before-the-limit > a.txt"), real.plan_limit(reset))
    world.do()
    world.settle()

    (hold,) = world.holds()
    assert hold["kind"] == "plan_limit"
    assert from_iso(hold["until"]) == pytest.approx(reset + 30)
    assert world.signals() == []

    real.script(real.result())
    world.advance(2 * HOUR + 31)
    assert [run["status"] for run in world.runs()] == ["limited", "succeeded"]
    assert "before-the-limit" in str(real.model_requests()[-1])
    assert len(world.gates()) == 1


def test_a_logged_out_account_is_parked_until_the_next_login(world, real):
    real.log_out()
    real.script(real.error(401) | {"repeat": True})
    world.do("First")
    world.settle()
    world.do("Second")
    world.settle()

    (signal,) = world.signals()
    assert signal["kind"] == "logged_out"
    assert signal["headline"].startswith("Log in with: ")
    assert [run["failure"] for run in world.runs()] == ["logged_out"]

    world.configure(accounts={real.account: {"max_runs": 1}})
    real.server.steps[:] = [real.shell("echo x > a"), real.result()] * 2
    real.log_in()
    world.advance(60)
    world.advance(60)
    assert [signal["kind"] for signal in world.signals()] == ["approval", "approval"]


@pytest.mark.parametrize("cause", ["transient", "offline"])
def test_provider_trouble_is_classified(world, real, cause):
    real.script(real.error(500) | {"repeat": True})
    if cause == "offline":
        real.server.__exit__()
    world.do()
    world.settle()

    assert [(run["status"], run["failure"]) for run in world.runs()] == [("failed", cause)]


def test_a_key_in_the_operators_shell_never_reaches_a_run(world, real):
    os.environ |= dict.fromkeys(
        ("ANTHROPIC_API_KEY", "CODEX_API_KEY", "OPENAI_API_KEY", "GH_TOKEN"), "shell-secret"
    )
    real.script(real.shell("env | tee a.txt"), real.result())
    world.do()
    world.settle()

    assert "TMPDIR=" in real.sent()
    assert "shell-secret" not in str(real.server.requests)


def test_a_lost_session_starts_afresh_with_a_hand_off(world, real):
    real.script(
        real.shell("echo one > a.txt"),
        real.result("Wrote one"),
        real.shell("echo two > a.txt"),
        real.result(),
    )
    world.do("Write the first word")
    world.settle()
    for transcript in real.home.rglob("*.jsonl"):
        transcript.unlink()
    for index in real.home.glob("*.sqlite*"):
        index.unlink()
    world.call("gates.revise", gate=world.gates()[0]["id"], text="Use the second word")
    world.settle()

    assert [run["failure"] for run in world.runs()] == [None, "session_lost", None]
    assert all(
        text in str(real.model_requests()[-1])
        for text in ("Write the first word", "Wrote one", "Use the second word")
    )
