"""What a person hands in as a new ticket: a task in their own words, or a whole ticket file."""

from collections.abc import Mapping
from typing import NamedTuple

from shiftboss.backlog import queue, tickets
from shiftboss.backlog.document import Document

_SPELLINGS = {"github": "GitHub", "pr": "PR"}
# What became of an earlier ticket says nothing of a new one.
_OUTCOMES = ("delivered", "declined")


class Draft(NamedTuple):
    # The title is its first line.
    text: str
    priority: int = queue.DEFAULT_PRIORITY
    fields: Mapping[str, str] = {}

    @property
    def title(self) -> str:
        return tickets.split(self.text)[0]

    def fields_with(self, **chosen: object) -> dict[str, object]:
        """An option of the command outranks a line of the file."""
        given = {name: value for name, value in chosen.items() if value is not None}
        return {"Priority": self.priority, **self.fields, **given}


def read_draft(text: str) -> Draft:
    """For a person's own text only: fields steer the work, so an agent's or an issue's text sets none."""
    ticket = Document(text)
    if not ticket.title or not _is_ticket_file(ticket):
        return Draft(text)
    fields = {
        _SPELLINGS.get(name, name.capitalize()): field.value
        for name, field in ticket.fields.items()
        if name not in _OUTCOMES
    }
    words = "\n\n".join(filter(None, (ticket.title, ticket.preamble, ticket.body)))
    return Draft(words, tickets.priority_of(ticket), fields)


def _is_ticket_file(ticket: Document) -> bool:
    """A task can also start with "Issue: it crashes", or go on with "After: the page is blank"."""
    if ticket.score("priority") is not None or ticket.get("topics"):
        return True
    opening = next(line for line in ticket.lines.bare if line.strip())
    has_heading = any(line.startswith("# ") for line in ticket.lines.bare)
    is_steered = any(map(ticket.get, ("priority", "after", "waiting", "base", "github")))
    return is_steered and has_heading and ticket.title not in opening
