"""A notebook as rows: its journal, todos, memory, panel and lessons."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from shiftboss.model.errors import InvalidInput, UnknownTarget
from shiftboss.store.database import Tx
from shiftboss.store.schema import unindexed
from shiftboss.store.tables.notebooks import journal, memories, panels, todos
from shiftboss.store.tables.proposals import proposals

MAX_OPEN_TODOS = 100
MAX_MEMORIES = 100
IS_LESSON = sa.and_(proposals.c.state == "rejected", ~proposals.c.one_off, proposals.c.reason.is_not(None))


def journal_of(agent: str, search: str | None = None) -> sa.Select[Any]:
    """Newest first. A search needs every word, and also finds what has been compacted."""
    query = journal.select().where(journal.c.agent == agent).order_by(journal.c.id.desc())
    if not search:
        return query.where(journal.c.compacted_at.is_(None))
    return query.where(
        *(journal.c.folded.contains(word, autoescape=True) for word in search.casefold().split())
    )


def open_todos(agent: str) -> sa.Select[Any]:
    return todos.select().where(todos.c.agent == agent, todos.c.done_at.is_(None)).order_by(todos.c.id)


def memory_of(agent: str) -> sa.Select[Any]:
    own = memories.select().where(memories.c.agent == agent)
    return own.order_by(memories.c.updated_at.desc(), memories.c.id.desc())


def lessons_of(agent: str) -> sa.Select[Any]:
    own = sa.select(*proposals.c["id", "title", "reason", "decided_at"])
    newest_first = own.order_by(unindexed(proposals.c.decided_at).desc(), proposals.c.id.desc())
    return newest_first.where(unindexed(proposals.c.agent) == agent, IS_LESSON)


def size(tx: Tx, query: sa.Select[Any]) -> int:
    return int(tx.scalar(sa.select(sa.func.count()).select_from(query.order_by(None).subquery())))


def add_entry(tx: Tx, agent: str, text: str, *, replaces_through: int | None = None) -> int:
    if replaces_through is not None:
        if not tx.find(journal, id=replaces_through, agent=agent):
            raise UnknownTarget(f"Your journal has no entry {replaces_through}.")
        covered = (
            journal.c.agent == agent,
            journal.c.id <= replaces_through,
            journal.c.compacted_at.is_(None),
        )
        tx.change(journal.update().where(*covered).values(compacted_at=tx.now))
    entry = {"text": text, "folded": text.casefold(), "is_summary": replaces_through is not None}
    return int(tx.insert(journal, agent=agent, created_at=tx.now, **entry).id)


def complete_todos(tx: Tx, agent: str, ids: Sequence[int]) -> None:
    for number in ids:
        if not (todo := tx.find(todos, id=number, agent=agent)):
            raise UnknownTarget(f"{agent} has no todo {number}.")
        if todo.done_at is None:
            tx.update(todos, number, done_at=tx.now)


def add_todos(tx: Tx, agent: str, texts: Sequence[str]) -> list[int]:
    """One that is open already keeps its number."""
    numbers = {todo.text: todo.id for todo in tx.all(open_todos(agent))}
    for text in texts:
        if text not in numbers:
            numbers[text] = tx.insert(todos, agent=agent, text=text, created_at=tx.now).id
    if len(numbers) > MAX_OPEN_TODOS:
        raise InvalidInput(
            f"That makes {len(numbers)} open todos; the limit is {MAX_OPEN_TODOS}. Finish some."
        )
    return [numbers[text] for text in texts]


def remember(tx: Tx, agent: str, changes: Mapping[str, str | None]) -> None:
    """An empty value forgets its key."""
    for key, value in changes.items():
        tx.change(memories.delete().where(memories.c.agent == agent, memories.c.key == key))
        if value:
            tx.insert(memories, agent=agent, key=key, value=value, updated_at=tx.now)
    if (keys := size(tx, memory_of(agent))) > MAX_MEMORIES:
        raise InvalidInput(f"That makes {keys} keys in memory; the limit is {MAX_MEMORIES}. Forget some.")


def set_panel(tx: Tx, agent: str, text: str) -> None:
    tx.change(panels.delete().where(panels.c.agent == agent))
    if text:
        tx.insert(panels, agent=agent, text=text, updated_at=tx.now)


def drop_lesson(tx: Tx, agent: str, gate_id: int) -> None:
    own = proposals.update().where(proposals.c.id == gate_id, proposals.c.agent == agent)
    if not tx.change(own.where(proposals.c.state == "rejected").values(one_off=True)):
        raise UnknownTarget(f"{agent} has no lesson from g{gate_id}.")
