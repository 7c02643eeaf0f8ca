"""Deciding a gate."""

import json
from typing import Literal

from shiftboss.delivery.proposals import UNDECIDED, UNDECIDING, proposals_of, record
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.inbox import deliver
from shiftboss.fleet.takeover import is_taken_over
from shiftboss.fleet.threads import finish, send_back
from shiftboss.model.errors import InvalidInput, Unavailable, UnknownTarget
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.pulls import pulls
from shiftboss.store.tables.work import threads

Decision = Literal["approved", "revised", "rejected"]


def gate_by_id(tx: Tx, gate_id: int) -> Row:
    if gate := tx.find(proposals, id=gate_id):
        return gate
    raise UnknownTarget(f"There is no gate g{gate_id}. `shiftboss gates` lists the open ones.")


def can_be_taken_back(gate: Row) -> bool:
    """A write to a forge may wait for days, and can be rejected until it is first attempted."""
    return (
        gate.state == "approved" and not gate.intent and bool({"remote", "repository"} & gate.payload.keys())
    )


def decide(
    fleet: Fleet,
    tx: Tx,
    gate_id: int,
    decision: Decision,
    decider: str,
    reason: str | None = None,
    *,
    one_off: bool = False,
    may_take_back: bool = False,
) -> Row:
    """Repeating a decision is harmless. Contradicting one is an error."""
    gate = gate_by_id(tx, gate_id)
    if gate.state in ("checking", "assessing"):
        raise Unavailable(f"g{gate.id} is still being checked.", category="actionBusy")
    if gate.state != "open" and not (may_take_back and can_be_taken_back(gate)):
        earlier = "approved" if gate.state == "performed" else gate.state
        # Another note would be lost, so it is no repetition.
        if earlier == decision and (decision != "revised" or reason == gate.reason):
            return gate
        later = (
            p
            for p in proposals_of(tx, gate.thread_id, *UNDECIDED)
            if p.id > gate.id and "commit" in p.payload
        )
        more = gate.failure or next((f"Its work is now at g{each.id}." for each in later), "")
        raise InvalidInput(f"g{gate.id} was already {earlier}. {more}".strip(), category="alreadyDecided")
    if decision == "approved" and "commit" in gate.payload and is_taken_over(tx.get(threads, gate.thread_id)):
        command = f"shiftboss takeover --hand-back t{gate.thread_id}"
        raise Unavailable(
            f"g{gate.id} lacks whatever you changed since taking its thread over. First run: {command}"
        )
    for observe in fleet.parts.decision_observers:
        observe(fleet, tx, gate, decision)
    decided = {"decided_by": decider, "decided_at": tx.now, "reason": reason, "one_off": one_off}
    tx.update(proposals, gate.id, state=decision, **decided)
    what = decision.title() + ("" if decider == "operator" else f" by {decider}")
    record(tx, gate, f"gate.{decision}", what, decidedBy=decider, reason=reason)
    if decision == "revised":
        _return_with_note(fleet, tx, gate, decider, reason or "")
    elif decision == "rejected" and "commit" in gate.payload:
        _turn_down_commit(tx, gate)
    return tx.get(proposals, gate.id)


def _turn_down_commit(tx: Tx, gate: Row) -> None:
    """With a pull request open, only the further commit is turned down, and its thread goes on."""
    goes_on = tx.find(pulls, thread_id=gate.thread_id)
    # Those made while it waited to be pushed contain it.
    for later in proposals_of(tx, gate.thread_id, *UNDECIDED, "approved"):
        if later.id > gate.id and "commit" in later.payload and not later.intent:
            again = "checking" if later.state == "checking" else "assessing"
            tx.update(proposals, later.id, state=again if goes_on else "superseded", **UNDECIDING)
    if not goes_on:
        finish(tx, tx.get(threads, gate.thread_id), "rejected")


def _return_with_note(fleet: Fleet, tx: Tx, gate: Row, decider: str, reason: str) -> None:
    subject = "your work" if "commit" in gate.payload else f'your proposal "{gate.title}"'
    note = f"{'The operator' if decider == 'operator' else decider} reviewed {subject} and asks:\n\n{reason}"
    if tx.get(threads, gate.thread_id).state in ("active", "stuck"):
        send_back(tx, gate.thread_id, "revise", decider, note)
    else:
        # The session that wrote it is gone.
        proposed = json.dumps(gate.payload, ensure_ascii=False)
        deliver(fleet, tx, gate.agent, "revise", decider, f"{note}\n\nIt was: {proposed}", at_once=True)
