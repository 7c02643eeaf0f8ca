"""GitHub is slow, down, large or locked, and the daemon dies at the worst moments."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from shiftboss.model.errors import Refusal
from tests.github.fake import TOKEN, Dropped, Refused, job
from tests.github.fixtures import deliver, gate_for, kinds, log_in_with_gh, poll
from tests.support.repos import git
from tests.support.world import edit, eventually


def test_among_300_open_pull_requests_an_idle_poll_is_three_requests_that_cost_nothing(world, hub, site):
    site.jobs = lambda commit: [job()]
    deliver(world)
    site.commit({"a.txt": "a"}, "topic")
    for number in range(298):
        site.open_pull(f"Someone's {number}", "topic")
    world.project(import_label="agent")
    poll(world, 2)

    spent, before = hub.spent, len(hub.requests)
    poll(world)
    paths = sorted(request.path.rpartition("/")[2] for request in hub.requests[before:])
    assert paths == ["issues", "pulls", "pulls", "pulls"]
    # The close look that comes now and then is free too.
    world.advance(3600)
    assert any("check-runs" in request.path for request in hub.requests[before:]) and hub.spent == spent

    site.merge(1)
    poll(world)
    assert world.call("pulls.list")["pulls"] == []
    before = len(hub.requests)
    world.project(import_label=None)
    world.advance(3600)
    assert len(hub.requests) == before


def test_an_expired_token_is_one_signal_and_work_goes_on_after_a_new_login(world, hub, site):
    site.jobs = lambda commit: [job()]
    gate = gate_for(world)
    hub.tokens = {"renewed"}
    with pytest.raises(Refusal, match=r"approved but not yet delivered.*gh auth login"):
        world.call("gates.approve", gate=gate, merge=True)
    poll(world, 5)
    (signal,) = world.signals()
    assert signal["headline"].startswith("Run `gh auth login") and len(hub.requests) < 8

    log_in_with_gh(world, "renewed")
    world.advance(600)
    poll(world, 2)
    assert site.pulls[0]["merged"] and kinds(world) == []
    stored = [file for file in world.home.root.rglob("*") if file.is_file()]
    assert not [
        file
        for file in stored
        if TOKEN.encode() in file.read_bytes() or b"Bearer renewed" in file.read_bytes()
    ]


def test_without_a_token_the_default_is_to_push_and_the_gate_says_why(world, site):
    del os.environ["GH_TOKEN"]
    world.script({"steps": [{"shell": "echo done > notes.txt"}]})
    shown = world.call("gates.show", gate=gate_for(world))
    assert "pull request" not in shown["effect"] and "gh auth login" in shown["notes"][0]

    log_in_with_gh(world, TOKEN)
    world.advance(300)
    assert "open a pull request" in world.call("gates.show", gate="g1")["effect"]


def test_a_502_after_the_write_took_effect_doubles_nothing_and_a_403_is_sat_out(world, hub, site):
    def lose_the_answer(method, path):
        if method != "GET":
            raise Refused(502, "Bad Gateway")

    site.jobs, hub.after = lambda commit: [job()], lose_the_answer
    world.project(delivery="merge", auto_approve=["implement", "merge"])
    world.do()
    world.settle()
    assert (len(site.pulls), kinds(world), kinds(world, "watching")) == (1, [], ["github_outage"])

    hub.interrupt(403, {"Retry-After": 200})
    poll(world)
    before = len(hub.requests)
    poll(world, 3)
    assert len(hub.requests) == before
    poll(world, 4)
    assert len(site.pulls) == 1 and world.call("threads.show", thread="t1")["reason"] == "merged"
    assert [request.method for request in hub.requests if request.method != "GET"] == ["POST", "PUT"]


@pytest.mark.timeout(500)
def test_a_daemon_killed_before_and_after_each_outside_write_does_each_once(world, hub, site):
    kills, daemons = [], []

    def kill_once(when):
        def hook(method, path):
            # The two issues of the batch share a path.
            filed = sum(item["title"] in ("One", "Two") for item in site.items.values()) * path.endswith(
                "/issues"
            )
            if method != "GET" and (moment := (when, path, filed)) not in kills:
                kills.append(moment)
                daemons[-1].kill()
                raise Dropped

        return hook

    # Git's own hooks do it for the push. The first refuses it, as if it had never arrived.
    (site.bare / "hooks").mkdir()
    git(site.bare, "config", "core.hooksPath", "hooks")
    for name in ("pre-receive", "post-receive"):
        hook = site.bare / "hooks" / name
        hook.write_text(
            f'#!/bin/sh\ngrep -q refs/heads/shiftboss/ || exit 0\necho >> {name}.ran\n[ "$(wc -l < {name}.ran)" -gt 1 ] '
            '&& exit 0\nkill -9 "$(cat daemon.pid)"; exit 1\n'
        )
        hook.chmod(0o755)
    site.commit({"a.txt": "a"}, "topic")
    theirs = site.open_pull("Topic", "topic", draft=True)
    writes = [
        {"write": "comment", "target": theirs, "text": "Hello"},
        {"write": "review", "target": theirs, "text": "Fine"},
        {"write": "ready", "target": theirs},
        {"write": "issues", "issues": [{"title": "One"}, {"title": "Two"}]},
    ]
    world.script({"steps": [{"tool": "github_propose", "input": each} for each in writes] + edit()["steps"]})
    site.jobs = lambda commit: [job()]
    world.do()
    world.settle()
    world.restart()
    hub.before, hub.after = kill_once("before"), kill_once("after")

    def sql(statement):
        with closing(sqlite3.connect(world.home.database, timeout=30)) as database, database:
            return database.execute(statement).fetchall()

    def keep_running(until):
        def step():
            if not daemons or daemons[-1].poll() is not None:
                command = [sys.executable, "-P", "-m", "shiftboss", "up", "--foreground", "--port=0"]
                daemons.append(
                    subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
                )
                (site.bare / "daemon.pid").write_text(str(daemons[-1].pid))
            return until()

        eventually(step, timeout=220)

    sql(
        "UPDATE proposals SET state = 'approved', decided_by = 'operator', "
        "payload = json_set(payload, '$.merge', json('true'))"
    )
    keep_running(lambda: sql("UPDATE pulls SET pushed_at = 0 RETURNING id"))
    world.configure(github={"poll_every": "1s"})
    keep_running(lambda: sql("SELECT 1 FROM pulls WHERE state = 'merged'"))

    assert [len(site.comments[theirs]), len(site.reviews[theirs]), site.items[theirs]["draft"]] == [
        1,
        1,
        False,
    ]
    assert sorted(item["title"] for item in site.items.values()) == ["Add a note", "One", "Topic", "Two"]
    assert git(site.bare, "log", "--format=%s", "main").count("Add a note") == 1
    assert len(kills) == 2 * 7 and (site.bare / "post-receive.ran").read_text() == "\n"


def test_what_github_always_fails_on_holds_up_nothing_else(world, hub, site):
    site.jobs, attempts = lambda commit: [job()], []
    world.script(edit("one.txt"), edit("two.txt"), edit("three.txt"))
    deliver(world, "One", merge=True)
    deliver(world, "Two", merge=True)
    gate = gate_for(world, "Three")

    def fail(method, path):
        if method == "POST" or path.endswith("/pulls/1"):
            attempts.append(method)
            raise Refused(500, "Server Error")

    hub.before = fail
    with pytest.raises(Refusal, match="not yet delivered"):
        world.call("gates.approve", gate=gate)
    for _ in range(40):
        world.advance(15)
    assert site.pulls[1]["merged"] and attempts.count("POST") < 8
    assert any("Three. GitHub answered 500" in signal["headline"] for signal in world.signals("watching"))
