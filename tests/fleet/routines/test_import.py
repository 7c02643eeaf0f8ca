import tomllib

import pytest

from shiftboss.model.errors import InvalidInput

ROSTER = """
[[profiles]]
name = "watcher"
role = "quake_watch"
cron = "@hourly"
model = "haiku"
max_turns = 5
approved_args = { permission_mode = "bypass" }

[[profiles]]
name = "spare"

[[routines]]
id = "site"
profile = "backlog_worker"
repo = "me/site"
working_dir = "códe/site"
cron = "*/30 9-18 * * *"
tags = ["rust"]
daily_budget_usd = 10.0
timeout_ms = 900000

[[routines]]
id = "Quakes 2"
profile = "watcher"
max_turns = 7
prompt = "Report quakes."
system_prompt_file = "orders.md"
colour = "red"

[[routines]]
id = "second"
profile = "steward"
provider = "codex"
repo = "me/site"
max_budget_usd = 3
daily_budget_tokens = 50000

[[routines]]
id = "boot"
cron = "@reboot"
working_dir = "/no/such/place"
max_turns = -1

[[sensors]]
id = "ci"
module = "CiStatus"
cron = "*/15 * * * *"
notify = "second"
args = { repo = "me/site" }

[[sensors]]
id = "watch"
module = "Custode.Sensors.Deadman"
cron = "0 9-17 * * *"
notify = "boot"

[[sensors]]
id = "usgs"
module = "UsgsQuakes"
cron = "@hourly"
"""


@pytest.fixture
def bring(world):
    assert world.repo
    (world.user / "orders.md").write_text("Only above magnitude 5.\n")
    world.configure(accounts=None)
    return lambda text=ROSTER, **params: world.call(
        "roster.import", text=text, folder=str(world.user), **params
    )


def test_a_roster_becomes_agents_projects_and_sensors(world, bring):
    bring()

    written = tomllib.loads(world.home.config.read_text())
    assert written["projects"] == {"site": {"path": str(world.repo)}}
    claude = {"accounts": ["claude"]}
    assert written["agents"] == {
        "site": {"role": "worker", "project": "site", **claude, "daily_dollars": 10, "timeout": "15m"},
        "quakes-2": {
            "role": "assistant",
            **claude,
            "cron": "0 * * * *",
            "model": "haiku",
            "max_turns": 7,
            "prompt": "Report quakes.",
            "orders": "Only above magnitude 5.",
        },
        "second": {
            "role": "steward",
            "project": "site",
            "accounts": ["codex"],
            "cron": "0 0 * * *",
            "daily_tokens": 50_000,
        },
        "boot": {"role": "assistant", **claude},
    }
    assert written["sensors"]["watch"] == {"kind": "deadman", "notify": ["boot"], "every": "1h"}
    assert (written["sensors"]["ci"]["project"], written["sensors"]["ci"]["every"]) == ("site", "15m")
    assert "Only above magnitude 5." in world.fleet.config.agents["quakes-2"].instructions
    assert [signal for signal in world.signals() if signal["kind"] == "broken_config"] == []


def test_the_preview_writes_nothing_and_names_all_that_stays_behind(world, bring):
    before = world.home.config.read_text()
    preview = bring(preview=True)

    assert world.home.config.read_text() == before
    assert "+[agents.site]" in preview["diff"]
    assert {item["where"] for item in preview["leftBehind"]} == {
        *(f"routines.site.{key}" for key in ("cron", "tags", "profile")),
        *(f"routines.Quakes 2.{key}" for key in ("id", "role", "approved_args", "colour")),
        "routines.second.max_budget_usd",
        *(f"routines.boot.{key}" for key in ("cron", "working_dir", "max_turns")),
        "sensors.watch.cron",
        "sensors.usgs",
        "profiles.spare",
    }


def test_importing_again_changes_nothing(world, bring):
    bring()
    world.call("agents.save", agent="site", settings={"daily_dollars": 99})
    before = world.home.config.read_text()

    assert not bring()["written"]
    assert world.home.config.read_text() == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[routines]\n", "line 1"),
        ("[routines]\nid = 'a'", "double brackets"),
        ("[agents.a]", "nothing to import"),
    ],
)
def test_what_is_not_a_roster_is_refused_with_the_cause(bring, text, message):
    with pytest.raises(InvalidInput, match=message):
        bring(text)


def test_import_from_the_command_line_reads_a_file_saved_on_windows(world):
    (world.user / "routines.toml").write_bytes(b'\xef\xbb\xbf[[routines]]\r\nid = "a"\r\nmcp = true\r\n')

    shown = world.cli("import", str(world.user / "routines.toml")).stdout
    assert "routines.a.mcp: every run has its role's tools" in shown
    assert tomllib.loads(world.home.config.read_text())["accounts"]["claude"] == {"provider": "claude"}


def test_a_reserved_id_is_renamed_and_stops_nothing(world, bring):
    done = bring('[[routines]]\nid = "daemon"')

    assert [agent["name"] for agent in done["agents"]] == ["daemon-agent"]
    assert [item["where"] for item in done["leftBehind"]] == ["routines.daemon.id"]


def test_values_may_be_quoted_or_in_capitals(world, bring):
    bring('[[routines]]\nid = "a"\nrole = "Steward"\ntimeout_ms = "120000"')
    agent = world.fleet.config.agents["a"]
    assert (agent.role, agent.timeout) == ("steward", 120)
