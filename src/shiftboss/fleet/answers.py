"""Closing an ask, and getting its answer to the agent."""

from shiftboss.fleet.asks import ask_by_id
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.inbox import deliver
from shiftboss.fleet.threads import finish, send_back
from shiftboss.model.errors import InvalidInput
from shiftboss.model.text import first_line
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import asks, threads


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
