"""Deciding a gate."""

from collections.abc import Iterator
from typing import Literal

from shiftboss.delivery.proposals import record
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.threads import finish, send_back
from shiftboss.model.errors import InvalidInput, Unavailable, UnknownTarget
from shiftboss.model.signals import Hold, Remedy, Signal
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import threads

Decision = Literal["approved", "revised", "rejected"]


def gate_by_id(tx: Tx, gate_id: int) -> Row:
    if gate := tx.find(proposals, id=gate_id):
        return gate
    raise UnknownTarget(f"There is no gate g{gate_id}. `shiftboss gates` lists the open ones.")


def decide(
    fleet: Fleet,
    tx: Tx,
    gate_id: int,
    decision: Decision,
    decider: str,
    reason: str | None = None,
    *,
    one_off: bool = False,
) -> Row:
    """Repeating a decision is harmless. Contradicting one is an error."""
    gate = gate_by_id(tx, gate_id)
    if gate.state == "checking":
        raise Unavailable(f"g{gate.id} is still being checked.", category="actionBusy")
    if gate.state != "open":
        earlier = "approved" if gate.state == "performed" else gate.state
        # Another note would be lost, so it is no repetition.
        if earlier == decision and (decision != "revised" or reason == gate.reason):
            return gate
        raise InvalidInput(f"g{gate.id} was already {earlier}.", category="alreadyDecided")
    for observe in fleet.parts.decision_observers:
        observe(fleet, tx, gate, decision)
    decided = {"decided_by": decider, "decided_at": tx.now, "reason": reason, "one_off": one_off}
    tx.update(proposals, gate.id, state=decision, **decided)
    record(tx, gate, f"gate.{decision}", decision.title(), decidedBy=decider, reason=reason)
    if decision == "revised":
        send_back(
            tx, gate.thread_id, "revise", decider, f"The operator reviewed your work and asks:\n\n{reason}"
        )
    elif decision == "rejected" and "commit" in gate.payload:
        finish(tx, tx.get(threads, gate.thread_id), "rejected")
    return tx.get(proposals, gate.id)


def gate_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    for gate in tx.all(proposals.select().where(proposals.c.state.in_(("open", "checking")))):
        name, is_open = f"g{gate.id}", gate.state == "open"
        verb = (
            "Checking"
            if not is_open
            else "Review (check failing)"
            if gate.check_status == "failed"
            else "Review"
        )
        choices = (("approve", None, ""), ("revise", "text", " TEXT"), ("reject", "reason", " --reason TEXT"))
        remedies = [
            Remedy(
                label=action.title(),
                action=f"gates.{action}",
                params={"gate": name},
                asks_for=asks_for,
                command=f"shiftboss {action} {name}{rest}",
            )
            for action, asks_for, rest in choices
        ]
        yield Signal(
            kind="approval" if is_open else "checking",
            group="needs_you" if is_open else "working",
            subject=name,
            headline=f"{verb}: {gate.title}",
            detail=gate.summary,
            agent=gate.agent,
            project=gate.project,
            since=gate.created_at,
            remedies=remedies if is_open else [],
        )


def explain_gates(fleet: Fleet, tx: Tx) -> Iterator[tuple[Row, Hold]]:
    for gate in tx.all(proposals.select().where(proposals.c.state == "open")):
        yield (
            tx.get(threads, gate.thread_id),
            Hold(kind="gate", reason=f"g{gate.id} is waiting for your review"),
        )
