import os
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import suppress

import psycopg
import pytest

from shiftboss.cli.client import call
from shiftboss.cli.offline import connecting_as_the_daemon, daemon_away
from shiftboss.cluster.relocation import empty_database
from shiftboss.daemon.address import running_daemon
from shiftboss.host.service import service_for
from shiftboss.model.errors import Refusal, Unavailable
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


def test_a_database_that_will_not_do_is_refused_with_the_cause(world, postgres):
    url = postgres.new_database()
    with psycopg.connect(url, autocommit=True) as database:
        database.execute("CREATE ROLE guest LOGIN; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    causes = {url.replace("postgres@", "guest@"): "that this role owns", "postgresql://[x": "cannot be read"}
    for bad, cause in causes.items():
        with pytest.raises(Refusal, match=cause), empty_database(world.home, bad):
            pass


def test_a_move_that_only_this_shell_could_connect_for_is_refused_under_a_service(world, postgres):
    url = postgres.new_database().replace("postgres@", "")
    os.environ["PGUSER"] = "postgres"
    with connecting_as_the_daemon(world.home), empty_database(world.home, url):
        pass
    service_for(world.home).write("")
    with (
        pytest.raises(Unavailable, match="The service does not get PGUSER"),
        connecting_as_the_daemon(world.home),
        empty_database(world.home, url),
    ):
        pass


def test_a_supervisor_that_always_restarts_the_daemon_is_kept_waiting(world):
    exits, done = [], threading.Event()

    def supervise():
        while not done.is_set():
            command = [sys.executable, "-P", "-m", "shiftboss", "up", "--foreground", "--port=0"]
            exits.append(subprocess.run(command, capture_output=True, text=True))

    supervisor = threading.Thread(target=supervise)
    supervisor.start()
    try:
        eventually(lambda: running_daemon(world.home))
        with daemon_away(world.home, "daemon.stop"):
            eventually(lambda: len(exits) > 1)
            with pytest.raises(Unavailable, match="no daemon has said where it listens"):
                running_daemon(world.home)
        assert call("fleet.status")["daemon"]["running"]
    finally:
        done.set()
        while supervisor.is_alive():
            if daemon := running_daemon(world.home):
                with suppress(ProcessLookupError):
                    os.kill(daemon.pid, signal.SIGKILL)
            supervisor.join(0.1)
    assert [each.returncode for each in exits[:2]] == [0, 4]
