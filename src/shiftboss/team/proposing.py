"""What the team's classes of proposal share."""

from typing import Any

from shiftboss.model.errors import Unavailable
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import notes

MAX_OPEN = 10


def undecided(tx: Tx, run: Row, class_name: str, payload: dict[str, Any]) -> Row | None:
    """The gate that this agent already has for the same thing. Too many others are refused."""
    own = tx.all(proposals.select().filter_by(state="open", agent=run.agent, class_name=class_name))
    same = next((gate for gate in own if gate.payload == payload), None)
    if not same and len(own) >= MAX_OPEN:
        raise Unavailable(f"{MAX_OPEN} such proposals of yours are waiting for the operator already.")
    return same


def tell_proposer(tx: Tx, proposal: Row, done: str) -> None:
    """A note for the thread's next run. It wakes nothing."""
    text = f"The operator approved g{proposal.id} ({proposal.title}). {done}"
    tx.insert(
        notes, thread_id=proposal.thread_id, kind="approved", sender="daemon", text=text, created_at=tx.now
    )
