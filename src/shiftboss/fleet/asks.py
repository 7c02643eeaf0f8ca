"""Questions for the operator. They block nothing, except one with which a thread has ended its run."""

from collections.abc import Iterator, Sequence
from typing import Any

from shiftboss.fleet.core import Fleet
from shiftboss.fleet.inbox import deliver
from shiftboss.fleet.threads import finish, leave_to_operator, send_back
from shiftboss.model.errors import InvalidInput, Unavailable, UnknownTarget
from shiftboss.model.signals import Remedy, Signal
from shiftboss.model.text import first_line
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import asks, threads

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


def close_ask(fleet: Fleet, tx: Tx, ask_id: int, answer: str | None) -> Row:
    """Answer it, or dismiss it with None. Saying the same again is harmless."""
    ask = ask_by_id(tx, ask_id)
    if ask.state != "open":
        if ask.answer != answer:
            raise InvalidInput(f"a{ask_id} was already {ask.state}.", category="alreadyDecided")
        return ask
    state = "dismissed" if answer is None else "answered"
    tx.update(asks, ask.id, state=state, answer=answer, closed_at=tx.now)
    tx.record(
        f"ask.{state}", f"{state.title()}: {first_line(ask.question)}", agent=ask.agent, project=ask.project
    )
    text = f"You asked: {ask.question}\nThe answer: {answer}"
    if ask.thread_id and answer is None:
        finish(tx, tx.get(threads, ask.thread_id), "dismissed")
    elif ask.thread_id:
        send_back(tx, ask.thread_id, "answer", "operator", text)
    elif answer is not None:
        deliver(fleet, tx, ask.agent, "answer", "operator", text, at_once=True)
    return tx.get(asks, ask.id)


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
