"""Everything said to and by one agent, as one transcript."""

from collections.abc import Iterator, Sequence
from typing import Literal

import sqlalchemy as sa

from shiftboss.model.text import clip
from shiftboss.model.values import Instant, Value
from shiftboss.store.database import Row, Tx
from shiftboss.store.schema import unindexed
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import asks, notes, runs, threads

PAGE = 30
_MAX_TEXT = 20_000
# The order of what happened in one instant.
_KINDS = ("note", "reply", "ask", "gate")


class Entry(Value):
    kind: Literal["note", "reply", "ask", "gate"]
    # n12 for a note; otherwise the id of the run, ask or gate.
    id: str
    at: Instant
    sender: str
    text: str
    state: str
    # The thread's title, unless that is the conversation itself.
    about: str | None = None
    # An ask's answer, a gate's reason, or a run's report.
    detail: str | None = None


class Timeline(Value):
    entries: list[Entry]
    since: float
    # The `since` that reaches one page further back, if there is more.
    older: float | None


def timeline(tx: Tx, agent: str, since: float | None) -> Timeline:
    """Oldest first, from `since`, or else the latest page."""
    about = sa.case((threads.c.kind != "conversation", threads.c.title)).label("about")
    # An answer and a revision's note are shown with their ask and gate.
    said = sa.select(notes, about).outerjoin(threads).where(notes.c.kind.not_in(("answer", "revise")))
    to_threads = (notes.c.thread_id.is_not(None), unindexed(threads.c.agent) == agent)
    sources = (
        (notes.c.created_at, said.where(notes.c.agent == agent, unindexed(notes.c.thread_id).is_(None))),
        (notes.c.created_at, said.where(*to_threads)),
        (runs.c.ended_at, sa.select(runs, about).join(threads).where(runs.c.agent == agent)),
        (asks.c.created_at, asks.select().where(asks.c.agent == agent)),
        (proposals.c.created_at, proposals.select().where(proposals.c.agent == agent)),
    )

    def page_start(before: float) -> float | None:
        times = [
            row[0]
            for at, query in sources
            for row in tx.all(query.with_only_columns(at).where(at < before).order_by(at.desc()).limit(PAGE))
        ]
        return min(sorted(times)[-PAGE:], default=None)

    start = (page_start(2**40) or 0) if since is None else since
    found = [tx.all(query.where(at >= start).order_by(at, at.table.c.id)) for at, query in sources]
    entries = sorted(_entries(agent, *found), key=lambda entry: (entry.at, _KINDS.index(entry.kind)))
    for entry in entries:
        entry.text = clip(entry.text, _MAX_TEXT)
    return Timeline(entries=entries, since=start, older=page_start(start))


def _entries(agent: str, *found: Sequence[Row]) -> Iterator[Entry]:
    in_inbox, to_threads, ended, asked, proposed = found
    for note in sorted((*in_inbox, *to_threads), key=lambda note: note.id):
        state = "delivered" if note.run_id else "queued"
        common = {"sender": note.sender, "text": note.text, "about": note.about}
        yield Entry(kind="note", id=f"n{note.id}", at=note.created_at, state=state, **common)
    for run in ended:
        # In a conversation the report is the whole reply, and the summary only its first line.
        text, detail = (run.summary, run.report) if run.about else (run.report or run.summary, None)
        common = {"sender": agent, "text": text or run.detail or "", "about": run.about, "detail": detail}
        yield Entry(kind="reply", id=f"r{run.id}", at=run.ended_at, state=run.status, **common)
    for ask in asked:
        common = {"sender": agent, "text": ask.question, "detail": ask.answer}
        yield Entry(kind="ask", id=f"a{ask.id}", at=ask.created_at, state=ask.state, **common)
    for gate in proposed:
        common = {"sender": agent, "text": gate.title, "detail": gate.reason}
        yield Entry(kind="gate", id=f"g{gate.id}", at=gate.created_at, state=gate.state, **common)
