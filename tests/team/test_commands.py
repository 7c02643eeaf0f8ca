"""The team's commands, as an operator types them."""

from tests.team.support import run_of, tool
from tests.team.test_manager import PLAN


def test_chat_adds_a_manager_prints_its_reply_and_names_its_gates(world):
    world.project()
    world.script(
        {"when": "Parse", "steps": [tool("team_plan", **PLAN), {"say": "Two tickets."}], "result": None}
    )
    first = world.cli("chat", "Parse", "dates").stdout
    second = world.json("chat", input="And then?\n")

    assert all(
        text in first for text in ("Added a manager", "Two tickets.", "g1 waits for you: Queue 2 tickets")
    )
    assert second["gates"] == ["g1"]
    assert [(call["resumed"], "And then?" in call["prompt"]) for call in world.calls()] == [
        (False, False),
        (True, True),
    ]


def test_agreements_documents_messages_and_advice(world):
    world.configure(agents={"ann": {"peers": "bob"}, "bob": {}}, documents={"lab": {}})
    ann = run_of(world, "ann")
    world.call("fleet.pause")
    world.call("messages.send", ann, to="bob", subject="Port", body="Which \x1b[2J one?")
    world.cli("up", "--port", "0")

    world.cli("agreement", "add", "ann", "A quick site", "--criterion", "fast=Under 1 s, a=b")
    world.call("agreements.submit", ann, agreement="k1", revision=1, evidence={"fast": "0.8 s"})
    shown = world.cli("agreement", "show", "k1").stdout
    assert all(text in shown for text in ("fast: Under 1 s, a=b", "fast: 0.8 s", "resolve k1 2"))
    world.cli("agreement", "resolve", "k1", "2", "changes-requested", "--reason", "Measure twice")
    assert "changes requested" in world.cli("agreement", "list").stdout

    world.cli("document", "write", "lab", "notes/é.md", input="# One\n\n")
    read = world.cli("document", "show", "lab", "notes/é.md")
    assert read.stdout == "# One\n\n"
    world.cli("document", "write", "lab", "notes/é.md", "--revision", read.stderr.split()[1], input="# Two\n")
    assert "+# Two" in world.cli("document", "history", "lab", "notes/é.md").stdout

    assert "Which <U+001B>[2J one?" in world.cli("messages", "m1").stdout
    assert world.json("advice") == {"suggestions": []}
