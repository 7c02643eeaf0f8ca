import pytest
import sqlalchemy as sa

from shiftboss.config.file import parse
from shiftboss.fleet.inbox import deliver
from shiftboss.insight.presence import start_of_last_absence
from shiftboss.insight.retention.sweep import sweep
from shiftboss.model.clock import DAY, HOUR, MINUTE, from_iso
from shiftboss.model.errors import InvalidInput
from shiftboss.store.tables.notebooks import journal, todos
from shiftboss.store.tables.work import notes, threads
from tests.support.tools import agent
from tests.support.world import START, edit


def test_an_absence_is_the_latest_long_gap_between_signs_of_the_operator():
    evening, morning = [0, 10 * MINUTE], [9 * HOUR, 9 * HOUR + 30 * MINUTE]

    assert start_of_last_absence(evening, now=9 * HOUR) == 10 * MINUTE
    assert start_of_last_absence(evening + morning, now=10 * HOUR) == 10 * MINUTE
    assert start_of_last_absence(evening + morning, now=12 * HOUR) == morning[1]
    assert start_of_last_absence(evening, now=20 * MINUTE) is None


def test_back_tells_what_happened_since_away_without_a_model(any_database, world):
    done = {"status": "done", "summary": "Fixed the clock", "report": ""}
    world.script(edit(cost=9), edit(cost=0.25, result=done), edit())
    world.do("Before leaving")
    world.settle()
    world.advance(HOUR)
    world.call("presence.set", state="away")
    for title in ("Fix the clock", "Unpriced"):
        world.do(title)
        world.advance(HOUR)
    world.call("gates.approve", gate="g2")
    world.call("presence.set", state="away")

    left = world.call("presence.set", state="back")["leftAt"]
    digest = world.call("fleet.digest", since=left)

    assert from_iso(left) == START + HOUR
    assert digest["totals"] == {
        "runs": 2,
        "byStatus": {"succeeded": 2},
        "costUsd": 0.25,
        "runsWithoutCost": 1,
        "tokens": 1100,
    }
    assert [signal["subject"] for signal in digest["needsYou"]] == ["g1", "g3"]
    assert [each["headline"] for each in digest["delivered"]] == ["Delivered: Fix the clock"]
    assert digest["setbacks"] == []
    assert "Fixed the clock" in digest["agents"][0]["summaries"]
    assert ["operator is away" in call["prompt"] for call in world.calls()] == [False, True, True]
    assert world.call("fleet.digest", last="1d")["totals"]["costUsd"] == 9.25
    assert not world.call("presence.show")["away"]


def test_retention_takes_what_is_old_and_finished_and_nothing_undelivered(any_database, world):
    def texts(table):
        with world.fleet.store.read() as tx:
            return {text for (text,) in tx.all(sa.select(table.c.text))}

    def has_transcript():
        return [bool(world.call("runs.logs", run=run["id"])["events"]) for run in world.runs()]

    for title in ("Rejected", "Still at its gate"):
        world.do(title)
        world.settle()
    world.call("gates.reject", gate="g1", reason="A lesson")
    world.call("notebook.write", agent(), journal="compacted", todos=["done", "open"])
    world.call("notebook.write", agent(), journal="summary", replacesThrough=1, done=[1])
    with world.fleet.store.write() as tx:
        for text in ("read", "unread"):
            deliver(world.fleet, tx, "site-worker", "note", "operator", text, wakes_agent=False)
        tx.update(notes, 1, run_id=1)
    world.settle()

    world.advance(29 * DAY)
    assert (len(texts(journal)), len(texts(todos)), has_transcript()) == (2, 2, [True, True])

    world.restart()
    world.advance(2 * DAY)
    assert (texts(journal), texts(todos), texts(notes)) == ({"summary"}, {"open"}, {"unread"})
    assert has_transcript() == [False, True]
    assert "done" not in (world.home.root / "notebooks/site-worker/TODO.md").read_text()
    assert len(world.call("fleet.feed", kind="gate.opened")["events"]) == 2

    world.advance(60 * DAY)
    # Renewing its claim keeps the open thread young, which must not be all that protects it.
    with world.fleet.store.write() as tx:
        tx.update(threads, 2, updated_at=START)
    sweep(world.fleet)
    assert has_transcript() == [False, True]
    assert [event["threadId"] for event in world.call("fleet.feed", kind="gate.opened")["events"]] == ["t2"]
    assert world.call("notebook.read", agent="site-worker")["lessons"][0]["reason"] == "A lesson"
    assert world.call("gates.approve", gate="g2")["branch"]


def test_a_retention_without_a_unit_is_refused_rather_than_taken_as_seconds():
    with pytest.raises(InvalidInput, match=r"retention\.history: .*90d"):
        parse("[retention]\nhistory = 90")
