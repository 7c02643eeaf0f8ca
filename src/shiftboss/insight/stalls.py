"""Live runs that have gone quiet."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import sqlalchemy as sa

from shiftboss.fleet.core import Fleet
from shiftboss.model.clock import MINUTE, Clock
from shiftboss.model.runs import Outcome, Tally
from shiftboss.model.signals import Remedy, Signal
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import runs, threads

# A long test suite is quiet too, and a run's own deadline for silence normally ends it before it needs you.
QUIET = 10 * MINUTE
STALLED = 30 * MINUTE
_GRACE = 2 * MINUTE


@dataclass
class LastOutput:
    # Like the supervisor's deadlines, it stands still while the machine sleeps.
    clock: Clock = time.monotonic
    by_run: dict[int, float] = field(default_factory=dict)


def note_output(fleet: Fleet, tx: Tx, run: Row, tally: Tally) -> None:
    last = fleet.memory(LastOutput)
    last.by_run[run.id] = last.clock()


def forget_output(fleet: Fleet, tx: Tx, run: Row, outcome: Outcome) -> None:
    fleet.memory(LastOutput).by_run.pop(run.id, None)


def stalled_runs(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    last = fleet.memory(LastOutput)
    quiet = {run: gap for run, at in tuple(last.by_run.items()) if (gap := last.clock() - at) >= QUIET}
    live = sa.select(runs, threads.c.title).join(threads).where(runs.c.status == "running")
    for run in tx.all(live.where(runs.c.id.in_(quiet))) if quiet else ():
        name, gap, agent = f"r{run.id}", quiet[run.id], fleet.config.agents.get(run.agent)
        overdue = gap >= min(STALLED, agent.silence_timeout + _GRACE if agent else STALLED)
        yield Signal(
            kind="stalled",
            group="needs_you" if overdue else "watching",
            subject=name,
            headline=f"Silent for {gap // MINUTE:.0f} minutes: {run.title}",
            detail=f"Last seen: {(run.tally or {}).get('doing') or 'starting'}",
            agent=run.agent,
            project=run.project,
            since=tx.now - gap,
            remedies=[
                Remedy(
                    label="Stop", action="runs.stop", params={"run": name}, command=f"shiftboss stop {name}"
                )
            ],
        )
