"""Copy every row from one database to another, whichever kind each is, and prove that it arrived."""

import hashlib
import json
from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from shiftboss.model.errors import Refusal
from shiftboss.store.database import Store, Tx
from shiftboss.store.schema import all_tables
from shiftboss.store.tables.machines import coordinator, machines

_BATCH = 5_000


def is_empty(store: Store) -> bool:
    with store.read() as tx:
        return not any(tx.find(table) for table in _tables())


def copy_rows(source: Store, target: Store, *, leave: Collection[sa.Table] = ()) -> int:
    """Replace the target's rows with one consistent view of the source's, all or nothing. Returns how many."""
    tables = [table for table in _tables() if table not in leave]
    with source.read(snapshot=True) as old, target.write() as new:
        for table in reversed(tables):
            new.change(table.delete())
        copied = 0
        for table in tables:
            for batch in _rows(old, table).mappings().partitions(_BATCH):
                new.connection.execute(table.insert(), [dict(row) for row in batch])
                copied += len(batch)
            if _digest(old, table) != _digest(new, table):
                raise Refusal(f"The table {table.name} did not arrive unchanged, so nothing was copied.")
            if target.engine.name == "postgresql" and (key := table.autoincrement_column) is not None:
                sequence = sa.func.pg_get_serial_sequence(table.name, key.name)
                new.scalar(
                    sa.select(sa.func.setval(sequence, sa.func.coalesce(sa.func.max(key), 0) + 1, False))
                )
    return copied


def _tables() -> list[sa.Table]:
    # Who coordinates, and which workers have a role and a queue, are facts about one database.
    return [table for table in all_tables().sorted_tables if table not in (coordinator, machines)]


def _rows(tx: Tx, table: sa.Table) -> "sa.CursorResult[*tuple[Any, ...]]":
    return tx.connection.execute(
        table.select().order_by(*table.primary_key).execution_options(yield_per=_BATCH)
    )


def _digest(tx: Tx, table: sa.Table) -> int:
    """Whatever the order, which two databases need not agree on."""
    rows = (json.dumps(tuple(row), sort_keys=True, default=repr).encode() for row in _rows(tx, table))
    return sum(int.from_bytes(hashlib.blake2b(row, digest_size=16).digest()) for row in rows)
