import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from shiftboss.config.file import parse
from shiftboss.insight.retention.documents import expire
from shiftboss.model.clock import DAY
from shiftboss.model.errors import InvalidInput, Refusal
from shiftboss.store.tables.team import document_versions
from shiftboss.team.documents.folder import Folder
from tests.team.support import refused, run_of, tools_of

ACCESS = {"read": "facts.md", "create": "inbox/", "propose": "plan.md", "write": ["log.md", "out/"]}


@pytest.fixture
def folder(world):
    folder = world.root / "research"
    folder.mkdir()
    for name in ("facts", "plan", "log", "private"):
        (folder / f"{name}.md").write_text(f"The {name}\n")
    grants = {"path": str(folder), "agents": {"ann": ACCESS, "bob": {"read": "*"}}}
    world.configure(
        agents={name: {"role": "assistant"} for name in ("ann", "bob", "eve")}, documents={"lab": grants}
    )
    return folder


def revision(world, path):
    return world.call("documents.read", root="lab", path=path)["revision"]


def test_an_agent_sees_and_searches_only_what_it_is_granted(world, folder):
    ann = run_of(world, "ann")

    def found(**search):
        return [e["path"] for e in world.call("documents.list", ann, **search)["roots"][0]["documents"]]

    assert found() == ["facts.md", "log.md", "plan.md"]
    assert (found(containing="the PLAN"), found(containing="private")) == (["plan.md"], [])
    assert "unknownTarget" in refused(world, "documents.read", caller=ann, root="lab", path="private.md")
    assert "documents_write" in tools_of(world, ann) - tools_of(world, run_of(world, "bob"))
    assert not any("documents" in name for name in tools_of(world, run_of(world, "eve")))


def test_each_grant_allows_exactly_its_own_kind_of_write(world, folder):
    write = {"caller": run_of(world, "ann"), "root": "lab"}
    made = world.call("documents.write", **write, path="inbox/new.md", text="One")
    world.call(
        "documents.write", **write, path="log.md", text=" Two \n\n", revision=revision(world, "log.md")
    )

    again = {**write, "path": "inbox/new.md", "text": "Else"}
    assert "conflict" in refused(world, "documents.write", **again)
    assert "permissionDenied" in refused(world, "documents.write", **again, revision=made["revision"])
    for path in ("facts.md", "inbox.md", "inbox-2/a.md", "LOG.md"):
        assert "permissionDenied" in refused(world, "documents.write", **write, path=path, text="x")
    assert [(folder / name).read_text() for name in ("inbox/new.md", "log.md")] == ["One", " Two \n\n"]


def test_of_two_writers_of_one_revision_one_wins_and_every_text_is_kept(any_database, world, folder):
    (folder / "log.md").chmod(0o640)
    seen = revision(world, "log.md")

    def write(text):
        try:
            return world.call("documents.write", root="lab", path="log.md", text=text, revision=seen) and text
        except Refusal:
            return None

    with ThreadPoolExecutor() as pool:
        (winner,) = filter(None, pool.map(write, "ABCD"))
    assert write(winner) == (folder / "log.md").read_text() == winner
    history = world.call("documents.history", root="lab", path="log.md")["versions"]
    assert [(v["author"], v["text"]) for v in history] == [("operator", winner), (None, "The log\n")]
    assert (folder / "log.md").stat().st_mode & 0o777 == 0o640


def test_a_failed_write_leaves_the_old_text_and_no_draft(world, folder, monkeypatch):
    seen = revision(world, "log.md")

    def full(descriptor):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert "No space" in refused(
            world, "documents.write", root="lab", path="log.md", text="x", revision=seen
        )
    assert (folder / "log.md").read_text() == "The log\n"
    assert not list(folder.glob(".*"))
    assert len(world.call("documents.history", root="lab", path="log.md")["versions"]) == 1


