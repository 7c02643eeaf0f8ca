from datetime import date

import pytest

from shiftboss.config.file import parse
from shiftboss.delivery.proposals import propose
from shiftboss.model.clock import DAY, HOUR
from shiftboss.store.tables.proposals import proposals
from shiftboss.team.advisors import rules
from shiftboss.team.advisors.figures import Decision, Figures, Run
from shiftboss.team.advisors.rules import Advice, advise
from tests.team.support import past_run, refused

SITE = '[accounts.a]\nprovider = "claude"\n[projects.site]\npath = "/site"\n'


def runs(number, fruitful=0, days=1, model="sonnet", dollars=0.01):
    return [
        Run("beat", None, model, date(2038, 1, 1 + n % days), dollars, 10, n < fruitful, True)
        for n in range(number)
    ]


def settings(config, decisions=(), **by_agent):
    advice = advise(parse(SITE + config), Figures(by_agent, list(decisions)), {})
    return {key: value for each in advice for key, value in each.settings.items()}


@pytest.mark.parametrize(
    ("cron", "beats", "suggested"),
    [
        ("*/30 8-18 * * mon-fri", runs(20, fruitful=1), "0 8 * * mon-fri"),
        ("15 * * * *", runs(20, fruitful=2), None),
        ("15 * * * *", runs(19), None),
        ("30 20 * * *", runs(5, fruitful=3), "30 4,20 * * *"),
        ("30 20 * * *", runs(30), None),
    ],
)
def test_cadence_follows_what_beats_have_to_show(cron, beats, suggested):
    assert (
        settings(f'[agents.a]\ncron = "{cron}"\nprompt = "Look"', a=beats).get("agents.a.cron") == suggested
    )


def test_a_cheaper_model_is_suggested_only_against_peers_that_do_as_well():
    config, dear = (
        '[agents.a]\nmodel = "opus"\n[agents.b]\nmodel = "sonnet"',
        runs(10, 5, model="claude-opus-5"),
    )
    assert settings(config, a=dear, b=runs(10, 5)) == {"agents.a.model": "sonnet"}
    assert settings(config, a=dear, b=runs(10, 4)) == settings(config, a=dear) == {}


def test_a_rail_is_raised_for_useful_work_and_lowered_only_on_known_figures():
    config = "[agents.a]\ndaily_dollars = 10"
    assert settings(config, a=runs(4, fruitful=2, days=2, dollars=5)) == {"agents.a.daily_dollars": 15}
    assert settings(config, a=runs(4, fruitful=1, days=2, dollars=5)) == {}
    assert settings(config, a=runs(3, days=3, dollars=1.25)) == {"agents.a.daily_dollars": 2.5}
    assert settings(config, a=runs(3, days=3, dollars=1) + runs(1, dollars=None)) == {}
    assert settings("[agents.a]", a=runs(3, days=3)) == {}


def test_approval_in_advance_takes_ten_unchanged_in_a_row_and_never_covers_merging():
    def decided(name, *unchanged):
        return settings("", [Decision("site", name, each) for each in unchanged])

    assert decided("implement", False, *[True] * 10) == {"projects.site.auto_approve": ["implement"]}
    assert decided("implement", *[True] * 10, False, *[True] * 9) == decided("merge", *[True] * 20) == {}


@pytest.fixture
def idle_watcher(world):
    world.configure(agents={"watch": {"cron": "0 * * * *", "prompt": "Look"}})
    world.call("fleet.pause")
    for hours in range(1, 21):
        past_run(world, "watch", at=world.clock.now - hours * HOUR, cost_usd=0.1)


def consult(world):
    return [(each["id"], each["state"]) for each in world.call("suggestions.refresh")["suggestions"]]


