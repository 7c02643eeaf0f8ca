import pytest

from shiftboss.config.file import parse
from shiftboss.model.clock import HOUR, MINUTE, from_iso
from shiftboss.model.errors import InvalidInput
from tests.support.scheduling import failed, succeeded
from tests.support.world import START, edit


def beat(world, agent="a", times=1):
    for _ in range(times):
        started = world.call("agents.beat", agent=agent)
        world.settle()
    return started


@pytest.mark.parametrize(
    ("rail", "spend"),
    [
        ({"daily_dollars": 1}, {"cost_usd": 0.5}),
        ({"daily_tokens": "2k"}, {"input_tokens": 900, "output_tokens": 100, "cached_tokens": 10**6}),
        ({"daily_runs": 2}, {}),
    ],
)
def test_a_crossed_rail_holds_even_a_manual_beat_until_local_midnight(world, instant, rail, spend):
    world.configure(timezone="Europe/Berlin", agents={"a": rail, "b": {}})
    instant.usual = succeeded(**spend)
    hold = beat(world, times=3)["hold"]
    beat(world, "b")

    assert (hold["kind"], from_iso(hold["until"])) == ("rail", START + 3 * HOUR)
    assert [run["agent"] for run in world.runs()] == ["a", "a", "b"]
    assert [(signal["kind"], signal["subject"]) for signal in world.signals()] == [("rail_hit", "a")]
    assert ("list-price" in hold["reason"]) == ("daily_dollars" in rail)
    assert len(world.call("fleet.feed", kind="rail.hit")["events"]) == 1

    world.advance(3 * HOUR - 1)
    assert len(world.runs()) == 3
    world.advance(1)
    assert len(world.runs()) == 4
    assert world.signals() == []


def test_the_fleets_rail_counts_all_agents_and_an_override_is_one_more_allowance(
    any_database, world, instant
):
    world.configure(daily_dollars=1, agents={"a": {}, "b": {}})
    instant.usual = succeeded(cost_usd=0.8)
    beat(world, "a")
    assert [signal["kind"] for signal in world.signals("watching")] == ["rail_near"]
    beat(world, "b")
    world.call("agents.prompt", agent="a", text="Hi")
    instant.restart()
    world.settle()
    assert len(world.runs()) == 2

    (remedy,) = world.signals()[0]["remedies"]
    world.call(remedy["action"], **remedy["params"])
    world.settle()
    beat(world, "b", times=3)
    assert len(world.runs()) == 4


def test_a_rail_holds_tickets_and_counts_the_runs_that_are_live(world):
    world.project()
    world.configure(agents={"w": {"project": "site", "daily_runs": 1}})
    world.do("One")
    world.do("Two")
    world.settle()

    assert len(world.runs()) == 1
    assert "rail" in [hold["kind"] for hold in world.call("fleet.why", name="w")["holds"]]
    assert "rail_hit" in [signal["kind"] for signal in world.signals()]


def test_a_run_that_the_provider_turned_away_uses_no_allowance(world, instant):
    world.configure(agents={"a": {"daily_runs": 1}})
    instant.outcomes = [failed("offline")]
    instant.outcomes[0].tally.heard = False
    beat(world)
    world.advance(10 * MINUTE)

    assert [run["status"] for run in world.runs()] == ["failed", "succeeded"]
    assert world.signals() == []
    assert [hold["kind"] for hold in world.call("fleet.why", name="a")["holds"]] == ["manual", "rail"]


@pytest.mark.parametrize(
    ("top", "agent", "key"),
    [
        ("", 'accounts = "x"\nmax_dollars = 1', "agents.a.max_dollars"),
        ("", "max_turns = 5", "agents.a.max_turns"),
        ("", "daily_dollars = 5", "agents.a.daily_dollars"),
        ("", 'accounts = "x"\ndaily_dollars = 5\ndaily_runs = 3', "agents.a.daily_dollars"),
        ("daily_dollars = 5", "", "fleet.toml: daily_dollars"),
        ("", 'accounts = "x"', None),
        ("", 'accounts = "c"\nmax_dollars = 1', None),
        ("", "daily_dollars = 5\ndaily_tokens = 1000", None),
        ("daily_dollars = 5\ndaily_runs = 9", "", None),
    ],
)
def test_a_rail_that_codex_cannot_honour_is_refused(top, agent, key):
    text = f'{top}\n[accounts.c]\nprovider = "claude"\n[accounts.x]\nprovider = "codex"\n[agents.a]\n{agent}'
    if not key:
        assert parse(text).accounts_of(parse(text).agents["a"])
        return
    with pytest.raises(InvalidInput, match=f"{key}: the account x cannot honour it"):
        parse(text)


def test_a_dollar_rail_keeps_an_agent_off_the_default_codex_login():
    config = parse("[agents.a]\ndaily_dollars = 5\n[agents.b]")

    assert [[a.name for a in config.accounts_of(agent)] for agent in config.agents.values()] == [
        ["claude"],
        ["claude", "codex"],
    ]


def test_real_claude_gets_the_roles_model_and_stops_at_the_turn_cap(world, claude):
    world.configure(agents={"a": {"max_turns": 2}})
    claude.script(claude.shell("true") | {"repeat": True})
    beat(world)

    assert [run["failure"] for run in world.runs()] == ["budget"]
    assert "sonnet" in claude.model_requests()[-1]["model"]
    assert "Raise max_dollars or max_turns of a" in world.signals("watching")[0]["headline"]


def test_the_breaker_pauses_an_agent_with_nothing_to_show_until_it_is_resumed(world, instant):
    world.configure(agents={"a": {"every": "10m", "read_only": False}})
    instant.pass_time(4 * HOUR, 10 * MINUTE)

    assert len(instant.specs) == 12
    (signal,) = world.signals()
    assert signal["kind"] == "breaker"
    world.call("fleet.resume", name="a")
    world.settle()
    instant.pass_time(20 * MINUTE, 10 * MINUTE)
    assert len(instant.specs) > 13
    assert world.signals() == []


@pytest.mark.parametrize("cadence", [{"cron": "*/10 * * * *"}, {"every": "10m"}])
def test_reports_that_the_operator_scheduled_never_trip_the_breaker(world, instant, cadence):
    world.configure(agents={"a": {"breaker": 2, **cadence}, "b": {"breaker": 2, "after": "a"}})
    world.settle()
    instant.pass_time(40 * MINUTE, 10 * MINUTE)

    assert len(instant.specs) >= 8
    assert world.signals() == []


def test_scheduled_reports_do_not_hide_a_flapping_sensor_from_the_breaker(world, instant):
    sensor = {"kind": "file", "path": str(file := world.root / "flaps"), "every": "10m", "notify": "a"}
    world.configure(agents={"a": {"breaker": 3, "every": "10m"}}, sensors={"s": sensor})
    world.settle()
    for number in range(3):
        file.write_text("x" * number)
        world.call("sensors.poll", name="s")
        world.settle()
        world.advance(10 * MINUTE)

    assert [run["reason"] for run in world.runs()] == ["every", "note"] * 3
    assert [signal["kind"] for signal in world.signals()] == ["breaker"]


def test_a_proposal_resets_the_breaker(world):
    world.project()
    world.configure(agents={"a": {"role": "specialist", "project": "site", "every": "10m", "breaker": 2}})
    world.script({}, edit(), {"repeat": True})
    for _ in range(5):
        world.advance(10 * MINUTE)

    assert len(world.runs()) == 4
