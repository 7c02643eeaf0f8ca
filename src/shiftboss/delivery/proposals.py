"""Proposals as rows: making one, and moving it towards its gate."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from shiftboss.delivery.assessment import Assessment
from shiftboss.model.values import new_uid
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.pulls import pulls
from shiftboss.store.tables.work import runs, threads

UNDECIDED = ("checking", "assessing", "open")
UNDECIDING = {"decided_by": None, "decided_at": None, "reason": None}
GRANT = "grant"


def propose(
    tx: Tx,
    run: Row,
    class_name: str,
    payload: dict[str, Any],
    *,
    title: str,
    summary: str,
    report: str = "",
    assessment: Assessment | None = None,
) -> Row:
    """A payload that names a `commit` is checked first, and replaces the thread's undecided commits."""
    about = {"thread_id": run.thread_id, "run_id": run.id, "agent": run.agent, "project": run.project}
    state = "assessing" if assessment else "open"
    if "commit" in payload:
        state = "checking"
        if pull := tx.find(pulls, thread_id=run.thread_id, state="open"):
            class_name = "pr_maintain"
            if tx.get(proposals, pull.proposal_id).payload["commit"] == payload["commit"]:
                state = "superseded"
        if state == "checking":
            supersede(tx, run.thread_id)
    grant = grant_of(tx, run)
    texts = {"title": title, "summary": summary, "report": report}
    return _insert(tx, class_name, payload, state, assessment, grant_id=grant and grant.id, **about, **texts)


def propose_for_thread(
    tx: Tx,
    thread: Row,
    class_name: str,
    payload: dict[str, Any],
    *,
    title: str,
    summary: str,
    report: str = "",
    assessment: Assessment | None = None,
) -> Row:
    """A proposal that no run made."""
    about = {"thread_id": thread.id, "agent": thread.agent or "shiftboss", "project": thread.project}
    texts = {"title": title, "summary": summary, "report": report}
    return _insert(
        tx, class_name, payload, "assessing" if assessment else "open", assessment, **about, **texts
    )


def open_gate(tx: Tx, proposal: Row) -> None:
    """Its check is over. The gate opens once it has been assessed, unless it is approved in advance."""
    tx.update(proposals, proposal.id, state="assessing")


def supersede(tx: Tx, thread_id: int) -> None:
    """Close the thread's undecided proposals that are tied to a commit which no longer stands."""
    pull = tx.find(pulls, thread_id=thread_id)
    for old in proposals_of(tx, thread_id, *UNDECIDED):
        of_own_pull = pull and "head" in old.payload and old.payload["number"] == pull.number
        if "commit" in old.payload or of_own_pull:
            tx.update(proposals, old.id, state="superseded")


def proposals_of(tx: Tx, thread_id: int, *states: str) -> Sequence[Row]:
    own = proposals.select().where(proposals.c.thread_id == thread_id, proposals.c.state.in_(states))
    return tx.all(own.order_by(proposals.c.id))


def is_called_off(tx: Tx, thread_id: int) -> bool:
    """Its ticket was closed or left the queue, here or elsewhere, after the work had begun."""
    return bool(tx.get(threads, thread_id).data.get("called_off"))


def parent_of(tx: Tx, thread_id: int) -> Row | None:
    """In a stack: the proposal whose commit this thread's work stands on."""
    thread = tx.get(threads, thread_id)
    if not (commit := thread.data.get("on")):
        return None
    below = proposals.select().where(
        proposals.c.project == thread.project,
        proposals.c.thread_id != thread_id,
        proposals.c.payload["commit"].as_string() == commit,
    )
    # A run that changes nothing proposes the same commit again.
    return tx.first(below.order_by(proposals.c.state != "performed", proposals.c.id.desc()))


def unmerged_parent(tx: Tx, thread_id: int) -> Row | None:
    parent = parent_of(tx, thread_id)
    return parent if parent and tx.get(threads, parent.thread_id).reason != "merged" else None


def grant_of(tx: Tx, run: Row) -> Row | None:
    """A grant covers the run that follows it, and whichever take over if that one is cut short."""
    granted = [each for each in proposals_of(tx, run.thread_id, "performed") if each.class_name == GRANT]
    if not granted or run.id <= (after := granted[-1].result["afterRun"]):
        return None
    between = (runs.c.thread_id == run.thread_id, runs.c.id > after, runs.c.id < run.id)
    spent = tx.first(sa.select(runs.c.id).where(*between, runs.c.status.in_(("succeeded", "stopped"))))
    return None if spent else granted[-1]


def record(tx: Tx, proposal: Row, kind: str, what: str, **data: Any) -> None:
    thread = tx.get(threads, proposal.thread_id)
    about = {"gate": f"g{proposal.id}", "class": proposal.class_name, "payload": proposal.payload}
    tx.record(kind, f"{what}: {proposal.title}", thread, **about, **data)


def _insert(
    tx: Tx,
    class_name: str,
    payload: dict[str, Any],
    state: str,
    assessment: Assessment | None,
    **columns: Any,
) -> Row:
    proposal = tx.insert(
        proposals,
        uid=new_uid(),
        class_name=class_name,
        payload=payload,
        state=state,
        assessment=assessment and assessment.model_dump(),
        created_at=tx.now,
        **columns,
    )
    if state == "open":
        record(tx, proposal, "gate.opened", "Ready for review")
    return proposal
