"""What a person means by the words that they typed for a queue entry."""

import textwrap
import unicodedata
from collections.abc import Callable

from shiftboss.backlog import queue, tickets
from shiftboss.backlog.queue import Entry
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.model.errors import InvalidInput, UnknownTarget
from shiftboss.model.text import first_line


def ticket_or_entry(snapshot: Snapshot, text: str, priority: int | None) -> str | Entry:
    """The path of the ticket that a link or a single word names, or else a free-text entry."""
    first, _, rest = text.partition("\n")
    notes = textwrap.dedent(rest).strip("\n")
    entry = Entry(" ".join(first.split()), queue.DEFAULT_PRIORITY if priority is None else priority, notes)
    if entry.ticket:
        path = tickets.resolve(snapshot, entry.ticket)
        return Entry(queue.link_to(path, entry.title), notes=entry.guidance) if entry.guidance else path
    if len(words := text.split()) == 1:
        if tickets.Names(snapshot.names(tickets.FOLDER)).fitting(words[0]):
            return tickets.resolve(snapshot, words[0])
        if "/" not in words[0] and tickets.once_existed(snapshot, words[0]):
            raise UnknownTarget(f"The ticket {tickets.stem(words[0])} is closed.")
    return entry


def entry_finder(typed: str) -> Callable[[Snapshot], Entry]:
    """It keeps to the entry that it found first, since a race can put another at the same position."""
    keys: list[str] = []

    def find(snapshot: Snapshot) -> Entry:
        entry = queue.find(snapshot, keys[0]) if keys else _entry(snapshot, typed)
        if not entry:
            raise UnknownTarget(
                f"The queue has no entry {first_line(typed)!r}. `shiftboss queue list` shows it."
            )
        keys.append(entry.key)
        return entry

    return find


def _entry(snapshot: Snapshot, typed: str) -> Entry | None:
    entries, wanted = queue.entries(snapshot), _folded(typed)
    if exact := next((e for e in entries if wanted in (_folded(e.text), _folded(e.title))), None):
        rivals = {e.key for e in entries if _folded(e.title) == wanted}
        if len(rivals) < 2 or any(e.text == typed for e in entries):
            return next((e for e in entries if e.text == typed), exact)
    if typed.isascii() and typed.isdigit() and len(typed) < 10:
        return entries[int(typed) - 1] if 0 < int(typed) <= len(entries) else None
    by_ticket = {e.ticket: e for e in entries if e.ticket}
    named = [by_ticket[path] for path in tickets.Names(by_ticket).matching(typed)]
    fitting = named or [e for e in entries if wanted in _folded(e.text)]
    # The whole name of a ticket that is not queued is no abbreviation of one that is.
    is_part = not named and any(wanted in _folded(path) for path in by_ticket)
    if is_part and tickets.once_existed(snapshot, typed.strip()):
        fitting = [e for e in fitting if not e.ticket]
    found = list({e.key: e for e in fitting}.values())
    if len(found) > 1:
        some = "; ".join(f"{entries.index(e) + 1}. {first_line(e.title, 40)}" for e in found[:5])
        raise InvalidInput(
            f"That fits {len(found)} entries. Give its position: {some}", category="ambiguousTarget"
        )
    return next(iter(found), None)


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())
