"""An account whose login is on a worker."""

import os
import time

from shiftboss.cli.client import call, ensure_daemon
from tests.accounts.helpers import keep_on_loopback, set_usage, usage_event
from tests.support.real_clis import RealCodex
from tests.support.world import eventually


def test_its_usage_is_read_and_its_window_opened_there(world, hire):
    (far,) = hire("far")
    now = int(time.time())
    set_usage(far.account, five_hour=(0, None), weekly=(12, now + 86_400))
    far.script({"steps": [usage_event(five_hour=(1, now + 5 * 3600))]})

    (account,) = call("usage.refresh", force=True)["accounts"]
    assert {w["kind"]: w["usedPercent"] for w in account["windows"]}["weekly"] == 12
    assert world.json("ping", "far")["state"] == "anchored"
    assert len(far.calls()) == 1
    eventually(lambda: not [*far.home.glob("checkouts/*"), *far.home.glob("assignments/*")])

    world.kill_daemon()
    assert "shiftboss up" in world.cli("account", "verify", "far", expect=4).stderr


def test_only_the_workers_own_cli_is_asked_and_a_login_there_releases_the_work(world, hire):
    codex = RealCodex(world)
    keep_on_loopback(world, codex)
    # The coordinator has no CLI, so every answer is the worker's.
    binary = {"SHIFTBOSS_CODEX_BIN": os.environ["SHIFTBOSS_CODEX_BIN"]}
    os.environ["SHIFTBOSS_CODEX_BIN"] = str(world.root / "no-codex")
    world.configure(accounts={"codex": {"machine": "far"}})
    hire("far", env=binary)
    world.configure(accounts={"far": None})
    with codex.server:
        (account,) = call("usage.refresh", account="codex", force=True)["accounts"]
        assert [w["usedPercent"] for w in account["windows"]] == [42, 7]

        codex.log_out()
        assert call("accounts.verify", account="codex")["loggedIn"] is False
        (signal,) = (s for s in call("fleet.status")["signals"] if s["kind"] == "logged_out")
        assert signal["headline"].startswith("Log in on far with: CODEX_HOME=")
        assert "account codex on far: logged out" in world.cli("doctor", expect=None).stdout
        thread = call("work.do", text="Add a file", cwd=str(world.repo), now=True)["thread"]
        # The daemon's own probe has seen it, so no run will try.
        eventually(lambda: call("threads.show", thread=thread)["hold"]["until"] is None)

        codex.log_in()
        codex.script(codex.shell("echo x > a"), codex.result())
        # A new daemon probes at once, where this one would within a minute.
        world.kill_daemon()
        ensure_daemon()
        assert eventually(lambda: call("gates.list")["gates"])
