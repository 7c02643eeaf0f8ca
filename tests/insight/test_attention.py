from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from shiftboss.insight.attention import resolve
from shiftboss.insight.stalls import LastOutput
from shiftboss.model.clock import DAY, MINUTE
from shiftboss.model.signals import Signal
from tests.support.world import BLOCK, Clock, edit


def signal(kind, group="needs_you", subject="a", **more):
    return Signal(kind=kind, group=group, subject=subject, headline=kind, **more)


IN_ORDER = [
    *map(signal, ("daemon_down", "logged_out", "broken_config", "ci_infrastructure", "red_main", "failing")),
    signal("needs_answer"),
    signal("approval", subject="g9", since=0),
    signal("approval", subject="g2", since=2),
    signal("approval", subject="g1"),
    *map(signal, ("disowned_check", "rail_hit", "workflow_rail", "stalled", "a_plugins")),
    signal("red_check", "watching"),
    signal("sensor_failing", "watching"),
    signal("working", "working"),
    signal("scheduled", "scheduled"),
]


@given(st.permutations(IN_ORDER))
def test_signals_go_by_group_then_kind_then_age_and_one_subject_keeps_them_all(shuffled):
    assert resolve([*shuffled, *shuffled[:3]]) == IN_ORDER


def test_an_agent_without_a_signal_is_quiet():
    resolved = resolve([signal("working", "working", "r1", agent="busy")], [("busy", None), ("idle", "site")])

    assert [(s.kind, s.subject) for s in resolved] == [("working", "r1"), ("quiet", "idle")]


def test_a_success_never_needs_you(world):
    world.do()
    world.settle()
    world.call("gates.approve", gate="g1")
    world.settle()

    assert world.signals() == []


def test_a_source_that_fails_silences_no_other(world):
    def bad_rows(fleet, tx):
        raise KeyError("boom")

    world.call("fleet.pause")
    world.fleet.parts = replace(
        world.fleet.parts, signal_sources=[bad_rows, *world.fleet.parts.signal_sources]
    )

    assert [s["kind"] for s in world.call("fleet.status")["signals"]] == ["fault", "paused"]


def test_a_silent_run_is_watched_and_then_needs_you_but_sleep_does_not_count(world):
    def stalled():
        return [s["group"] for s in world.call("fleet.status")["signals"] if s["kind"] == "stalled"]

    last = world.fleet.memory(LastOutput)
    awake = last.clock = Clock(0)
    world.script({"steps": [BLOCK, *edit()["steps"]]})
    world.do()
    world.settle(until=lambda: world.blocked() and "blocked" in str(world.signals("working")))

    world.clock.now += DAY
    assert stalled() == []
    awake.now += 11 * MINUTE
    assert stalled() == ["watching"]
    awake.now += 20 * MINUTE
    assert stalled() == ["needs_you"]

    world.release()
    world.settle()
    assert stalled() == []
