"""journal.md and TODO.md: for the operator to read and search. They are never read back."""

from datetime import datetime
from pathlib import Path

from shiftboss.fleet.core import Fleet
from shiftboss.model.files import locked, write_atomically
from shiftboss.model.text import plain
from shiftboss.store.tables.notebooks import todos
from shiftboss.team.notebook.entries import journal_of

_ENTRIES = 500
_NOTICE = "<!-- Written by Shiftboss. Edits here are overwritten. -->"


def folder_of(fleet: Fleet, agent: str) -> Path:
    return fleet.home.root / "notebooks" / agent


def render_views(fleet: Fleet, agent: str) -> None:
    folder = folder_of(fleet, agent)
    # Of two runs that write at once, the later must also read later.
    with locked(folder / ".lock"):
        with fleet.store.read() as tx:
            entries = tx.all(journal_of(agent).limit(_ENTRIES))
            in_order = todos.select().order_by(todos.c.done_at.is_not(None), todos.c.id)
            items = tx.all(in_order.where(todos.c.agent == agent).limit(_ENTRIES))
        pages = [f"{_NOTICE}\n# Journal of {agent}"]
        for entry in entries:
            when = datetime.fromtimestamp(entry.created_at, fleet.config.zone)
            pages.append(
                f"## {when:%Y-%m-%d %H:%M}{' (summary)' if entry.is_summary else ''}\n\n{entry.text}"
            )
        lines = [
            f"- [{' ' if todo.done_at is None else 'x'}] {' '.join(todo.text.split())}" for todo in items
        ]
        write_atomically(folder / "journal.md", plain("\n\n".join(pages)) + "\n")
        write_atomically(
            folder / "TODO.md", plain("\n".join([_NOTICE, f"# Todos of {agent}", "", *lines])) + "\n"
        )


def render_all_views(fleet: Fleet) -> None:
    for folder in folder_of(fleet, "x").parent.glob("*/"):
        render_views(fleet, folder.name)
