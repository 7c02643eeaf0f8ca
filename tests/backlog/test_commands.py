"""Tickets, the queue and claims, through their actions."""

import json

import pytest

from shiftboss.actions.registry import Caller
from shiftboss.backlog import queue
from shiftboss.model.clock import DAY
from shiftboss.model.errors import Forbidden, InvalidInput, Unavailable, UnknownTarget
from tests.backlog.support import act, branch_at, clone, files, put, share, states, stored
from tests.support.repos import commit, git

# As the tool whose format this is writes it.
PRIOR = {
    "TODO_AGENTS.md": "## Priority 7\n\n- [Fix login](tickets/2037-09-01_fix-login.md)\n- Tidy the README\n",
    "tickets/2037-09-01_fix-login.md": (
        "Priority: 7\nTopics: [auth, ui]\nGitHub: [#12](https://github.com/o/r/issues/12)\n\n"
        "# Fix login\n\n## TLDR\n\nIt loops\nfor ever.\n\n## Why it matters\n\nNobody gets in.\n"
    ),
    "tickets/2037-09-01_fix-login.plan.md": "Effort: 2\nUncertainty: 0\n\n# [Plan] Fix login\n\nBreak it.\n",
    "tickets/2037-09-01_fix-login.lock.md": "CLAIMED: agent-7\n",
    "tickets/meta.json": '{"lastImportedAt": "2037-09-01T00:00:00Z"}',
    "agents/me@example.invalid/2037-09-13T19-00-52-977Z.jsonl": '{"kind": "said", "text": "Hello"}\n',
    "agents/me@example.invalid/2037-09-13T19-00-52-977Z.json": json.dumps(
        {
            "id": "2037-09-13T19-00-52-977Z",
            "startedAt": "2037-09-13T19:00:52.977Z",
            "status": "done",
            "driver": "claude",
            "branch": "agent-login",
            "ticket": "tickets/2037-09-01_fix-login.md",
            "cost": 0.29,
            "new": 1,
        }
    ),
    "agents/me@example.invalid/2037-09-14T00-00-00-000Z.json": "{broken",
}


def titles(world):
    return [entry["title"] for entry in act(world, "queue.list")["entries"]]


def written_by_hand(world, content):
    """An orphan agent-data branch, last changed at the world's present."""
    git(world.repo, "switch", "-q", "--orphan", "agent-data")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GIT_COMMITTER_DATE", f"{world.clock.now:.0f} +0000")
        commit(world.repo, content)
    git(world.repo, "switch", "-q", "main")


def test_a_branch_written_by_the_prior_tool_opens_unchanged(world, any_database):
    written_by_hand(world, PRIOR)
    tip = git(world.repo, "rev-parse", "agent-data")

    (ticket,) = act(world, "tickets.list")["tickets"]
    expected = {
        "file": "tickets/2037-09-01_fix-login.md",
        "summary": "It loops for ever.",
        "priority": 7,
        "topics": ["auth", "ui"],
        "issue": "https://github.com/o/r/issues/12",
        "date": "2037-09-01",
        "planned": True,
        "effort": 2,
        "uncertainty": 0,
        "lockedBy": "agent-7",
    }
    assert expected.items() <= ticket.items()
    assert titles(world) == ["Fix login", "Tidy the README"]
    (card,) = act(world, "runs.list", ticket="fix-login")["cards"]
    assert (card["status"], card["costUsd"]) == ("succeeded", 0.29)
    assert act(world, "runs.list", branch="other")["cards"] == []
    assert git(world.repo, "rev-parse", "agent-data") == tip

    world.clock.now += 8 * DAY
    assert states(world) == {"Fix login": "queued"}


def test_a_ticket_is_edited_in_place_and_its_plan_and_its_entry_follow(world):
    path = act(world, "tickets.add", text="Fix it\nPriority: 1", queue=True)["ticket"]["file"]
    act(world, "queue.add", text="Other", priority=7)
    act(world, "tickets.plan", ticket="fix-it", text="Do it", effort=1)
    assert not act(world, "tickets.edit", ticket="fix", priority=9, topics=["a"])["ticket"]["outdated"]
    assert titles(world) == ["Fix it", "Other"]

    version = act(world, "tickets.show", ticket="fix")["version"]
    assert act(world, "tickets.edit", ticket="fix", body="New", topics=[])["ticket"]["outdated"]
    assert stored(world.repo, path) == "Priority: 9\n\n# Fix it\n\n## TLDR\n\nNew"
    with pytest.raises(InvalidInput, match="changed meanwhile"):
        act(world, "tickets.edit", ticket="fix", text="# Stale", version=version)

    act(world, "tickets.close", ticket="fix")
    assert (files(world.repo), titles(world)) == ([queue.PATH], ["Other"])


