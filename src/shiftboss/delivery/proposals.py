"""Proposals as rows: making one, and opening its gate."""

from typing import Any

from shiftboss.model.values import new_uid
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import threads

UNDECIDED = ("checking", "open")


def propose(
    tx: Tx, run: Row, class_name: str, payload: dict[str, Any], *, title: str, summary: str, report: str = ""
) -> Row:
    """A payload that names a `commit` is checked first, and replaces the thread's undecided commits."""
    has_commit = "commit" in payload
    if has_commit:
        earlier = proposals.select().where(
            proposals.c.thread_id == run.thread_id, proposals.c.state.in_(UNDECIDED)
        )
        for old in (old for old in tx.all(earlier) if "commit" in old.payload):
            tx.update(proposals, old.id, state="superseded")
    proposal = tx.insert(
        proposals,
        uid=new_uid(),
        thread_id=run.thread_id,
        run_id=run.id,
        agent=run.agent,
        project=run.project,
        class_name=class_name,
        payload=payload,
        title=title,
        summary=summary,
        report=report,
        state="checking",
        created_at=tx.now,
    )
    if not has_commit:
        open_gate(tx, proposal)
    return proposal


def propose_for_thread(
    tx: Tx,
    thread: Row,
    class_name: str,
    payload: dict[str, Any],
    *,
    title: str,
    summary: str,
    report: str = "",
) -> Row:
    """A proposal that no run made."""
    about = {"thread_id": thread.id, "agent": thread.agent or "shiftboss", "project": thread.project}
    texts = {"title": title, "summary": summary, "report": report}
    proposal = tx.insert(
        proposals,
        uid=new_uid(),
        class_name=class_name,
        payload=payload,
        state="open",
        created_at=tx.now,
        **about,
        **texts,
    )
    open_gate(tx, proposal)
    return proposal


def open_gate(tx: Tx, proposal: Row) -> None:
    tx.update(proposals, proposal.id, state="open")
    record(tx, proposal, "gate.opened", "Ready for review")


def record(tx: Tx, proposal: Row, kind: str, what: str, **data: Any) -> None:
    thread = tx.get(threads, proposal.thread_id)
    tx.record(
        kind, f"{what}: {proposal.title}", thread, gate=f"g{proposal.id}", payload=proposal.payload, **data
    )
