import json
import os
import subprocess
import sys
import threading
import time

import pytest

from shiftboss.accounts.login_advice import login_fix
from shiftboss.cli.account_shell import environment_as
from shiftboss.config.account import Account
from shiftboss.fleet.admission import start_due_wakes
from shiftboss.model.clock import DAY, HOUR, iso
from shiftboss.model.errors import InvalidInput, Unavailable
from shiftboss.model.specs import Login
from shiftboss.providers.claude_servers import bring_servers
from tests.accounts.helpers import feed, waits
from tests.support.world import edit


@pytest.fixture
def usual(world):
    home = world.user / ".claude"
    for folder in ("skills", "backups", "projects"):
        (home / folder).mkdir(parents=True)
    for file in ("settings.json", ".credentials.json", ".claude.json", "a-new-secret", "backups/identity"):
        (home / file).write_text("{}")
    return home


def add(world, name="work", **params):
    world.call("accounts.add", account=name, **{"provider": "claude"} | params)
    return world.home.root / "accounts" / name


def snapshot(folder):
    return {
        path: (path.lstat().st_mode, path.is_file() and path.read_bytes())
        for path in (folder, *folder.rglob("*"))
    }


def test_a_new_home_is_private_and_shares_settings_but_no_identity(world, usual):
    before, home = snapshot(usual), add(world)

    assert home.stat().st_mode & 0o777 == 0o700
    assert {entry.name: entry.readlink() for entry in home.iterdir()} == {
        name: usual / name for name in ("settings.json", "skills", "projects")
    }
    world.call("accounts.remove", account="work", purge=True)
    assert (home.exists(), snapshot(usual)) == (False, before)


def test_healing_restores_links_and_loses_nothing(world, usual):
    home = add(world)
    world.settle()
    (usual / "agents").mkdir()
    (usual / "projects").rmdir()
    (home / ".credentials.json").symlink_to(usual / ".credentials.json")
    (home / "skills").unlink()
    (home / "skills").mkdir()
    (home / "settings.json").unlink()
    (home / "settings.json").write_text('{"mine": 1}')
    world.advance(DAY + 1)

    assert {entry.name: entry.is_symlink() for entry in home.iterdir()} == {
        "agents": True,
        "skills": True,
        "settings.json": False,
    }
    (note,) = (f for f in world.call("fleet.doctor")["findings"] if f["name"] == "home of work")
    assert "its own settings.json" in note["detail"]


def test_an_existing_home_is_adopted_in_place_and_never_deleted(world, usual):
    old = world.user / ".claude-old"
    old.mkdir()
    add(world, home=str(old))
    world.settle()

    assert list(old.iterdir()) == []
    with pytest.raises(InvalidInput, match="did not make the home"):
        world.call("accounts.remove", account="work", purge=True)


def test_the_default_home_is_never_named_to_the_cli_or_logged_in_to(world, usual):
    add(world, home=str(usual))
    assert world.fleet.config.accounts["work"].home is None
    with pytest.raises(InvalidInput, match="no login of its own"):
        world.call("accounts.hand_over", account="work", purpose="login")


@pytest.mark.parametrize(
    ("params", "cause"),
    [
        ({"name": "../escape"}, "not a usable name"),
        ({"name": "SCRIPTED"}, "already an account scripted"),
        ({"home": "~"}, "not a CLI's home"),
        ({"home": "~/nowhere"}, "not a folder"),
        ({"home": "~/../scripted"}, "already the home of scripted"),
    ],
)
def test_a_bad_account_is_refused_and_changes_nothing(world, params, cause):
    before = world.home.config.read_text()
    with pytest.raises(InvalidInput, match=cause):
        add(world, **params)
    assert world.home.config.read_text() == before


def test_the_first_account_says_that_it_replaces_the_default_login_and_keeps_one_that_an_agent_lists(
    world, fake_claude
):
    world.configure(accounts=None, agents={"a": {"accounts": ["codex"]}})
    added = world.call("accounts.add", account="work", provider="claude")
    assert list(world.fleet.config.accounts) == ["codex", "work"]
    assert "no longer uses your default claude login" in added["warnings"][0]


def test_login_is_the_clis_own_and_two_accounts_of_one_person_are_pointed_out(world, usual, fake_claude):
    (add(world, "first") / ".credentials.json").write_text("me@example.invalid")
    world.call("accounts.verify", account="first")
    add(world, "second")
    assert [s["headline"] for s in world.signals()] == [
        "Log in with: shiftboss account login second (second is logged out)"
    ]

    assert "still logged out" in world.cli("account", "login", "second", expect=4).stderr
    said = world.cli("account", "login", "second", "--email", "ME@example.invalid").stdout
    assert "logged in as ME@example.invalid" in said
    assert "second is the same login as first" in said
    assert (world.signals(), (usual / ".credentials.json").read_text()) == ([], "{}")


def test_run_becomes_the_cli_with_its_arguments_and_without_a_stray_key(world, fake_claude):
    home, arguments = add(world), ["-p", "a b", "--", "--json", "--help", "", "$HOME", "secret words"]
    env = os.environ | {"ANTHROPIC_API_KEY": "stray", "EDITOR": "vi"}
    process = subprocess.Popen([sys.executable, "-m", "shiftboss", "run", "work", "--", *arguments], env=env)

    assert process.wait() == 17
    call = fake_claude()[-1]
    assert (call["argv"], call["pid"]) == (arguments, process.pid)
    assert [call["env"].get(name) for name in ("CLAUDE_CONFIG_DIR", "EDITOR", "ANTHROPIC_API_KEY")] == [
        str(home),
        "vi",
        None,
    ]
    assert feed(world, "account.used") == ["You started claude as work with 8 arguments"]


