"""Questions for the operator. One that names a thread parks it until the answer comes."""

from collections.abc import Iterator

from shiftboss.fleet.core import Fleet
from shiftboss.fleet.threads import finish, leave_to_operator, send_back
from shiftboss.model.errors import InvalidInput, UnknownTarget
from shiftboss.model.signals import Remedy, Signal
from shiftboss.model.text import first_line
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import asks, threads


def ask_and_wait(tx: Tx, thread: Row, question: str, detail: str) -> None:
    about = {"agent": thread.agent, "project": thread.project, "thread_id": thread.id}
    tx.insert(asks, question=question, detail=detail, created_at=tx.now, **about)
    leave_to_operator(tx, thread, "needs_answer", question)


def close_ask(tx: Tx, ask_id: int, answer: str | None) -> Row:
    """Answer it, or dismiss it with None. Saying the same again is harmless."""
    ask = tx.find(asks, id=ask_id)
    if not ask:
        raise UnknownTarget(f"There is no ask a{ask_id}. `shiftboss asks` lists the open ones.")
    if ask.state != "open":
        if ask.answer != answer:
            raise InvalidInput(f"a{ask_id} was already {ask.state}.", category="alreadyDecided")
        return ask
    state = "dismissed" if answer is None else "answered"
    tx.update(asks, ask.id, state=state, answer=answer, closed_at=tx.now)
    tx.record(
        f"ask.{state}", f"{state.title()}: {first_line(ask.question)}", agent=ask.agent, project=ask.project
    )
    if answer is None:
        finish(tx, tx.get(threads, ask.thread_id), "dismissed")
    else:
        send_back(tx, ask.thread_id, "answer", "operator", f"You asked: {ask.question}\nThe answer: {answer}")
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
