"""Tickets that wait on tickets: the commit that each stands on, and the order of their approval."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from shiftboss.backlog import tickets
from shiftboss.delivery.tickets.backlogs import KIND, remembered, thread_key
from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import Unavailable
from shiftboss.model.signals import Hold
from shiftboss.model.text import slug
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import threads

RESTACKING = Hold(kind="restacking", reason="What it stands on has changed, so it is being moved there")


class Footing(NamedTuple):
    """Without a commit, the thread starts from the default branch."""

    commit: str | None = None
    # The parent's gate, until that is performed.
    gate: int | None = None


def branch_name(thread: Row) -> str:
    return f"shiftboss/{slug(thread.title) or 'task'}"


def payload_of(thread: Row, commit: str | None) -> dict[str, Any]:
    onto = {"onto": thread.data["onto"]} if thread.data.get("onto") else {}
    return {"commit": commit, "base": thread.base, "branch": branch_name(thread), **onto}


def commit_proposals(tx: Tx, thread_id: int) -> list[Row]:
    """Newest first."""
    own = proposals.select().where(proposals.c.thread_id == thread_id).order_by(proposals.c.id.desc())
    return [
        proposal for proposal in tx.all(own) if "commit" in proposal.payload and "base" in proposal.payload
    ]


def is_published(tx: Tx, thread: Row) -> bool:
    return any(proposal.state in ("approved", "performed") for proposal in commit_proposals(tx, thread.id))


def footing(tx: Tx, thread: Row) -> Footing | Hold:
    """A parent at its gate carries its child only while its own parent carries it."""
    own, seen = _on_parent(tx, thread), {thread.id}
    below = own
    while not isinstance(below, Hold) and below[1] and below[1].id not in seen:
        seen.add(below[1].id)
        parent, below = below[1], _on_parent(tx, below[1])
        if not isinstance(below, Hold) and below[0].commit != parent.data.get("on"):
            return Hold(kind="dependency", reason=f"It waits on t{parent.id}, which is being restacked")
    return below if isinstance(below, Hold) else own if isinstance(own, Hold) else own[0]


def stack_hold(tx: Tx, thread: Row) -> Hold | None:
    if not (thread.data.get("after") or thread.data.get("on")) or (thread.head and is_published(tx, thread)):
        return None
    found = footing(tx, thread)
    if isinstance(found, Hold):
        return found
    return RESTACKING if thread.head and found.commit != thread.data.get("on") else None


def approval_hold(tx: Tx, gate: Row) -> Hold | None:
    """Why this gate's turn has not come."""
    thread = tx.get(threads, gate.thread_id)
    if thread.kind != KIND or "commit" not in gate.payload:
        return None
    if (hold := stack_hold(tx, thread)) or not thread.data.get("after") or is_published(tx, thread):
        return hold
    found = footing(tx, thread)
    if isinstance(found, Footing) and found.gate:
        return Hold(kind="dependency", reason=f"It stands on g{found.gate}, which has to be approved first")
    return None


def approve_in_order(fleet: Fleet, tx: Tx, gate: Row, decision: str) -> None:
    if decision == "approved" and (hold := approval_hold(tx, gate)):
        raise Unavailable(f"g{gate.id} cannot be approved yet. {hold.reason}.", category="stackOrder")


def explain_stacks(fleet: Fleet, tx: Tx) -> Iterator[tuple[Row, Hold]]:
    if stacked := [each for name in fleet.config.projects for each in remembered(fleet, name).stacked]:
        for gate in tx.all(
            proposals.select().where(proposals.c.thread_id.in_(stacked), proposals.c.state == "open")
        ):
            if hold := approval_hold(tx, gate):
                yield tx.get(threads, gate.thread_id), hold


def _on_parent(tx: Tx, thread: Row) -> tuple[Footing, Row | None] | Hold:
    """Also the parent's thread, while its commit is unapproved."""
    if not (parents := thread.data.get("after")):
        return Footing(), None
    if len(parents) > 1:
        names = " and ".join(tickets.stem(parent["ticket"]) for parent in parents)
        return Hold(kind="dependency", reason=f"It waits on {names}, until all but one are merged")
    path, name = parents[0]["ticket"], tickets.stem(parents[0]["ticket"])
    key = thread_key(thread.project, tickets.queue_key(path))
    if not (parent := tx.first(threads.select().where(threads.c.key == key, threads.c.state != "closed"))):
        if parents[0]["commit"]:
            return Footing(parents[0]["commit"]), None
        state = "was delivered on another machine" if parents[0]["delivered"] else "nothing here works on"
        return Hold(kind="dependency", reason=f"It waits on {name}, which {state}")
    made = commit_proposals(tx, parent.id)
    if parent.state != "done" or parent.reason in ("delivered", "merged"):
        if performed := next((proposal for proposal in made if proposal.state == "performed"), None):
            return Footing(performed.payload["commit"]), None
        if made and (
            made[0].state == "approved" or (made[0].state == "open" and made[0].check_status != "failed")
        ):
            return Footing(made[0].payload["commit"], made[0].id), parent
    return Hold(
        kind="dependency", reason=f"It waits on {name} (t{parent.id}), which has no checked commit yet"
    )
