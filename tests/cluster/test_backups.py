import os
import tarfile

import pytest

from shiftboss.cli.client import call
from shiftboss.cluster.backups import back_up, restore, save_present_state, unpacked
from shiftboss.model.files import remove_tree, write_atomically
from shiftboss.model.home import Home
from shiftboss.store.tables.browsers import browsers
from shiftboss.store.tables.machines import machines
from shiftboss.store.tables.work import runs
from tests.support.repos import git
from tests.support.world import BLOCK, edit

SECRET = "made-up-secret"


@pytest.fixture
def archive(world):
    return world.root / "fleet.tar.gz"


def contents(archive):
    with tarfile.open(archive) as tar:
        return b"".join(tar.extractfile(entry).read() for entry in tar if entry.isfile())


def go_back(world, archive):
    world.restart()
    with unpacked(world.home, archive) as backup:
        save_present_state(world.home)
        restore(world.home, backup)


def test_a_backup_of_a_live_fleet_restores_here_and_in_an_empty_home(world, any_database):
    archive = str(world.root / "fleet.tar.gz")
    world.script({"steps": [{"say": "hello"}, *edit()["steps"]]})
    world.cli("do", "--wait", "Keep me")
    world.cli("backup", archive)
    call("gates.reject", gate="g1", reason="By mistake")
    pid = call("fleet.status")["daemon"]["pid"]
    assert "not a whole Shiftboss backup" in world.cli("restore", "README.md", expect=2).stderr
    assert call("fleet.status")["daemon"]["pid"] == pid
    world.cli("restore", archive)
    assert [gate["id"] for gate in call("gates.list")["gates"]] == ["g1"]
    world.kill_daemon()
    assert world.home.operator_token.read_bytes() not in contents(archive)

    os.environ["SHIFTBOSS_HOME"] = str(world.root / "new machine")
    world.home = Home.locate()
    world.cli("restore", archive)
    assert "hello" in [event["text"] for event in world.call("runs.logs", run="r1")["events"]]
    assert git(world.repo, "show", f"{world.call('gates.approve', gate='g1')['branch']}:notes.txt") == "done"


def test_all_that_the_operator_wrote_comes_back_and_no_credential_goes_in(world, archive):
    home, dotfiles = world.home.root, world.user / "dotfiles"
    written = [
        "documents/notes/Cargo.lock",
        "notebooks/a/notebook.md",
        "roles/poet.md",
        "routines/daily/SKILL.md",
    ]
    written += ["workflows/ship.yaml"]
    for linked in ("roles", "routines/daily"):
        (dotfiles / linked).mkdir(parents=True)
        (home / linked).parent.mkdir(exist_ok=True)
        (home / linked).symlink_to(dotfiles / linked)
    (home / "routines/daily/loop").symlink_to(home / "routines")
    for name in written:
        write_atomically(home / name, f"Text of {name}")
    for name in ("accounts/a/auth.json", "notify.urls", "operator.token", "worker.json", "runs/x/spec.json"):
        write_atomically(home / name, SECRET)
    write_atomically(world.agent_home / "login", SECRET)
    (home / "workflows/account").symlink_to(world.agent_home)
    (home / "documents/notes/token").symlink_to(home / "operator.token")

    back_up(world.home, archive)
    remove_tree(home)
    go_back(world, archive)

    assert SECRET.encode() not in contents(archive)
    assert [(home / name).read_text() for name in written] == [f"Text of {name}" for name in written]


def test_the_backlog_and_branches_of_a_project_that_we_cloned_come_back(world, archive):
    world.configure(projects={"far": {"url": world.repo.as_uri()}})
    world.call("work.do", text="Deliver me", project="far")
    world.settle()
    branch = world.call("gates.approve", gate="g1")["branch"]
    world.settle()
    (clone,) = world.home.root.glob("clones/[!.]*/")
    (clone / ".env").write_text(SECRET)
    backlog = git(clone, "rev-parse", "agent-data")

    back_up(world.home, archive)
    world.restart()
    remove_tree(world.home.root)
    go_back(world, archive)

    assert (git(clone, "rev-parse", "agent-data"), git(clone, "show", f"{branch}:notes.txt")) == (
        backlog,
        "done",
    )
    assert git(clone, "status", "--porcelain") == ""


def test_a_damaged_database_is_set_aside_and_a_half_edited_configuration_is_not_restored(world, archive):
    world.call("fleet.pause")
    good = world.home.config.read_text()
    world.home.config.write_text("[half")
    back_up(world.home, archive)
    world.restart()
    world.home.database.write_text("damaged" * 1000)

    go_back(world, archive)

    assert [signal["kind"] for signal in world.signals("watching")] == ["paused"]
    assert world.home.config.read_text() == good
    assert next(world.home.root.glob("before-restore-*.db")).read_text() == "damaged" * 1000


def test_a_restore_gives_no_access_back_and_waits_for_no_worker_of_the_old_home(world, archive):
    world.do()
    world.settle()
    world.configure(cluster={"url": "http://127.0.0.1:1", "machines": {"far": {}}})
    with world.fleet.store.write() as tx:
        tx.insert(browsers, secret_hash=SECRET, is_remote=False, expires_at=2 * tx.now)
        tx.insert(machines, name="far", token_hash=SECRET, since=tx.now, online=True)
        tx.update(runs, 1, status="running", machine="far")
    back_up(world.home, archive)
    world.restart()
    remove_tree(world.home.root)
    go_back(world, archive)

    assert SECRET.encode() not in contents(archive)
    assert any("shiftboss machine add far" in signal["headline"] for signal in world.signals())
    world.configure(cluster=None)
    world.settle()
    assert world.runs()[0]["status"] == "interrupted"


def test_a_run_that_was_live_in_the_backup_goes_on_from_its_commit_once_its_checkout_is_gone(world, archive):
    world.script({"steps": [*edit()["steps"], BLOCK]}, {})
    world.do()
    world.settle(until=world.blocked)
    (checkout,) = world.blocked()
    back_up(world.home, archive)
    world.release()
    world.settle()
    remove_tree(checkout)

    go_back(world, archive)
    world.settle()

    assert [run["status"] for run in world.runs()] == ["interrupted", "succeeded"]
    assert "+done" in world.call("gates.show", gate=world.gates()[0]["id"])["diff"]
