import json
import os
import subprocess
import sys

import httpx2
import psycopg
import pytest

from shiftboss import __version__
from shiftboss.cli.client import call, ensure_daemon
from shiftboss.config.file import parse
from shiftboss.model.errors import InvalidInput
from tests.support.real_clis import RealClaude, RealCodex
from tests.support.repos import git
from tests.support.world import BLOCK, edit, eventually

TICKETS = int(os.environ.get("SHIFTBOSS_TEST_TICKETS", "20"))


def do(world, text="Add a note"):
    return call("work.do", text=text, cwd=str(world.repo))


def gates():
    return call("gates.list")["gates"]


def runs():
    return call("runs.list", limit=10_000)["runs"][::-1]


def said(run):
    return [event["text"] for event in call("runs.logs", run=run)["events"] if event["kind"] == "text"]


def test_a_worker_runs_streams_checks_and_stops(world, hire):
    world.project(labels=["big"], check='test "${HOME##*/}" = far && ! grep -qs BUG notes.txt')
    (far,) = hire("far", labels=["big"])
    far.script({"steps": [{"say": "live"}, BLOCK, *edit()["steps"]], "cost": 0.1}, {"steps": [BLOCK]})
    do(world)
    eventually(lambda: runs() and said("r1") == ["live"])
    far.release()
    (gate,) = eventually(gates)
    assert (gate["check"]["status"], gate["costUsd"]) == ("passed", 0.1)
    assert git(world.repo, "show", f"{call('gates.approve', gate=gate['id'])['branch']}:notes.txt") == "done"
    assert not list(world.home.root.glob("checkouts/*"))

    do(world, "Another")
    eventually(far.blocked)
    call("runs.stop", run="r2")
    eventually(lambda: runs()[1]["status"] == "stopped")
    assert "machine far: connected" in world.cli("doctor", expect=None).stdout

    world.project(labels=["gpu"])
    thread = do(world, "Needs more")["thread"]
    assert [hold["kind"] for hold in call("fleet.why", name=thread)["holds"]] == ["labels"]


@pytest.mark.parametrize("provider", [RealClaude, RealCodex])
def test_a_real_cli_on_a_worker_calls_our_tools(world, hire, provider):
    cli = provider(world)
    (far,) = hire("far")
    world.configure(accounts={"far": None, cli.account: {"machine": "far"}})
    with cli.server:
        cli.script(cli.mcp("asks_ask", question="From far away?"), cli.shell("pwd > where.txt"), cli.result())
        do(world)
        (gate,) = eventually(gates)
    assert str(far.home) in call("gates.show", gate=gate["id"])["diff"]
    assert [ask["question"] for ask in call("asks.list")["asks"]] == ["From far away?"]


def test_a_worker_can_reach_nothing_but_its_own_work(world, hire):
    near, far = hire("near", "far")
    with psycopg.connect(far.invitation.database, autocommit=True) as database:
        assert database.execute("SELECT count(*) FROM procrastinate_workers").fetchone() == (2,)
        for statement in (
            "UPDATE proposals SET state = 'approved'",
            "SELECT * FROM machines",
            "SELECT * FROM runs",
        ):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                database.execute(statement)
    near.script({"steps": [BLOCK]})
    do(world)
    eventually(near.blocked)
    (uid,) = (folder.name for folder in near.home.glob("runs/*"))

    def post(path, token=far.invitation.token, version=__version__):
        headers = {"Authorization": f"Bearer {token}", "Shiftboss-Version": version}
        return httpx2.post(far.invitation.url + path, headers=headers, content="{}")

    assert post(f"/worker/{uid}/report").json()["outcome"] == "unknownTarget"
    assert post("/worker/hello", token="made-up").status_code == 401
    operator = world.home.operator_token.read_text()
    assert [post(path, operator).status_code for path in ("/api/actions/gates.list", "/mcp")] == [404, 401]
    mismatch = post("/worker/hello", version="0.0.1")
    assert (mismatch.status_code, "0.0.1" in mismatch.text) == (426, True)
    assert any(s["headline"].startswith("Install Shiftboss") for s in call("fleet.status")["signals"])

    astray = near.invitation.model_copy(update={"database": near.invitation.database + "_missing"})
    assert "pg_hba.conf" in world.cli("worker", "--join", input=astray.code(), expect=9).stderr

    call("machines.remove", name="far")
    far.kill()
    far.start()
    assert far.process.wait() == 4


