"""The team on the real `claude` and `codex`."""

import json
import re
import threading
import time

from tests.support.repos import git
from tests.support.world import eventually
from tests.team.test_workflows import SURVEY, define


def test_the_manager_turns_a_goal_into_dependent_tickets_that_both_providers_finish(world, claude, codex):
    world.project()
    world.configure(
        agents={
            "manager": {"role": "manager", "accounts": "claude"},
            "first": {"role": "worker", "project": "site", "accounts": "claude", "daily_runs": 1},
            "second": {"role": "worker", "project": "site", "accounts": "codex"},
        }
    )
    world.call("fleet.pause", name="second")
    tickets = [
        {"title": "Sign the greeting", "body": "Add a name to it.", "after": ["greet"]},
        {"title": "Write the greeting", "body": "In hello.txt.", "key": "greet"},
    ]
    claude.script(
        claude.mcp("team_progress"),
        claude.mcp("team_plan", project="site", goal="A signed greeting", tickets=tickets),
        claude.say("Two tickets wait for you as g1."),
        claude.shell("echo Hello > hello.txt"),
        claude.result(),
    )
    codex.script(codex.shell("echo 'from Codex' >> hello.txt"), codex.result())

    world.call("agents.prompt", agent="manager", text="I want a signed greeting")
    world.settle()
    assert [run["agent"] for run in world.runs()] == ["manager"]
    assert "openTickets" in claude.sent()
    world.call("gates.approve", gate="g1")
    world.settle()
    world.call("fleet.resume", name="second")
    world.call("gates.approve", gate=world.gates()[0]["id"])
    world.settle()
    branch = world.call("gates.approve", gate=world.gates()[0]["id"])["branch"]

    assert [(run["provider"], run["title"]) for run in world.runs()[1:]] == [
        ("claude", "Write the greeting"),
        ("codex", "Sign the greeting"),
    ]
    assert git(world.repo, "show", f"{branch}:hello.txt") == "Hello\nfrom Codex"


def test_two_providers_exchange_a_request_and_a_reply_across_a_killed_daemon(world, claude, codex):
    world.configure(agents={"ann": {"accounts": "claude", "peers": "bob"}, "bob": {"accounts": "codex"}})

    def reply(request):
        return codex.mcp(
            "messages_reply", message=re.search(r"(m\d+) \(request", str(request))[1], body="Port 8080"
        )

    claude.script(
        claude.mcp("messages_send", to="bob", subject="Port", body="Which one?"), claude.say("Asked.")
    )
    claude.script(claude.result())
    codex.script(reply, codex.result())

    world.cli("prompt", "ann", "Ask bob for the port")
    eventually(lambda: world.json("runs")["runs"][-1]["status"] == "succeeded")
    world.kill_daemon()
    assert codex.model_requests() == []
    # The successor runs in this process, so that the inbox's quiet periods pass on the injected clock.
    world.clock.now = time.time()
    world.advance(60)
    world.advance(60)

    assert "Port 8080" in str(claude.model_requests()[-1])
    assert [(run["agent"], run["status"]) for run in world.runs()] == [
        (n, "succeeded") for n in ("ann", "bob", "ann")
    ]
    reply, request = world.call("messages.list")["messages"]
    assert (reply["sender"], reply["replyTo"]) == ("bob", request["id"])


def test_a_workflow_resumes_after_kill_9_without_repeating_a_node(world, real):
    world.project(concurrency=1)
    define(world, SURVEY)
    reached, killed = threading.Event(), threading.Event()

    def answer(report="", items=()):
        fields = {"status": "done", "summary": "Done", "report": report}
        fields["items"] = [{"title": title, "body": "Seen"} for title in items]
        return (
            {"tool": "StructuredOutput", "input": fields}
            if real.name == "claude"
            else real.say(json.dumps(fields))
        )

    def interrupted(request):
        reached.set()
        killed.wait(200)
        return answer(items=["true alpha"])

    real.script(
        answer(items=["alpha", "beta"]), interrupted, answer(items=["true beta"]), answer("# The survey")
    )
    world.cli("approve", world.json("workflow", "launch", "survey")["gate"])
    assert reached.wait(200)
    world.kill_daemon()
    killed.set()
    world.cli("up", "--port", "0")
    eventually(lambda: world.json("workflow", "show", "w1")["workflow"]["state"] == "complete", timeout=200)

    assert world.cli("workflow", "show", "w1", "--report").stdout == "# The survey\n"
    assert [run["status"] for run in world.json("runs")["runs"]] == ["succeeded"] * 4
    assert len(real.model_requests()) == 4
    assert "true alpha" in str(real.model_requests()[-1])


def test_a_sub_agent_returns_commits_to_a_parent_that_gave_up_its_slot(world, real):
    world.project()
    world.configure(max_runs=1, agents={"boss": {"role": "worker", "project": "site", "delegate": True}})
    real.script(
        real.shell("echo scaffold > parent.txt"),
        real.mcp("subagents_start", task="Copy parent.txt to child.txt"),
        real.mcp("subagents_await"),
        real.result("Waiting"),
        real.shell("cp parent.txt child.txt"),
        real.result("Copied"),
        lambda request: real.shell(re.search("git merge [0-9a-f]{40}", str(request))[0]),
        real.result("Merged"),
    )
    world.do()
    world.settle()

    (gate,) = world.gates()
    assert [file["path"] for file in world.call("gates.show", gate=gate["id"])["files"]] == [
        "child.txt",
        "parent.txt",
    ]
    assert "subagents_start" not in str(real.model_requests()[4])