def test_a_proposed_text_is_written_only_once_approved_and_only_over_its_revision(world, folder):
    wanted = {"caller": run_of(world, "ann"), "root": "lab", "path": "plan.md"}
    wanted["revision"] = revision(world, "plan.md")
    first, same, second = (
        world.call("documents.write", **wanted, text=t)["gate"] for t in ("A\n", "A\n", "B\n")
    )
    assert first == same != second
    assert "-The plan\n+A\n" in world.call("gates.show", gate=first)["diff"]
    assert (folder / "plan.md").read_text() == "The plan\n"

    world.call("gates.approve", gate=first)
    assert "has changed since" in refused(world, "gates.approve", gate=second)
    assert (folder / "plan.md").read_text() == "A\n"


@pytest.mark.parametrize(
    "path",
    [
        "../a.md",
        "/a.md",
        "a/../../b.md",
        ".git/a.md",
        "a//b.md",
        "a\\b.md",
        "a\0.md",
        "a.txt",
        "a/" * 8 + "a.md",
    ],
)
def test_only_plain_markdown_paths_are_taken(tmp_path, path):
    with pytest.raises(ValueError, match=r"path|must end"):
        Folder(tmp_path).write(path, "x", new=True)
    assert list(tmp_path.iterdir()) == []


def test_no_link_leads_out_of_the_root(world, folder):
    outside = world.root / "outside"
    outside.mkdir()
    (outside / "a.md").write_text("Outside")
    (folder / "link.md").symlink_to(outside / "a.md")
    (folder / "out").symlink_to(outside)
    os.mkfifo(folder / "pipe.md")

    for path in ("link.md", "out/a.md", "pipe.md"):
        assert "invalidRequest" in refused(world, "documents.read", root="lab", path=path)
    for path in ("link.md", "out/b.md"):
        assert "not followed" in refused(world, "documents.write", root="lab", path=path, text="x")
    assert len(world.call("documents.list")["roots"][0]["documents"]) == 4
    folder.rename(world.root / "moved")
    folder.symlink_to(outside)
    assert "not followed" in refused(world, "documents.read", root="lab", path="a.md")
    assert [(file.name, file.read_text()) for file in outside.iterdir()] == [("a.md", "Outside")]


def test_a_root_is_hidden_from_set_up_runs_and_checks_even_inside_a_readable_folder(world):
    shelf = world.root / "shelf"
    (shelf / "diary").mkdir(parents=True)
    (shelf / "open.md").touch()
    (shelf / "diary/a.md").write_text("Private")
    look = f"cat '{shelf}/open.md' && ! cat '{shelf}/diary/a.md'"
    world.project(readable=[str(shelf)], setup=look, check=look)
    world.configure(documents={"diary": {"path": str(shelf / "diary")}})
    world.script({"steps": [{"shell": f"{look} && touch looked"}]})
    world.do()
    world.settle()

    assert [gate["check"]["status"] for gate in world.gates()] == ["passed"]


def test_a_root_is_hidden_from_every_runs_shell(world, folder):
    world.call("agents.prompt", agent="eve", text="Hello")
    world.settle()
    (spec,) = world.home.root.glob("runs/*/spec.json")
    assert str(folder) in spec.read_text()


def test_old_versions_go_but_each_documents_newest_stay(any_database, world, folder):
    world.call("documents.write", root="lab", path="rare.md", text="Once")
    for number in range(25):
        world.call(
            "documents.write", root="lab", path="log.md", text=str(number), revision=revision(world, "log.md")
        )
    before = world.call("documents.history", root="lab", path="log.md")
    world.clock.now += 1_000 * DAY
    with world.fleet.store.write() as tx:
        expire(world.fleet, tx)
        assert [row.path for row in tx.all(document_versions.select())].count("log.md") == 21

    assert world.call("documents.history", root="lab", path="log.md") == before
    assert len(world.call("documents.history", root="lab", path="rare.md")["versions"]) == 1


def test_limits_and_mistakes_are_named(world, folder):
    (folder / "latin.md").write_bytes(b"caf\xe9")
    assert "not UTF-8" in refused(world, "documents.read", root="lab", path="latin.md")
    assert "65,536 bytes" in refused(world, "documents.write", root="lab", path="a.md", text="é" * 40_000)
    with pytest.raises(InvalidInput, match=r"documents\.lab\.agents\.ann\.read\.0: 'notes/\*\.md' must be"):
        parse('[documents.lab.agents.ann]\nread = ["notes/*.md"]')
