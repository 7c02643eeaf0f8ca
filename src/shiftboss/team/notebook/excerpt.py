"""What a run is told of its agent's notebook and inbox. It stays bounded however much they hold."""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import sqlalchemy as sa

from shiftboss.config.agent import Agent
from shiftboss.fleet import inbox
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.routines import beats
from shiftboss.model.specs import RunSpec
from shiftboss.model.text import clip
from shiftboss.store.database import Row, Tx
from shiftboss.store.schema import unindexed
from shiftboss.store.tables.notebooks import journal, memories, todos
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import notes, runs
from shiftboss.team.notebook.entries import journal_of, lessons_of, memory_of, open_todos, size

SECTION_BYTES = 2_000
COMPACT_AFTER = 100
_LINE_CHARACTERS = 400
_MOST_LINES = 30
# Codex shows its model only the names of servers, so the tools have to be named here.
_TOOLS = (
    "Shiftboss's tools: notebook_write and notebook_read are your memory between runs; "
    "asks_ask puts a question to the operator without waiting."
)


def has_tools(fleet: Fleet, thread: Row, spec: RunSpec) -> bool:
    """A kind whose runs only borrow an agent's name sets `has_tools = False`."""
    return not spec.errand and getattr(fleet.kinds[thread.kind], "has_tools", True)


def add_notebook(fleet: Fleet, thread: Row, run: Row, spec: RunSpec) -> None:
    agent = fleet.config.agents[run.agent]
    if not has_tools(fleet, thread, spec):
        return
    with fleet.store.read() as tx:
        sections = list(_sections(tx, agent.name, fleet.config.zone, _last_heard(tx, thread)))
    spec.instructions = f"{spec.instructions}\n\n{_TOOLS}"
    spec.prompt = "\n\n".join(filter(None, (spec.prompt, *sections, _inbox(fleet, agent, thread, run))))


def _last_heard(tx: Tx, thread: Row) -> Row | None:
    """A session that is resumed has been told everything up to its last run."""
    ended = runs.select().where(runs.c.thread_id == thread.id, runs.c.summary.is_not(None))
    return tx.first(ended.order_by(runs.c.id.desc()).limit(1)) if thread.briefed else None


def _sections(tx: Tx, agent: str, zone: ZoneInfo, last: Row | None) -> Iterator[str]:
    def section(title: str, query: sa.Select[Any], line: Callable[[Row], str]) -> Iterator[str]:
        lines, room = [], SECTION_BYTES
        for row in (rows := tx.all(query.limit(_MOST_LINES + 1)))[:_MOST_LINES]:
            text = f"- {clip(' '.join(line(row).split()), _LINE_CHARACTERS)}"
            if (room := room - len(text.encode()) - 1) < 0:
                break
            lines.append(text)
        if len(lines) < len(rows):
            lines.append(f"({size(tx, query) - len(lines):,} more: see notebook_read)")
        if lines:
            yield "\n".join((f"# {title}{' (new)' if last else ''}", *lines))

    told, wrote = (last.started_at, last.ended_at) if last else (0, 0)
    yield from section(
        "Standing lessons: why the operator rejected your earlier work",
        lessons_of(agent).where(proposals.c.decided_at >= told),
        lambda row: f'{clip(row.reason, 320)} (on "{clip(row.title, 60)}")',
    )
    yield from section(
        "Your memory", memory_of(agent).where(memories.c.updated_at > wrote), lambda r: f"{r.key}: {r.value}"
    )
    yield from section(
        "Your open todos", open_todos(agent).where(todos.c.created_at > wrote), lambda r: f"[{r.id}] {r.text}"
    )
    yield from section(
        "Your journal, newest first",
        journal_of(agent).where(journal.c.created_at > wrote),
        lambda row: f"[{row.id}] {datetime.fromtimestamp(row.created_at, zone):%Y-%m-%d %H:%M} {row.text}",
    )
    if not last and (entries := size(tx, journal_of(agent))) > COMPACT_AFTER:
        yield f"Your journal has {entries:,} entries. Summarise the older ones, with replacesThrough."


def _inbox(fleet: Fleet, agent: Agent, thread: Row, run: Row) -> str:
    # An agent that no note wakes may have no other kind of run than a ticket's.
    if thread.kind not in inbox.READERS and not (thread.kind == "ticket" and agent.on_note == "ignore"):
        return ""
    with fleet.store.write() as tx:
        handed = list(inbox.hand_over(tx, agent, run))
        if thread.kind == beats.KIND and not thread.briefed:
            # The session that had them is lost.
            earlier = sa.select(runs.c.id).where(runs.c.thread_id == thread.id, runs.c.id != run.id)
            again = notes.select().where(notes.c.run_id.in_(earlier), unindexed(notes.c.thread_id).is_(None))
            handed[:0] = tx.all(again.order_by(notes.c.id).limit(inbox.NOTES_PER_RUN))
    return inbox.as_prompt(handed) if handed else ""
