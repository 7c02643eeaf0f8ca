"""Keep the rows that index a backlog at its tip. Only the files that changed are read."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from shiftboss.backlog import claims, tickets
from shiftboss.backlog.branch import Branch
from shiftboss.backlog.claims import Claim
from shiftboss.backlog.document import Document
from shiftboss.backlog.lines import is_utf8
from shiftboss.backlog.merging import CONFLICTS
from shiftboss.backlog.queue import DEFAULT_PRIORITY
from shiftboss.backlog.snapshot import Snapshot, encode
from shiftboss.fleet.core import Fleet
from shiftboss.model.text import clip, storable
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables import backlog as tables

_FOLDERS = (*claims.FOLDERS, CONFLICTS)
_CHUNK = 500
_OWN = tables.tickets.c.backlog_id == sa.bindparam("backlog")
_SIZE = sa.select(sa.func.count()).where(_OWN)
_MOST_URGENT = (
    sa.select(*tables.tickets.c["path", "title"])
    .where(_OWN, tables.tickets.c.delivered.is_(None))
    .order_by(tables.tickets.c.priority.desc(), tables.tickets.c.path)
    .limit(sa.bindparam("limit"))
)


class Index(NamedTuple):
    id: int
    snapshot: Snapshot
    # Lapsed ones too, by their paths.
    claims: dict[str, Claim]
    conflicts: list[str]

    def rows(self, tx: Tx, *columns: str, where: Sequence[sa.ColumnElement[bool]] = ()) -> Sequence[Row]:
        wanted = sa.select(*tables.tickets.c[columns]) if columns else tables.tickets.select()
        return tx.all(wanted.where(tables.tickets.c.backlog_id == self.id, *where))

    def size(self, tx: Tx) -> int:
        return int(tx.connection.scalar(_SIZE, {"backlog": self.id}) or 0)

    def most_urgent(self, tx: Tx, limit: int) -> Sequence[Row]:
        """The paths and titles of tickets that are not delivered yet."""
        return tx.connection.execute(_MOST_URGENT, {"backlog": self.id, "limit": limit}).all()

    def live_claim(self, path: str, now: float) -> Claim | None:
        claim = self.claims.get(path)
        return claim if claim and claim.until > now else None


def index_of(fleet: Fleet, branch: Branch) -> Index:
    """Up to date with the local tip. When that has not moved, this is one query."""
    repository = str(branch.repository.path)
    while True:
        with fleet.store.read() as tx:
            stored = tx.find(tables.backlogs, repository=repository)
        snapshot = branch.snapshot()
        if not stored or stored.tip != snapshot.tip:
            stored = _update(fleet, branch, snapshot, stored)
        if stored:
            held = {path: Claim(*claim) for path, claim in stored.claims.items()}
            return Index(stored.id, snapshot, held, stored.conflicts)


def forget(tx: Tx, repository: str) -> None:
    if stored := tx.find(tables.backlogs, repository=repository):
        tx.change(tables.tickets.delete().where(tables.tickets.c.backlog_id == stored.id))
        tx.change(tables.backlogs.delete().where(tables.backlogs.c.id == stored.id))


def _update(fleet: Fleet, branch: Branch, snapshot: Snapshot, stored: Row | None) -> Row | None:
    """None if another thread or process got there first."""
    changed = None
    if stored and stored.tip and snapshot.tip:
        changed = branch.changed_between(stored.tip, snapshot.tip, _FOLDERS)
    known = stored if changed is not None else None
    paths = set(snapshot.names(*_FOLDERS)) if changed is None else changed
    held, conflicts = (dict(known.claims), set(known.conflicts)) if known else ({}, set())
    copies = {path for path in paths if path.startswith(f"{CONFLICTS}/")}
    locks = {path for path in paths - copies if path.endswith(claims.SUFFIX)}
    snapshot.load(*locks, *copies)
    held |= {path: claims.read(snapshot, path) for path in locks}
    conflicts = (conflicts - copies) | {path for path in copies if snapshot.read(path) is not None}
    touched = sorted(set(filter(tickets.is_ticket, (re.sub(r"\.plan\.md$", ".md", p) for p in paths))))
    rows = list(_rows(snapshot, touched))
    values = {
        "tip": snapshot.tip,
        "claims": {path: claim for path, claim in held.items() if claim},
        "conflicts": sorted(conflicts),
    }
    with fleet.store.write(quiet=True) as tx:
        current = tx.find(tables.backlogs, repository=str(branch.repository.path))
        if (current and current.tip) != (stored and stored.tip):
            return None
        if current:
            tx.update(tables.backlogs, current.id, indexed_at=tx.now, **values)
        else:
            current = tx.insert(
                tables.backlogs, repository=str(branch.repository.path), indexed_at=tx.now, **values
            )
        _replace(tx, current.id, touched if known else None, rows)
        return tx.get(tables.backlogs, current.id)


def _replace(tx: Tx, backlog_id: int, paths: list[str] | None, rows: list[dict[str, Any]]) -> None:
    own = tables.tickets.delete().where(tables.tickets.c.backlog_id == backlog_id)
    if paths is None:
        tx.change(own)
    for start in range(0, len(paths or ()), _CHUNK):
        tx.change(own.where(tables.tickets.c.path.in_((paths or [])[start : start + _CHUNK])))
    if rows := list({storable(row["path"]): row | {"backlog_id": backlog_id} for row in rows}.values()):
        tx.connection.execute(tables.tickets.insert(), rows)


def _rows(snapshot: Snapshot, paths: list[str]) -> Iterable[dict[str, Any]]:
    for start in range(0, len(paths), 4 * _CHUNK):
        some = paths[start : start + 4 * _CHUNK]
        wanted = [*some, *map(tickets.plan_path, some)]
        texts = snapshot.read_all([path for path in wanted if path not in snapshot.stored])
        texts |= {path: text for path in wanted if (text := snapshot.stored.get(path)) is not None}
        yield from (
            _row(path, texts[path], texts.get(tickets.plan_path(path))) for path in some if path in texts
        )


def _row(path: str, text: str, plan_text: str | None) -> dict[str, Any]:
    problem = tickets.problem(text) if is_utf8(path) else "its name is not UTF-8"
    ticket, plan = Document("" if problem else text), Document((plan_text or "")[: tickets.MAX_CHARACTERS])
    content = (ticket.title, ticket.body, str(tickets.priority_of(ticket)), plan_text or "")
    return {
        "path": path,
        "title": clip(ticket.title, 200) or tickets.stem(path),
        "summary": tickets.summary_of(ticket),
        "priority": DEFAULT_PRIORITY if problem else tickets.priority_of(ticket),
        "topics": ",".join(ticket.items("topics")),
        "after": ",".join(ticket.items("after")),
        "github": ticket.get("github"),
        "issue": tickets.issue_of(ticket),
        "base": ticket.get("base"),
        "waiting": ticket.get("waiting"),
        "delivered": ticket.get("delivered") if tickets.delivery_of(ticket.get("delivered")) else None,
        "declined": ticket.get("declined"),
        "planned": plan_text is not None,
        "outdated": tickets.is_outdated(plan),
        "effort": plan.score("effort"),
        "uncertainty": plan.score("uncertainty"),
        "problem": problem,
        "digest": hashlib.sha256(encode("\0".join(content))).hexdigest()[:16],
    }
