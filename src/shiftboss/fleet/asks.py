"""Questions for the operator. They block nothing, except one with which a thread has ended its run."""

from collections.abc import Iterator, Sequence
from typing import Any

from shiftboss.fleet.core import Fleet
from shiftboss.fleet.threads import leave_to_operator
from shiftboss.model.errors import Unavailable, UnknownTarget
from shiftboss.model.signals import Remedy, Signal
from shiftboss.model.text import first_line
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import asks

MAX_OPEN = 2


def put_question(tx: Tx, agent: str, project: str | None, question: str, replies: Sequence[str] = ()) -> Row:
    """The answer arrives as an inbox note. Asking an open question again returns it."""
    own = asks.select().where(asks.c.state == "open", asks.c.agent == agent, asks.c.thread_id.is_(None))
    waiting = tx.all(own.order_by(asks.c.id))
    if same := next((row for row in waiting if row.question == question), None):
        return same
    if len(waiting) >= MAX_OPEN:
        listed = "; ".join(f"a{row.id}: {first_line(row.question)}" for row in waiting)
        raise Unavailable(f"You have {len(waiting)} open questions, which is the limit ({listed})")
    about: dict[str, Any] = {"agent": agent, "project": project}
    row = tx.insert(asks, question=question, replies=list(replies), created_at=tx.now, **about)
    tx.record("ask.opened", f"{agent} asks: {first_line(question)}", ask=f"a{row.id}", **about)
    return row


def ask_by_id(tx: Tx, ask_id: int) -> Row:
    if found := tx.find(asks, id=ask_id):
        return found
    raise UnknownTarget(f"There is no ask a{ask_id}. `shiftboss asks` lists the open ones.")


def ask_and_wait(tx: Tx, thread: Row, question: str, detail: str) -> None:
    about = {"agent": thread.agent, "project": thread.project, "thread_id": thread.id}
    tx.insert(asks, question=question, detail=detail, created_at=tx.now, **about)
    leave_to_operator(tx, thread, "needs_answer", question)


def open_asks(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    for ask in tx.all(asks.select().where(asks.c.state == "open")):
        name = f"a{ask.id}"
        yield Signal(
            kind="needs_answer",
            group="needs_you",
            subject=name,
            headline=f"{ask.agent} asks: {first_line(ask.question, 200)}",
            detail=ask.detail,
            agent=ask.agent,
            project=ask.project,
            since=ask.created_at,
            remedies=[
                *(
                    Remedy(
                        label=reply,
                        action="asks.answer",
                        params={"ask": name, "text": reply},
                        command=f"shiftboss answer {name} --reply {number}",
                    )
                    for number, reply in enumerate(ask.replies, 1)
                ),
                Remedy(
                    label="Answer",
                    action="asks.answer",
                    params={"ask": name},
                    asks_for="text",
                    command=f"shiftboss answer {name} TEXT",
                ),
                Remedy(
                    label="Dismiss",
                    action="asks.dismiss",
                    params={"ask": name},
                    command=f"shiftboss dismiss {name}",
                ),
            ],
        )
