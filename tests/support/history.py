"""A long past, written straight into the tables."""

import random

from shiftboss.model.clock import DAY
from shiftboss.store.tables.conditions import feed
from shiftboss.store.tables.notebooks import journal
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import notes, runs, threads


def add_history(tx, agents, run_count, event_count, until):
    """Eighty days of it. Each run has a thread, a delivered proposal, a note and a journal entry."""
    dice, names = random.Random(1), list(agents)

    def moments(count):
        for number in range(1, count + 1):
            agent = dice.choice(names) if number > 1 else names[0]
            yield number, until - 80 * DAY * (1 - number / count), agent, agents[agent]["project"]

    def fill(table, past, row):
        rows = [{"agent": agent, "project": project} | row(n, at, project) for n, at, agent, project in past]
        tx.connection.execute(table.insert(), rows)

    past, long_text = list(moments(run_count)), "What it did, and why. " * 10
    fill(
        threads,
        past,
        lambda n, at, project: (
            dict(
                uid=f"t{n}", key=f"ticket:{project}:tickets/old-{n}.md", kind="ticket", title=f"Old task {n}"
            )
            | dict(state="closed", reason="merged", created_at=at, updated_at=at)
        ),
    )
    fill(
        runs,
        past,
        lambda n, at, project: (
            dict(uid=f"r{n}", thread_id=n, account="scripted", provider="scripted", reason="queued")
            | dict(status="succeeded", summary="Did it", report=long_text)
            | dict(cost_usd=0.2, input_tokens=9_000, output_tokens=900)
            | dict(started_at=at, launched_at=at, ended_at=at)
        ),
    )
    fill(
        proposals,
        past,
        lambda n, at, project: (
            dict(uid=f"g{n}", thread_id=n, run_id=n, class_name="implement", state="performed")
            | dict(title=f"Old task {n}", summary="Did it", report=long_text, check_status="passed")
            | dict(payload={"commit": f"{n:040}", "base": f"{n - 1:040}", "branch": f"old-{n}"})
            | dict(assessment={"risk": {"level": "low"}}, decided_by="operator")
            | dict(created_at=at, decided_at=at)
        ),
    )
    fill(
        notes,
        past,
        lambda n, at, project: dict(kind="note", sender="operator", text="Go", run_id=n, created_at=at),
    )
    fill(
        journal, past, lambda n, at, project: dict(text=long_text, folded=long_text.casefold(), created_at=at)
    )
    kinds = ("run.started", "run.succeeded", "gate.opened", "gate.approved", "ticket.queued")
    fill(
        feed,
        moments(event_count),
        lambda n, at, project: dict(at=at, kind=dice.choice(kinds), headline=f"Event {n}"),
    )
