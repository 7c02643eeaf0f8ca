"""How each ticket and queue entry stands: what the branch says, and what this machine's threads say."""

from typing import Literal, NamedTuple

import sqlalchemy as sa

from shiftboss.backlog import claims
from shiftboss.backlog.claims import Claim
from shiftboss.delivery.proposals import UNDECIDED
from shiftboss.delivery.tickets.backlogs import KIND, entry_key
from shiftboss.fleet.threads import IS_OPEN
from shiftboss.store.database import Tx
from shiftboss.store.schema import unindexed
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import threads

State = Literal[
    "open", "queued", "waiting", "claimed", "working", "stuck", "in_review", "delivered", "unreadable"
]
_BY_CLAIM: dict[str | None, State] = {
    claims.WORKING: "working",
    claims.IN_REVIEW: "in_review",
    claims.PARKED: "stuck",
}


class Progress(NamedTuple):
    thread: int
    # None until it has begun.
    state: State | None
    gate: int | None


def progress_by_entry(tx: Tx, project: str | None) -> dict[str, Progress]:
    if not project:
        return {}
    mine = (IS_OPEN, threads.c.kind == KIND, threads.c.project == project)
    made = sa.select(*proposals.c["id", "thread_id", "state", "payload"]).join(threads).where(*mine)
    made = made.where(unindexed(proposals.c.state).in_((*UNDECIDED, "approved", "performed"))).order_by(
        proposals.c.id
    )
    latest = {proposal.thread_id: proposal for proposal in tx.all(made) if "commit" in proposal.payload}
    found = {}
    for thread in tx.all(sa.select(*threads.c["id", "key", "state", "reason", "agent"]).where(*mine)):
        proposal = latest.get(thread.id)
        state: State | None = None
        if thread.state == "done":
            state = "delivered" if thread.reason in ("delivered", "merged") else None
        elif thread.agent:
            state = "stuck" if thread.state == "stuck" else "in_review" if proposal else "working"
        gate = proposal.id if proposal and proposal.state == "open" else None
        found[entry_key(thread)] = Progress(thread.id, state, gate)
    return found


def state_of(
    progress: Progress | None, claim: Claim | None, *, queued: bool, held: bool, delivered: bool = False
) -> State:
    if progress and progress.state:
        return progress.state
    if claim:
        return _BY_CLAIM.get(claim.state, "claimed")
    if delivered and not queued:
        return "delivered"
    return "waiting" if held else "queued" if queued else "open"
