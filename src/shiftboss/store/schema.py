"""The metadata that every table joins, and the column types that behave alike on both databases."""

import importlib
import pkgutil
from typing import Any

import sqlalchemy as sa

from shiftboss.model.text import storable

metadata = sa.MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


class Text(sa.TypeDecorator[str]):
    """Takes any text that an agent can produce."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value if value is None else storable(value)


Instant = sa.Double
Json = sa.JSON(none_as_null=True)


def table(name: str, *parts: Any) -> sa.Table:
    """A table with an `id` that is never used twice."""
    key = sa.Column("id", sa.Integer, primary_key=True)
    return sa.Table(name, metadata, key, *parts, sqlite_autoincrement=True)


def required(name: str, *parts: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, *parts, nullable=False, **options)


def optional(name: str, *parts: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, *parts, **options)


def partial_index(name: str, *columns: str, where: str, unique: bool = False) -> sa.Index:
    condition = sa.text(where)
    return sa.Index(name, *columns, unique=unique, sqlite_where=condition, postgresql_where=condition)


def unindexed(column: sa.ColumnElement[Any]) -> sa.ColumnElement[Any]:
    """The same value. To group by a column, or match its commonest value, SQLite would walk its whole index."""
    return column + sa.literal_column("''" if isinstance(column.type, Text) else "0")


def all_tables() -> sa.MetaData:
    package = importlib.import_module("shiftboss.store.tables")
    for module in pkgutil.iter_modules(package.__path__):
        importlib.import_module(f"{package.__name__}.{module.name}")
    return metadata
