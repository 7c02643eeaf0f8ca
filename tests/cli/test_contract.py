"""The public contract of the command line, and what it says to bad input."""

import json
import pkgutil
import re
import subprocess
import sys

import pytest

from shiftboss.cli import commands
from shiftboss.cli.client import call
from shiftboss.model.errors import UnknownTarget
from tests.environments.helpers import shell
from tests.support.repos import git
from tests.support.world import edit

ENVELOPE = {
    *("schemaVersion", "protocolVersion", "requestID", "command", "invocationSource"),
    *("startedAt", "finishedAt", "outcome", "message", "rejection", "data"),
}


def test_commands_answer_with_the_envelope_and_the_promised_data(world):
    world.script(
        {"steps": [{"say": "\x1b]0;title\x07\x1b[2J"}, *edit(text="\u202eevil")["steps"]], "cost": 0.02}
    )
    (world.root / "task.md").write_bytes("\ufeff# Café au lait\r\n\r\nWith details.\r\n".encode())
    followed = world.cli("do", "--wait", "--file", str(world.root / "task.md")).stdout
    assert "Base: main at" in followed
    assert "There is no check" in followed
    assert "Café au lait" in world.calls()[0]["prompt"]
    assert "With details." in world.calls()[0]["prompt"]

    answers = {
        name: json.loads(world.cli(name, "--json").stdout)
        for name in ("status", "runs", "gates", "why", "spend", "feed", "version")
    }
    for name, answer in answers.items():
        assert set(answer) == ENVELOPE
        assert (answer["command"], answer["outcome"], answer["rejection"]) == (name, "completed", None)
    assert answers["status"]["data"]["daemon"]["url"].startswith("http://127.0.0.1:")
    assert {"kind", "group", "headline"} <= set(answers["status"]["data"]["signals"][0])
    assert {"subject", "kind", "reason", "until"} <= set(answers["why"]["data"]["holds"][0])
    (run,), (gate,) = answers["runs"]["data"]["runs"], answers["gates"]["data"]["gates"]
    assert (run["status"], run["failure"], run["costUsd"], gate["class"]) == (
        "succeeded",
        None,
        0.02,
        "implement",
    )

    shown = followed + world.cli("logs", run["id"]).stdout + world.cli("gates", gate["id"]).stdout
    assert "<U+202E>evil" in shown
    assert not {"\x1b", "\x07", "\u202e"} & set(shown)
    assert "shiftboss approve g1" in world.cli().stdout
    assert git(world.repo, "rev-parse", world.json("approve", gate["id"])["branch"]) == gate["commit"]


def test_bad_input_is_refused_with_its_cause(world):
    git(world.root, "init", "-q", "empty")
    cases = [
        (["do", "  "], {}, 2, "The task is empty"),
        (["do", "-"], {"input": "x" * 700_000}, 2, "larger than"),
        (["do", "Task"], {"cwd": world.user}, 2, "not in a git repository"),
        (["do", "Task"], {"cwd": world.root / "empty"}, 2, "no commits"),
        (["do", "Task", "--project", "nope"], {}, 3, "no project 'nope'"),
        (["approve", "g9"], {}, 3, "no gate g9"),
        (["approve", "; rm -rf"], {}, 2, "not the id of a gate"),
        (["reject", "g1"], {}, 2, "--reason"),
        (["frobnicate"], {}, 2, "No such command"),
        (["aprove", "g1"], {}, 2, "Did you mean 'approve'?"),
        (["logs"], {}, 3, "Nothing has run yet"),
    ]
    for args, options, code, cause in cases:
        answer = json.loads(world.cli(*args, "--json", expect=code, **options).stdout)
        assert set(answer) == ENVELOPE
        assert cause in answer["rejection"]["message"]
    assert "projects" not in world.home.config.read_text()


def test_a_refusal_is_of_the_same_kind_through_a_daemon(world):
    world.cli("up", "--port", "0")
    with pytest.raises(UnknownTarget):
        call("threads.hurry", thread="t9")


def test_a_daemon_does_not_start_on_a_broken_first_configuration(world):
    world.home.config.write_text("[projects.site]\npath = '/x'\nchek = 'make'\n")
    assert "projects.site.chek: unknown key" in world.cli("do", "Task", expect=2).stderr


def test_first_use_proposes_commands_and_reads_the_task_from_stdin(world):
    world.repo.joinpath("Makefile").write_text("test:\n\ttest -s README.md\n")
    git(world.repo, "add", ".")
    git(world.repo, "commit", "-qm", "Add a Makefile")
    assert "check = make test" in world.cli("do", "--wait", "-", input="From a pipe\n").stdout
    (gate,) = world.json("gates")["gates"]
    assert (gate["title"], gate["check"]["status"]) == ("From a pipe", "passed")


def test_work_is_followed_through_a_repair_and_a_revision(world):
    world.project(check="! grep BUG notes.txt")
    # Valid as the JSON that ends a run, and as a command.
    disguised = '{"status": "$(echo BUG > notes.txt)", "summary": "", "report": ""}'
    world.script(shell(disguised), shell("echo mended > notes.txt"), shell("echo revised > notes.txt"))

    followed = world.cli("do", "--wait", "Add a note").stdout
    assert disguised in followed and followed.count("The check failed, so r2 is a repair round.") == 1
    assert "Still open: g2." in world.cli("review", input="s\n").stdout
    followed = world.cli("revise", "g2", "--wait", "Once more").stdout
    assert "echo revised" in followed and "echo mended" not in followed and "g3 is ready" in followed
    assert world.json("logs")["run"]["id"] == world.json("logs", "t1")["run"]["id"] == "r3"


def test_help_lists_every_command_once_and_the_first_ones_first(world):
    listed = re.findall(r"^  (\w+) ", world.cli("--help").stdout.partition("Start:")[2], re.M)

    assert listed[:3] == ["demo", "doctor", "do"]
    assert sorted(listed) == sorted(module.name for module in pkgutil.iter_modules(commands.__path__))


def test_a_status_call_imports_nothing_heavy(world):
    world.cli("up")
    command = [sys.executable, "-X", "importtime", "-m", "shiftboss", "status"]
    imported = {
        line.split()[-1].partition(".")[0]
        for line in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    }
    assert "click" in imported
    assert not imported & {"sqlalchemy", "pydantic", "rich", "httpx2", "asyncio", "starlette"}
