"""What the branch says about whether a queue entry may be worked on."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from shiftboss.backlog import claims, tickets
from shiftboss.backlog.lines import is_utf8
from shiftboss.backlog.queue import PATH, Entry
from shiftboss.delivery.tickets.index import Index
from shiftboss.model.errors import InvalidInput
from shiftboss.model.signals import Hold
from shiftboss.store.database import Row

COLUMNS = ("path", "after", "waiting", "base", "delivered", "problem")
# Asked of git only once.
_found_bases: set[object] = set()


class Readiness:
    def __init__(
        self, index: Index, rows: Sequence[Row], now: float, out_of_reach: Collection[str] = ()
    ) -> None:
        self.index = index
        self.now = now
        self._out_of_reach = out_of_reach
        self._rows = {row.path: row for row in rows}

    def ticket_of(self, entry: Entry) -> Row | None:
        """A link may differ from the file's name in letter case, or in how its accents are encoded."""
        if not (linked := entry.ticket):
            return None
        return self._rows.get(linked) or next((self._rows[p] for p in self._names.matching(linked)), None)

    def claim_path(self, entry: Entry) -> str:
        ticket = self.ticket_of(entry)
        path = ticket.path if ticket else entry.ticket
        return claims.path_for(path) if path else claims.path_for_text(entry.key)

    def hold(self, entry: Entry, own: str | None = None) -> Hold | None:
        """`own` names the holder whose claim is no hindrance."""
        ticket = self.ticket_of(entry)
        if not entry.ticket and not is_utf8(entry.text + entry.notes):
            return Hold(kind="unreadable", reason=f"Line {entry.start + 1} of {PATH} is not UTF-8 text")
        if entry.ticket and not ticket:
            return Hold(kind="missing", reason=f"The queue names {entry.key}, which does not exist")
        if ticket and ticket.problem:
            return Hold(kind="unreadable", reason=f"{ticket.path} cannot be read: {ticket.problem}")
        if ticket and ticket.waiting:
            return Hold(kind="waiting", reason=f"Its ticket says that it waits: {ticket.waiting}")
        if ticket and (unknown := next((n for n in self._waits_on(ticket) if self._is_unknown(n)), None)):
            return Hold(kind="missing", reason=f"{ticket.path} waits on {unknown}, which never existed")
        if ticket and ticket.base and not self._has_revision(ticket.base):
            return Hold(
                kind="missing", reason=f"{ticket.path} names the base {ticket.base}, which is not here"
            )
        if (claim := self.index.live_claim(self.claim_path(entry), self.now)) and claim.holder != own:
            state = f" ({claim.state})" if claim.state else ""
            return Hold(kind="claimed", reason=f"{claim.holder} has claimed it{state}", until=claim.until)
        return None

    def parents(self, ticket: Row | None) -> list[dict[str, Any]]:
        """The open tickets that it waits on, less those that it waits on through another."""
        direct = self.open_parents(ticket) if ticket else []
        if len(direct) > 1:
            behind = {path for parent in direct for path in self._ancestors(parent)}
            direct = [path for path in direct if path not in behind] or direct
        found = {path: tickets.delivery_of(self._rows[path].delivered) for path in direct}
        return [
            {
                "ticket": path,
                "delivered": bool(delivery),
                "commit": delivery.commit if delivery and delivery.commit not in self._out_of_reach else None,
            }
            for path, delivery in found.items()
        ]

    def open_parents(self, ticket: Row) -> list[str]:
        return list(dict.fromkeys(p for name in self._waits_on(ticket) for p in self._names.matching(name)))

    @cached_property
    def _names(self) -> tickets.Names:
        return tickets.Names(self._rows)

    def _waits_on(self, ticket: Row) -> list[str]:
        return ticket.after.split(",") if ticket.after else []

    def _is_unknown(self, name: str) -> bool:
        """A closed ticket holds nothing up. A mistyped name must not pass for one."""
        return not self._names.matching(name) and not tickets.once_existed(self.index.snapshot, name)

    def _has_revision(self, name: str) -> bool:
        repository = self.index.snapshot.repository
        with suppress(InvalidInput):
            if (repository.path, name) not in _found_bases:
                repository.named_base(name)
                _found_bases.add((repository.path, name))
        return (repository.path, name) in _found_bases

    def _ancestors(self, path: str) -> set[str]:
        found, ahead = set[str](), [path]
        while ahead:
            new = set(self.open_parents(self._rows[ahead.pop()])) - found
            found |= new
            ahead += new
        return found
