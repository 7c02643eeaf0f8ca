import os
import sqlite3
import tarfile

from shiftboss.cli.client import call
from shiftboss.model.home import Home
from tests.support.repos import git
from tests.support.world import BLOCK, edit, eventually


def test_a_live_fleet_moves_to_postgresql_and_the_original_is_kept(world, postgres):
    world.script(edit(), {"steps": [BLOCK, *edit()["steps"]]}, edit())
    world.cli("do", "--wait", "Finished before")
    call("work.do", text="Live during", cwd=str(world.repo))
    eventually(world.blocked)
    url = postgres.new_database()

    assert "PGPASSWORD" in world.cli("db", "move", url.replace("@", ":secret@"), expect=2).stderr
    assert world.json("db", "move", url)["rows"] > 10
    world.release()
    world.cli("do", "--wait", "Queued after")

    eventually(lambda: len(call("gates.list")["gates"]) == 3)
    assert [run["id"] for run in call("runs.list")["runs"]] == ["r3", "r2", "r1"]
    assert len(world.calls()) == 3
    assert url in world.home.config.read_text()
    assert sqlite3.connect(world.home.database).execute("SELECT count(*) FROM runs").fetchone() == (2,)


def test_a_backup_of_a_live_fleet_restores_here_and_in_an_empty_home(world, any_database):
    archive = str(world.root / "fleet.tar.gz")
    world.script({"steps": [{"say": "hello"}, *edit()["steps"]]})
    world.cli("do", "--wait", "Keep me")
    world.cli("backup", archive)
    call("gates.reject", gate="g1", reason="By mistake")
    world.cli("restore", archive)
    assert [gate["id"] for gate in call("gates.list")["gates"]] == ["g1"]
    world.kill_daemon()

    with tarfile.open(archive) as tar:
        content = b"".join(tar.extractfile(entry).read() for entry in tar if entry.isfile())
    assert world.home.operator_token.read_bytes() not in content

    os.environ["SHIFTBOSS_HOME"] = str(world.root / "new machine")
    world.home = Home.locate()
    assert (
        "not a whole Shiftboss backup" in world.cli("restore", str(world.repo / "README.md"), expect=2).stderr
    )
    world.cli("restore", archive)
    assert "hello" in [event["text"] for event in world.call("runs.logs", run="r1")["events"]]
    assert git(world.repo, "show", f"{world.call('gates.approve', gate='g1')['branch']}:notes.txt") == "done"
