"""Which runs worked on a ticket or made a branch: here, by rows, and on other machines, by their cards."""

import re
from collections.abc import Iterator

import sqlalchemy as sa

from shiftboss.backlog import cards, tickets
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.delivery.tickets.backlogs import KIND, entry_key
from shiftboss.fleet.core import Fleet
from shiftboss.store.database import Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import runs, threads

_BATCH = 200


def is_named(path: str | None, name: str) -> bool:
    """Closed tickets are not there to be told apart, so any that the name is a part of will do."""
    return bool(path) and tickets.folded(name) in tickets.folded(path or "")


def threads_of_ticket(tx: Tx, name: str) -> list[int]:
    # The database narrows the search, as far as it can ignore case.
    word = max(re.findall("[A-Za-z0-9-]+", tickets.stem(name.strip())), key=len, default="")
    begun = sa.select(*threads.c["id", "key"]).where(threads.c.agent.is_not(None))
    begun = begun.where(
        threads.c.key.in_(sa.select(threads.c.key).where(threads.c.key.ilike(f"{KIND}:%{word}%")))
    )
    keys = {thread.id: entry_key(thread) for thread in tx.all(begun)}
    exact = set(tickets.Names(keys.values()).matching(name))
    return [number for number, key in keys.items() if (key in exact if exact else is_named(key, name))]


def threads_of_branch(branch: str) -> sa.Select[int]:
    """By the name that it was delivered under or, before that, the one that it is to have."""
    made = proposals.c.result["branch"].as_string()
    to_be = sa.case((proposals.c.state.in_(("open", "approved")), proposals.c.payload["branch"].as_string()))
    return sa.select(proposals.c.thread_id).where(sa.func.coalesce(made, to_be) == branch)


def foreign_cards(fleet: Fleet, snapshot: Snapshot, *, at_most: int | None = None) -> Iterator[cards.Card]:
    """Newest first, less those of our own runs. `at_most` bounds how many cards are looked at."""
    paths = cards.newest_first(snapshot)[:at_most]
    for start in range(0, len(paths), _BATCH):
        batch = paths[start : start + _BATCH]
        with fleet.store.read() as tx:
            ours = {
                row.uid
                for row in tx.all(sa.select(runs.c.uid).where(runs.c.uid.in_([*map(cards.uid_in, batch)])))
            }
        yield from cards.read(snapshot, [path for path in batch if cards.uid_in(path) not in ours])
