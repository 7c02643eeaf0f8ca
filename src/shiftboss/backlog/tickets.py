"""Tickets and their claims, as files."""

import itertools
import re
from datetime import date
from typing import NamedTuple

from shiftboss.backlog.branch import Snapshot
from shiftboss.model.text import first_line, slug

DEFAULT_PRIORITY = 5


class Ticket(NamedTuple):
    title: str
    body: str
    # The `Name: value` lines above the title, by lower-case name.
    fields: dict[str, str]


def parse(text: str) -> Ticket:
    heading = re.search(r"^# +(.*)$", text, re.M)
    if not heading:
        return Ticket(first_line(text), text.strip(), {})
    pairs = re.findall(r"^([A-Za-z][\w -]*):[ \t]*(.*?)\s*$", text[: heading.start()], re.M)
    return Ticket(
        heading[1].strip(), text[heading.end() :].strip(), {name.lower(): value for name, value in pairs}
    )


def title_of(text: str) -> str:
    return first_line(text.lstrip("# "), 100) or "Untitled"


def path_for(title: str, today: date, number: int = 1) -> str:
    return f"tickets/{today.isoformat()}_{slug(title) or 'task'}{f'-{number}' if number > 1 else ''}.md"


def add(snapshot: Snapshot, text: str, today: date, fields: dict[str, str]) -> str:
    """Store the operator's text, whole, as a new ticket. Returns its path."""
    title = title_of(text)
    paths = (path_for(title, today, number) for number in itertools.count(1))
    path = next(path for path in paths if snapshot.read(path) is None)
    first, _, rest = text.partition("\n")
    body = rest.strip() if first.lstrip("# ").strip() == title else text
    header = "".join(f"{name}: {value}\n" for name, value in fields.items())
    snapshot.write(path, f"{header}\n# {title}\n".lstrip() + (f"\n## TLDR\n\n{body}\n" if body else ""))
    return path


def claim_path(ticket: str) -> str:
    return f"{ticket.removesuffix('.md')}.lock.md"


def holder(snapshot: Snapshot, ticket: str) -> str | None:
    text = snapshot.read(claim_path(ticket))
    return None if text is None else first_line(text.strip().removeprefix("CLAIMED:")) or "someone"


def claim(snapshot: Snapshot, ticket: str, claimant: str) -> str:
    """Returns who holds it now."""
    if holder(snapshot, ticket) is None:
        snapshot.write(claim_path(ticket), f"CLAIMED: {claimant}\n")
    return holder(snapshot, ticket) or claimant


def release(snapshot: Snapshot, ticket: str, claimant: str) -> None:
    if holder(snapshot, ticket) == claimant:
        snapshot.write(claim_path(ticket), None)
