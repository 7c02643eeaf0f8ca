"""While the operator has taken a thread over, nothing else touches its session or its checkout."""

from collections.abc import Iterator

from shiftboss.fleet.core import Fleet
from shiftboss.fleet.seams import Candidate, Judge
from shiftboss.fleet.threads import IS_OPEN
from shiftboss.model.signals import Hold, Remedy, Signal
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import threads

KIND = "taken_over"


def is_taken_over(thread: Row) -> bool:
    return bool(thread.data.get(KIND))


def takeover_rule(fleet: Fleet, tx: Tx) -> Judge:
    def judge(candidate: Candidate) -> Hold | None:
        if not is_taken_over(candidate.wake):
            return None
        command = f"shiftboss takeover --hand-back t{candidate.wake.id}"
        return Hold(kind=KIND, reason=f"You have taken it over. When you are done: {command}")

    return judge


def takeover_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    for thread in tx.all(threads.select().where(IS_OPEN, threads.c.data[KIND].as_string().is_not(None))):
        name = f"t{thread.id}"
        command = f"shiftboss takeover --hand-back {name}"
        yield Signal(
            kind=KIND,
            group="watching",
            subject=name,
            headline=f"You have taken over: {thread.title}",
            agent=thread.agent,
            project=thread.project,
            remedies=[
                Remedy(
                    label="Hand back", action="threads.hand_back", params={"thread": name}, command=command
                )
            ],
        )