def test_a_markdown_list_becomes_tickets_in_one_commit(world):
    text = "# Sprint\r\n\r\n1. Same\r\n   Details\r\n2. [x] Done\r\n3. Same\r\n\r\n## Priority 9\r\n* [ ] Été"
    paths = act(world, "tickets.import", text=text, queue=True, chain=True, priority=3)["tickets"]

    assert paths == [f"tickets/2038-01-04_{name}.md" for name in ("same", "same-2", "ete")]
    assert git(world.repo, "rev-list", "--count", "agent-data") == "1"
    assert [(e["title"], e["priority"]) for e in act(world, "queue.list")["entries"]] == [
        ("Été", 9),
        ("Same", 3),
        ("Same", 3),
    ]
    assert act(world, "tickets.show", ticket="same")["ticket"]["summary"] == "Details"
    assert act(world, "tickets.show", ticket="ete")["ticket"]["after"] == [paths[1]]
    with pytest.raises(InvalidInput, match="0 open items"):
        act(world, "tickets.import", text="Only prose")
    with pytest.raises(InvalidInput, match="would wait on itself"):
        act(world, "tickets.edit", ticket="same", after=["ete"])


def test_text_outside_an_imported_list_is_named(world):
    assert act(world, "tickets.import", text="# Plan\n\n- One\n  More\n- [x] Two\n---")["warnings"] == []
    (warning,) = act(world, "tickets.import", text="# Plan\n\nFor Python 3.9 only.\n\n- One")["warnings"]
    assert "1 line, from line 3" in warning


def test_words_after_a_link_reach_the_agent(world):
    world.project(concurrency=1)
    first, second = (act(world, "tickets.add", text=text, priority=8)["ticket"]["file"] for text in "AB")
    put(branch_at(world.repo), {"TODO_AGENTS.md": f"- [A]({first}) — keep the old API\n"})
    assert act(world, "queue.add", text=f"[B]({second}) but no tests")["entry"]["priority"] == 8
    world.settle()
    assert "but no tests" in world.calls()[0]["prompt"] and "keep the old API" in world.calls()[1]["prompt"]


def test_entries_are_added_once_moved_and_taken_out(world):
    for text in ("alpha one", "beta one", "gamma\nwith a note", "[x] not ticked"):
        act(world, "queue.add", text=text)
    assert not act(world, "queue.add", text="beta  one")["changed"]
    act(world, "queue.move", entry="gamma", first=True)
    act(world, "queue.move", entry="2", after="beta")
    act(world, "queue.move", entry="ticked", priority=8)
    assert titles(world) == ["[x] not ticked", "gamma", "beta one", "alpha one"]
    assert act(world, "queue.list", offset=1, limit=1)["entries"][0]["notes"] == "with a note"

    with pytest.raises(InvalidInput, match="fits 2 entries"):
        act(world, "queue.done", entry="one")
    with pytest.raises(UnknownTarget):
        act(world, "queue.done", entry="9")
    with pytest.raises(UnknownTarget):
        act(world, "queue.add", text="tickets/typo.md")
    with pytest.raises(InvalidInput, match="would not read as an entry"):
        act(world, "queue.add", text="~~struck~~")
    act(world, "queue.done", entry="GAMMA")
    assert "note" not in stored(world.repo, queue.PATH)


def test_a_claim_is_a_lease_that_the_operator_can_release(world):
    act(world, "tickets.add", text="Task")
    act(world, "tickets.claim", ticket="task", holder="ann", lease="1h")
    tip = git(world.repo, "rev-parse", "agent-data")
    act(world, "tickets.claim", ticket="task", holder="ann", lease="1h")
    assert git(world.repo, "rev-parse", "agent-data") == tip
    for action in ("tickets.claim", "tickets.release", "tickets.close"):
        with pytest.raises(Unavailable, match="ann has claimed"):
            act(world, action, ticket="task")

    world.clock.now += 3601
    assert act(world, "tickets.claim", ticket="task", holder="bob")["holder"] == "bob"
    world.project()
    assert act(world, "tickets.release", ticket="task")["holder"] == "bob"
    assert states(world) == {"Task": "open"}


def test_an_outside_agent_reaches_projects_only_and_closes_nothing(world):
    outside = Caller("outside", "test")
    with pytest.raises(InvalidInput, match="Name a project"):
        act(world, "tickets.add", caller=outside, text="Task")
    world.project()
    world.call("tickets.add", caller=outside, text="Task")
    with pytest.raises(Forbidden):
        world.call("tickets.close", caller=outside, ticket="task")


def test_listing_5000_tickets_starts_no_git_process_once_they_are_indexed(world, monkeypatch):
    world.project()
    branch = branch_at(world.repo)
    branch.change(
        "many", lambda s: s.changes.update({f"tickets/t{n:04}.md": f"# T{n}\n" for n in range(5000)})
    )
    assert act(world, "tickets.list")["total"] == 5000
    put(branch, {"tickets/t0001.md": "Topics: x\n# Changed\n", "tickets/t0002.md": None})
    act(world, "tickets.list")

    monkeypatch.setenv("PATH", "/nowhere")
    assert [t["title"] for t in act(world, "tickets.list", topic="X")["tickets"]] == ["Changed"]
    page = act(world, "tickets.list", limit=2)
    assert ([t["title"] for t in page["tickets"]], page["total"]) == (["T4999", "T4998"], 4999)