def test_silence_starts_no_second_copy_and_a_moved_threads_old_run_is_kept_but_not_delivered(world, hire):
    lost, spare = hire("lost", "spare")
    lost.script(edit("first.txt"), {"steps": [BLOCK, *edit("late.txt")["steps"]], "cost": 0.3})
    thread = do(world)["thread"]
    call("gates.revise", gate=eventually(gates)[0]["id"], text="Once more")
    eventually(lost.blocked)
    lost.cut_off()
    lost.release()
    (signal,) = eventually(lambda: [s for s in call("fleet.status")["signals"] if s["group"] == "needs_you"])
    assert (signal["kind"], signal["remedies"][0]["command"]) == (
        "machine_silent",
        f"shiftboss move {thread}",
    )
    assert spare.calls() == []

    call("threads.move", thread=thread)
    (gate,) = eventually(gates)
    lost.reconnect()
    (late,) = eventually(lambda: call("fleet.feed", kind="run.late")["events"])

    assert "Once more" in spare.calls()[0]["prompt"]
    assert [file["path"] for file in call("gates.show", gate=gate["id"])["files"]] == [
        "first.txt",
        "notes.txt",
    ]
    assert git(world.home.mirror("site"), "show", f"{late['data']['commit']}:late.txt") == "done"
    assert [(run["status"], run["costUsd"]) for run in runs()][1] == ("interrupted", 0.3)
    assert gates() == [gate]


@pytest.mark.timeout(240 + 5 * TICKETS)
def test_every_ticket_is_done_once_while_everything_fails_in_turn(world, hire, postgres):
    workers = one, two = hire("one", "two")
    world.project(check="test -s README.md")

    def restart_worker():
        one.kill()
        one.start()

    def restart_coordinator():
        world.kill_daemon()
        ensure_daemon()

    def restart_database():
        postgres.stop()
        postgres.start()

    faults = [restart_worker, two.cut_off, restart_coordinator, two.reconnect, restart_database]
    tasks = [f"Task number {number:03}" for number in range(TICKETS)]
    for batch, fault in enumerate(faults):
        started = len(runs())
        for task in tasks[batch :: len(faults)]:
            do(world, task)
        eventually(lambda started=started: len(runs()) > started)
        fault()
    eventually(lambda: len(gates()) == TICKETS, timeout=120 + 3 * TICKETS)

    prompts = [call["prompt"] for worker in workers for call in worker.calls()]
    assert sorted(task for prompt in prompts for task in tasks if task in prompt) == tasks
    assert [run["status"] for run in runs()] == ["succeeded"] * TICKETS
    assert {gate["check"]["status"] for gate in gates()} == {"passed"}
    assert all(worker.calls() for worker in workers)


def test_a_second_coordinator_on_one_database_refuses_to_start(world, postgres):
    world.configure(database=postgres.new_database())
    world.call("fleet.status")
    other = world.root / "other"
    other.mkdir()
    (other / "fleet.toml").write_text(world.home.config.read_text())
    command = [sys.executable, "-m", "shiftboss", "up", "--foreground", "--json"]
    refused = subprocess.run(
        command, env=os.environ | {"SHIFTBOSS_HOME": str(other)}, capture_output=True, timeout=60
    )
    assert "already has a coordinator" in json.loads(refused.stdout)["message"]


@pytest.mark.parametrize(
    ("settings", "refusal"),
    [
        ('url = "http://desk.example.net:4781"', "use an https url"),
        ('url = "http://localhost:4781"\nlisten = "0.0.0.0"', "use an https url"),
        ('url = "https://desk.example.net:4781"', "needs tls_certificate"),
    ],
)
def test_off_loopback_the_door_needs_tls_or_a_declared_tunnel(settings, refusal):
    with pytest.raises(InvalidInput, match=refusal):
        parse(f"[cluster]\n{settings}")
    assert parse('[cluster]\nurl = "http://desk.example.net:4781"\nprivate_tunnel = true').cluster.host


def test_a_worker_trusts_only_a_certificate_that_it_can_verify(world, hire):
    key, certificate = str(world.root / "key.pem"), str(world.root / "certificate.pem")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    subprocess.run(
        [*make.split(), "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    url = world.config["cluster"]["url"].replace("http:", "https:")
    world.configure(cluster={"url": url, "tls_certificate": certificate, "tls_key": key})
    (far,) = hire("far", env={"SSL_CERT_FILE": certificate})
    do(world)
    assert eventually(gates)
    assert (
        "CERTIFICATE_VERIFY_FAILED"
        in world.cli("worker", "--join", input=far.invitation.code(), expect=9).stderr
    )
