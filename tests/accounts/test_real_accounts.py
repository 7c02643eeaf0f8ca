"""Accounts on the real `claude` and `codex`, with made-up logins and a scripted model."""

import json
import os
import threading
import time

import pytest

from shiftboss.model.clock import DAY, HOUR
from tests.accounts.helpers import feed, keep_on_loopback, waits
from tests.support.openai_server import made_up_chatgpt_auth

MARK = "planted-credential"


@pytest.fixture
def paced(world, real):
    world.clock.now = time.time()
    world.configure(accounts={real.account: {"pacing": None}}, schedule={"hours": "none"})
    keep_on_loopback(world, real)
    return real


def log_in_as(cli, home, token):
    if cli.name == "claude":
        login = {"accessToken": token, "expiresAt": int(time.time() + DAY) * 1000, "subscriptionType": "max"}
        stored = {"claudeAiOauth": login | {"scopes": ["user:inference", "user:profile"]}}
    else:
        stored = made_up_chatgpt_auth()
        stored["tokens"] |= {
            "access_token": f"{stored['tokens']['access_token']}{token}",
            "refresh_token": token,
        }
    (home / cli.credential_file).write_text(json.dumps(stored))


def usage_headers(used, reset):
    values = {"status": "allowed", "5h-utilization": used / 100, "5h-reset": int(reset)}
    return {"headers": {f"anthropic-ratelimit-unified-{key}": value for key, value in values.items()}}


def test_two_accounts_work_side_by_side_each_with_its_own_credential_which_we_never_keep(world, real, caplog):
    caplog.set_level("DEBUG", "shiftboss")
    keep_on_loopback(world, real)
    world.project(concurrency=2)
    env = world.fleet.config.accounts[real.account].env
    world.configure(accounts={real.account: None})
    for name in ("one", "two"):
        world.configure(
            accounts={name: {"provider": real.name, "home": str(world.home.root / "accounts" / name)}}
        )
        world.configure(accounts={name: {"env": env, "max_runs": 1}})
        world.settle()
        log_in_as(real, world.home.root / "accounts" / name, f"{MARK}-{name}")
        assert world.call("accounts.verify", account=name)["loggedIn"]
    both_live = threading.Barrier(2, timeout=90)
    real.script(*[lambda body: (both_live.wait(), real.result())[1]] * 2)
    world.do("First", now=True)
    world.do("Second", now=True)
    world.settle()
    world.call("usage.refresh", force=True)

    assert {(run["account"], run["status"]) for run in world.runs()} == {
        ("one", "succeeded"),
        ("two", "succeeded"),
    }
    turns = [r for r in real.server.requests if r["method"] == "POST" and real.model_path in r["path"]]
    seen = {("First" in json.dumps(turn["body"]), turn["headers"]["authorization"][-3:]) for turn in turns}
    assert seen == {(True, world.runs()[0]["account"]), (False, world.runs()[1]["account"])}
    logins = {world.home.root / "accounts" / name / real.credential_file for name in ("one", "two")}
    files = [path for path in world.home.root.rglob("*") if path.is_file() and path.resolve() not in logins]
    assert world.home.database in files
    assert MARK not in caplog.text
    assert [path for path in files if MARK.encode() in path.read_bytes()] == []


def test_a_probe_starts_no_turn(world, paced):
    (account,) = world.call("usage.refresh")["accounts"]

    assert paced.model_requests() == []
    # Claude Code asks its provider directly, so only the plan's name comes back.
    expected = {"claude": ("max", []), "codex": ("pro", [("five_hour", 42), ("weekly", 7)])}[paced.name]
    assert (account["plan"], [(w["kind"], w["usedPercent"]) for w in account["windows"]]) == expected


def test_without_a_reading_one_run_starts_and_then_a_signal_says_how_to_go_on(world, paced):
    paced.server.usage = {}
    world.project(concurrency=2)
    paced.script(paced.shell("echo x > a"), paced.result(), paced.shell("echo x > a"), paced.result())
    world.do("First")
    world.do("Second")
    world.settle()

    assert len(world.runs()) == 1
    assert [hold["kind"] for hold in waits(world)] == ["no_reading"]
    (signal,) = (signal for signal in world.signals() if signal["kind"] == "no_reading")
    assert signal["remedies"][0]["command"] in signal["headline"]
    assert world.call("quota.forecast")["lines"][0] == f"It waits: {signal['headline']}"
    world.call(signal["remedies"][0]["action"], **signal["remedies"][0]["params"])
    world.settle()
    assert [run["status"] for run in world.runs()] == ["succeeded"] * 2