def test_a_suggestion_appears_by_itself_is_applied_and_has_its_outcome_tracked(
    any_database, world, idle_watcher
):
    world.settle()
    world.advance(601)
    (signal,) = [signal for signal in world.signals("watching") if signal["kind"] == "suggestion"]
    assert signal["detail"] == "In the last week: 20 runs, 0% with something to show, $2.00."
    assert world.fleet.config.agents["watch"].cron == "0 * * * *"

    for _ in range(2):
        world.call(signal["remedies"][0]["action"], **signal["remedies"][0]["params"])
    assert world.fleet.config.agents["watch"].cron == "0 9 * * *"
    past_run(world, "watch", at=world.clock.now + DAY, cost_usd=0.1)
    world.advance(3 * DAY)

    (settled,) = world.call("suggestions.list")["suggestions"]
    assert settled["state"] == "settled"
    assert "before: 20 runs" in settled["outcome"]
    assert "after: 1 run, 0% with something to show, $0.10" in settled["outcome"]


def test_a_cron_is_judged_by_the_beats_that_it_started(world):
    world.configure(agents={"watch": {"cron": "0 * * * *", "prompt": "Look"}})
    for _ in range(20):
        past_run(world, "watch", reason="note")
        past_run(world, "watch", routine="another")

    assert consult(world) == []


def test_advice_that_would_break_the_configuration_is_left_out_and_the_rest_is_given(world, monkeypatch):
    world.configure(agents={name: {"role": "assistant"} for name in "abcde"})
    made = [
        Advice("budget", f"agent:{name}", name, "", {f"agents.{name}.daily_runs": -1 if name in "be" else 9})
        for name in "abcde"
    ]
    monkeypatch.setattr(rules, "advise", lambda *_: made)
    assert {each["headline"] for each in world.call("suggestions.refresh")["suggestions"]} == set("acd")


def test_a_reverted_suggestion_is_noticed_and_not_repeated(world, idle_watcher):
    consult(world)
    world.call("suggestions.apply", suggestion="s1")
    world.configure(agents={"watch": {"cron": "0 * * * *"}})
    assert consult(world) == consult(world) == [("s1", "reverted")]


def test_a_dismissal_keeps_its_advisor_quiet_for_a_while(world, idle_watcher):
    consult(world)
    world.call("suggestions.dismiss", suggestion="s1")
    assert consult(world) == [("s1", "dismissed")]
    assert "alreadyDecided" in refused(world, "suggestions.apply", suggestion="s1")

    world.clock.now += 7 * DAY
    for _ in range(20):
        past_run(world, "watch")
    assert consult(world) == [("s2", "open"), ("s1", "dismissed")]


def test_a_suggestion_never_overwrites_the_operators_own_edit(world, idle_watcher):
    consult(world)
    world.configure(agents={"watch": {"cron": "0 7 * * *"}})
    assert "has changed meanwhile" in refused(world, "suggestions.apply", suggestion="s1")
    assert consult(world) == []


def approved(world, run, **columns):
    with world.fleet.store.write() as tx:
        gate = propose(tx, run, "comment", {}, title="Comment", summary="")
        tx.update(
            proposals,
            gate.id,
            **{"state": "performed", "decided_by": "operator", "decided_at": tx.now} | columns,
        )
        return tx.get(proposals, gate.id)


def test_only_the_operators_own_first_time_approvals_count(world):
    world.project()
    run = past_run(world, "site-worker")
    approved(world, run, state="revised")
    approved(world, run)
    edited = approved(world, past_run(world, "site-worker"))
    with world.fleet.store.write() as tx:
        tx.record("gate.amended", "Amended", gate=f"g{edited.id}")
    for decider in (*["operator"] * 9, "policy"):
        approved(world, past_run(world, "site-worker"), decided_by=decider)
    assert consult(world) == []

    approved(world, past_run(world, "site-worker"))
    assert consult(world) == [("s1", "open")]
    world.call("suggestions.apply", suggestion="s1")
    assert world.fleet.config.projects["site"].auto_approve == ["comment"]


def test_a_dry_backlog_leads_to_an_estimate_not_to_a_run(world):
    world.project()
    for _ in range(5):
        past_run(world, "site-worker", kind="ticket")
    consult(world)
    assert "waits for you as g1" in world.call("suggestions.apply", suggestion="s1")["outcome"]
    world.settle()
    assert ([gate["class"] for gate in world.gates()], world.calls()) == (["workflow"], [])