def test_run_best_skips_a_spent_week_and_brings_the_operators_mcp_servers(world, fake_claude):
    (world.user / ".claude.json").write_text(
        json.dumps({"oauthAccount": "me", "mcpServers": {"db": {"command": "db"}}})
    )
    world.configure(accounts={"scripted": None})
    for name, week, hours in (("spent", 100, 1), ("later", 10, 4), ("sooner", 10, 2)):
        home = add(world, name)
        (home / ".credentials.json").write_text(name)
        windows = {"five_hour": (20, hours * HOUR), "seven_day": (week, 3 * DAY)}
        limits = {
            k: {"utilization": used, "resets_at": iso(time.time() + left)}
            for k, (used, left) in windows.items()
        }
        (home / "limits.json").write_text(json.dumps(limits))
        world.call("accounts.verify", account=name)

    assert "Using sooner" in world.cli("run", "--best", "--", "-c", expect=17).stderr
    assert fake_claude()[-1]["argv"] == ["-c"]
    assert json.loads((home / ".claude.json").read_text()) == {"mcpServers": {"db": {"command": "db"}}}
    with pytest.raises(Unavailable, match="No such account"):
        world.call("accounts.hand_over", provider="codex")


def test_an_account_that_pays_per_token_stops_at_its_rail_until_it_is_overridden_or_lifted(world):
    world.configure(accounts={"scripted": {"billing": "api", "max_runs": 1}})
    world.script(edit(cost=21, repeat=True))
    for task in ("First", "Second", "Third"):
        world.do(task)
        world.settle()

    assert {hold["reason"] for hold in waits(world)} == {
        "The account scripted has used $21.00 of its $20.00 today. For more: shiftboss override --account scripted"
    }
    ((remedy,),) = (signal["remedies"] for signal in world.signals() if signal["kind"] == "rail_hit")
    world.call(remedy["action"], **remedy["params"])
    world.settle()
    assert [hold["kind"] for hold in waits(world)] == ["rail"]
    assert world.call("accounts.set", account="scripted", daily_dollars="off")["rails"] == {}
    world.settle()
    assert len(world.runs()) == 3


def test_the_default_login_is_the_operators_usual_one_even_inside_another_accounts_session(world):
    for home, expected in ((world.user / "usual", str(world.user / "usual")), (add(world), None)):
        os.environ["CLAUDE_CONFIG_DIR"] = str(home)
        assert environment_as(Login(provider="claude")).get("CLAUDE_CONFIG_DIR") == expected


def test_brought_mcp_servers_follow_the_usual_home_and_leave_the_accounts_own(root):
    def servers_after(**usual):
        bring_servers(usual, root)
        return json.loads(file.read_text())["mcpServers"]

    file = root / ".claude.json"
    file.write_text(json.dumps({"oauthAccount": "work", "mcpServers": {"own": 1}}))
    assert servers_after(own=2, db=1, web=1) == {"own": 1, "db": 1, "web": 1}
    file.write_text(json.dumps({"oauthAccount": "work", "mcpServers": {"own": 1, "db": 1, "web": 9}}))
    assert servers_after(own=2, db=2, web=2) == {"own": 1, "db": 2, "web": 9}
    assert servers_after() == {"own": 1, "web": 9}
    assert json.loads(file.read_text())["oauthAccount"] == "work"

    file.write_text("{broken")
    with pytest.raises(Unavailable, match="not valid JSON"):
        bring_servers({"db": 1}, root)
    assert (file.read_text(), list(root.glob("*.lock"))) == ("{broken", [])


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"provider": "claude", "home": "/h", "pass_env": ["NODE_OPTIONS"]}, "shiftboss account login a"),
        (
            {"provider": "claude", "pass_env": ["TZ", "CLAUDE_CODE_OAUTH_TOKEN"]},
            "valid CLAUDE_CODE_OAUTH_TOKEN, ",
        ),
        ({"provider": "codex", "pass_env": ["OPENAI_API_KEY"]}, "Export CODEX_API_KEY, name it in pass_env"),
        ({"provider": "codex", "pass_env": ["OTHER_KEY"], "billing": "api"}, "Export a valid OTHER_KEY"),
        ({"provider": "claude", "implied": True}, "--default --pass-env ANTHROPIC_API_KEY"),
    ],
)
def test_the_fix_for_a_logged_out_account_is_one_that_works(settings, fix):
    os.environ["ANTHROPIC_API_KEY"] = "made-up"
    assert fix in login_fix(Account(name="a", **settings))


def test_no_run_is_admitted_on_an_account_while_it_is_being_removed(world, monkeypatch):
    world.configure(accounts={"spare": {"provider": "claude"}})
    world.do(now=True)
    fleet = world.fleet
    edit, admitting = fleet.config_file.edit, threading.Thread(target=start_due_wakes, args=(fleet,))
    world.call("fleet.pause")
    world.settle()
    world.call("fleet.resume")

    def edit_after_an_admission():
        admitting.start()
        admitting.join(0.5)
        return edit()

    monkeypatch.setattr(fleet.config_file, "edit", edit_after_an_admission)
    world.call("accounts.remove", account="scripted")
    admitting.join()
    assert world.runs() == []


def test_the_fix_for_a_workers_login_does_not_name_the_coordinators_home():
    os.environ["CLAUDE_CONFIG_DIR"] = "/somewhere/here"
    assert login_fix(Account(name="a", provider="claude", machine="far")).startswith(
        "Log in on far with: claude "
    )