def test_claudes_runs_bring_readings_and_its_starts_are_spaced(world, claude):
    # Claude Code drops a reading whose reset is past, or years away.
    world.clock.now = time.time()
    world.configure(accounts={"claude": {"start_spacing": None}})
    world.project(concurrency=2)
    may_answer = threading.Event()
    step = claude.result() | usage_headers(42, world.clock.now + HOUR)
    claude.script(*[lambda body: may_answer.wait(90) and step] * 2)
    world.do("First")
    world.do("Second")
    world.settle(until=claude.model_requests)
    assert [hold["kind"] for hold in waits(world)] == ["spacing"]

    world.advance(20, until=lambda: len(claude.model_requests()) == 2)
    may_answer.set()
    world.settle()
    assert feed(world, "usage.read")[0].endswith(": 5 hours 42%")


def test_a_codex_that_is_logged_in_with_a_key_never_runs_as_a_subscription(world, codex):
    (codex.home / "auth.json").write_text(
        json.dumps({"auth_mode": "apikey", "OPENAI_API_KEY": f"sk-{MARK}-000000"})
    )
    world.do(now=True)
    world.settle()
    assert ([signal["kind"] for signal in world.signals()], codex.model_requests()) == (["wrong_billing"], [])

    codex.log_in()
    world.advance(61)
    assert len(world.runs()) == 1


def test_a_claude_whose_key_is_missing_does_not_drain_the_subscription_instead(world, claude):
    world.configure(accounts={"claude": {"pass_env": ["ANTHROPIC_API_KEY"]}})
    claude.script(claude.shell("sleep 60"))
    world.do()
    world.settle()
    assert [run["failure"] for run in world.runs()] == ["halted"]
    assert world.signals()[0]["headline"].startswith("Export a valid ANTHROPIC_API_KEY")

    os.environ["ANTHROPIC_API_KEY"] = f"sk-ant-{MARK}"
    claude.script(claude.result())
    world.restart()
    world.settle()
    assert world.runs()[-1]["status"] == "succeeded"
    assert claude.server.requests[-1]["headers"]["x-api-key"] == f"sk-ant-{MARK}"
    assert [p for p in world.home.root.rglob("*") if p.is_file() and MARK.encode() in p.read_bytes()] == []


@pytest.mark.parametrize("method", ["headless", "terminal", "sdk"])
def test_a_ping_is_one_small_turn(world, paced, method):
    start = world.clock.now
    if paced.name == "claude":
        (paced.home / ".claude.json").write_text(json.dumps({"hasCompletedOnboarding": True}))
        step = paced.say("anchored") | usage_headers(1, start + 5 * HOUR) | {"repeat": True}
    else:
        window = paced.server.usage["rate_limit"]["primary_window"]
        window |= {"used_percent": 0, "reset_at": int(start + 5 * HOUR)}
        step = paced.say("anchored") | {"repeat": True}
    paced.script(step)
    ping = world.call("pings.send", account=paced.account, method=method)
    world.settle()
    world.advance(91)

    (run,) = world.runs()
    assert run["status"] == "succeeded", run
    # Only a headless Claude tells us its usage, when a probe cannot reach the provider.
    unseen = paced.name == "claude" and method != "headless"
    assert world.call("pings.show", ping=ping["id"])["state"] == ("unverified" if unseen else "anchored")
    assert "scheduled ping" in paced.sent()
    if paced.name == "claude":
        assert all(
            "haiku" in request["model"] and not request.get("tools") for request in paced.model_requests()
        )


def test_the_real_claude_finds_the_operators_mcp_servers_in_another_account(world, claude):
    keep_on_loopback(world, claude)
    home = world.user / ".claude-work"
    home.mkdir()
    world.configure(accounts={"claude": {"home": str(home)}})
    (world.user / ".claude.json").write_text(json.dumps({"mcpServers": {"db": {"command": "no-such-db"}}}))
    assert "no-such-db" in world.cli("run", "claude", "--", "mcp", "get", "db").stdout


def test_a_spent_codex_is_not_run_on_its_paid_credit_even_unpaced_and_never_read(world, codex):
    world.clock.now = time.time()
    world.configure(accounts={"codex": {"overage": None}})
    keep_on_loopback(world, codex)
    codex.server.usage["rate_limit"]["primary_window"]["used_percent"] = 100
    codex.server.usage["credits"] |= {"has_credits": True, "balance": "25"}
    codex.script(codex.result())
    world.do(now=True)
    world.settle()
    assert ([hold["kind"] for hold in waits(world)], codex.model_requests()) == (["plan_limit"], [])
