"""Transactions, the same on SQLite and PostgreSQL."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import sqlalchemy as sa

from shiftboss.model.clock import Clock
from shiftboss.model.errors import InvalidInput, Unavailable
from shiftboss.model.text import first_line
from shiftboss.store.migrate import bring_up_to_date
from shiftboss.store.tables.conditions import feed

Row: TypeAlias = sa.Row[*tuple[Any, ...]]

_WRITER_LOCK = 0x5B055


class Tx:
    """One transaction, at one instant."""

    def __init__(self, connection: sa.Connection, now: float) -> None:
        self.connection = connection
        self.now = now
        self.changed = False

    def all(self, query: sa.Executable) -> Sequence[Row]:
        return self.connection.execute(query).all()

    def first(self, query: sa.Executable) -> Row | None:
        return self.connection.execute(query).first()

    def scalar(self, query: sa.Executable) -> Any:
        return self.connection.scalar(query)

    def get(self, table: sa.Table, row_id: int) -> Row:
        return self.connection.execute(_lookup(table, ("id",)), {"id": row_id}).one()

    def find(self, table: sa.Table, /, **equal: Any) -> Row | None:
        given = {name: value for name, value in equal.items() if value is not None}
        query = _lookup(table, tuple(given), tuple(name for name in equal if name not in given))
        return self.connection.execute(query, given).first()

    def change(self, statement: sa.Update | sa.Delete) -> int:
        """Returns how many rows it touched, which makes it a compare-and-set."""
        touched = self.connection.execute(statement).rowcount
        self.changed |= touched > 0
        return touched

    def insert(self, table: sa.Table, /, **values: Any) -> Row:
        self.changed = True
        return self.connection.execute(table.insert().returning(table), values).one()

    def update(self, table: sa.Table, row_id: int, /, **values: Any) -> None:
        self.change(table.update().where(table.c.id == row_id).values(values))

    def record(self, kind: str, headline: str, /, thread: Row | None = None, **fields: Any) -> None:
        """Add to the feed, so that a change and its event commit together. Other keywords become data."""
        about = {"thread_id": thread.id, "agent": thread.agent, "project": thread.project} if thread else {}
        about |= {name: fields.pop(name) for name in ("agent", "project", "run_id") if name in fields}
        self.insert(feed, at=self.now, kind=kind, headline=headline, data=fields, **about)


@cache
def _lookup(table: sa.Table, given: tuple[str, ...], null: tuple[str, ...] = ()) -> sa.Executable:
    """Building a statement costs more than running it."""
    equal: dict[str, Any] = {name: sa.bindparam(name) for name in given} | dict.fromkeys(null)
    return table.select().filter_by(**equal).limit(1)


class Store:
    def __init__(self, database: Path | str, clock: Clock) -> None:
        self.clock = clock
        self.engine = _sqlite(database) if isinstance(database, Path) else _postgresql(database)
        # Called after each commit that changed something.
        self.listeners: list[Callable[[], None]] = []
        self._writer = threading.Lock()
        with self.write() as tx:
            bring_up_to_date(tx.connection)

    @contextmanager
    def read(self, *, snapshot: bool = False) -> Iterator[Tx]:
        """With `snapshot`, every query sees the same instant, as is always so on SQLite."""
        with self._connect() as connection:
            if self.engine.name == "sqlite":
                connection.exec_driver_sql("BEGIN")
            elif snapshot:
                connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield Tx(connection, self.clock())

    @contextmanager
    def write(self, *, quiet: bool = False) -> Iterator[Tx]:
        """Writers take turns, so what one reads stays true until it commits. Do no slow work inside."""
        with self._writer, self._connect() as connection:
            if self.engine.name == "sqlite":
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_WRITER_LOCK)))
            tx = Tx(connection, self.clock())
            yield tx
            connection.commit()
        if tx.changed and not quiet:
            for listener in tuple(self.listeners):
                listener()

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _connect(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except sa.exc.DatabaseError as error:
            denied = getattr(error.orig, "sqlstate", None) == "42501"
            if type(error) not in (sa.exc.OperationalError, sa.exc.DatabaseError) and not denied:
                raise
            message = f"The database cannot be used: {first_line(str(error.orig), 300)}"
            if denied:
                message += ". Name an empty database that this role owns."
            elif type(error) is sa.exc.DatabaseError and self.engine.name == "sqlite":
                message += f". {self.engine.url.database} is damaged. Run: shiftboss restore BACKUP"
            raise StoreUnavailable(message) from error


class StoreUnavailable(Unavailable):
    """Locked, full, damaged or unreachable. The same transaction may succeed later."""


def _sqlite(path: Path) -> sa.Engine:
    engine = sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        connect_args={"timeout": 10, "isolation_level": None},
        max_overflow=-1,
    )

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON")

    return engine


def _postgresql(url: str) -> sa.Engine:
    if not url.startswith(("postgresql://", "postgres://")):
        raise InvalidInput('The database must be a URL such as "postgresql://user@host/shiftboss".')
    try:
        return sa.create_engine(
            sa.make_url(url).set(drivername="postgresql+psycopg"), pool_pre_ping=True, max_overflow=40
        )
    except (ValueError, sa.exc.ArgumentError) as error:
        raise InvalidInput(f"The database's URL cannot be read: {error}") from None
    except ImportError:
        raise Unavailable("PostgreSQL needs the extra `cluster`: install shiftboss[cluster]") from None