def test_the_index_follows_a_branch_that_was_rewritten_or_deleted(world):
    act(world, "tickets.add", text="One")
    act(world, "tickets.add", text="Two")
    git(world.repo, "branch", "-f", "agent-data", "agent-data~")
    git(world.repo, "reflog", "expire", "--expire=now", "--all")
    git(world.repo, "gc", "-q", "--prune=now")
    assert states(world) == {"One": "open"}
    git(world.repo, "branch", "-D", "agent-data")
    assert states(world) == {}


def test_a_teammate_uses_a_fresh_clone_with_no_daemon(world, monkeypatch):
    origin = share(world)
    world.do("Add a note")
    world.settle()
    world.call("gates.approve", gate=world.gates()[0]["id"])
    world.settle()
    fresh = clone(origin, world.root / "fresh")
    monkeypatch.setenv("SHIFTBOSS_HOME", str(world.root / "teammate"))

    (run,) = world.json("runs", "--branch", "shiftboss/add-a-note", cwd=fresh)["runs"]
    assert (run["agent"], run["status"], run["title"]) == ("site-worker", "succeeded", "Add a note")
    assert "on origin" in world.cli("queue", "add", "From", "a", "teammate", cwd=fresh).stdout
    assert "- From a teammate" in stored(origin, queue.PATH)
    assert "Scripted work" not in git(origin, "log", "-p", "agent-data")
    assert not (world.root / "teammate/daemon.json").exists()


def test_skills_are_installed_for_both_clis_and_an_edited_one_is_kept(world):
    skills = act(world, "backlog.install_skills")["skills"]
    assert [skill["was"] for skill in skills] == ["missing"] * 3
    linked = world.repo / ".claude/skills/shiftboss-queue/SKILL.md"
    assert "shiftboss queue add" in linked.read_text()
    linked.write_text("mine")
    with pytest.raises(InvalidInput, match="differs from ours"):
        act(world, "backlog.install_skills")
    assert linked.read_text() == "mine"


@pytest.mark.parametrize("command", [("ticket", "add", "--queue"), ("do",)])
def test_a_ticket_file_that_is_piped_in_keeps_its_title_and_fields(world, command):
    world.project()
    world.call("fleet.pause")
    file = PRIOR["tickets/2037-09-01_fix-login.md"]
    world.cli(*command, "-", input="\ufeffDeclined: rejected\r\n" + file.replace("\n", "\r\n"))
    assert world.json("ticket", "show", "fix-login")["text"] == file
    assert [entry["priority"] for entry in world.json("queue", "list")["entries"]] == [7]


@pytest.mark.parametrize(
    ("text", "options", "title", "priority", "kept"),
    [
        ("Priority: 8\n# Mend\n\nSoon.", {"priority": 5}, "Mend", 5, "Soon."),
        ("# Mend\npriority: 8/10\n\nSoon.", {}, "Mend", 8, "Soon."),
        ("---\npriority: 8\nowners:\n  - ana\n---\n# Mend", {}, "Mend", 8, "- ana"),
        ("Waiting: for the design\n\n# Mend\n\nSoon.", {}, "Mend", 5, "Soon."),
        ("Issue: it loops\n\n# Steps", {}, "Issue: it loops", 5, "# Steps"),
        ("# Mend\nAfter: a click it is blank", {}, "Mend", 5, "After: a click it is blank"),
    ],
)
def test_fields_are_told_from_prose_and_options_outrank_them(world, text, options, title, priority, kept):
    world.project()
    ticket = world.call("tickets.add", project="site", text=text, **options)["ticket"]
    assert (ticket["title"], ticket["priority"]) == (title, priority)
    assert kept in world.call("tickets.show", project="site", ticket=ticket["file"])["body"]


def test_one_word_of_a_tickets_name_queues_that_ticket_and_no_task_of_one_word(world):
    world.project()
    for text in ("Document the signer", "Document the timer", "Old idea"):
        act(world, "tickets.add", text=text)
    act(world, "tickets.close", ticket="old-idea")

    assert act(world, "queue.add", text="signer")["entry"]["ticket"].endswith("document-the-signer.md")
    with pytest.raises(InvalidInput, match="fits 2 tickets"):
        act(world, "queue.add", text="document")
    with pytest.raises(UnknownTarget, match="is closed"):
        act(world, "queue.add", text="old-idea")
    for text in ("Lint", "Document it"):
        act(world, "queue.add", text=text)
    assert titles(world) == ["Document the signer", "Lint", "Document it"]
