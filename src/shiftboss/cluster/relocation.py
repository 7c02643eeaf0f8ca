"""Move a fleet's rows to another database."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

import sqlalchemy as sa

from shiftboss.cluster.ownership import claim_database
from shiftboss.config.file import ConfigFile
from shiftboss.model.errors import InvalidInput, Unavailable
from shiftboss.model.home import Home
from shiftboss.model.text import first_line
from shiftboss.store.database import Store
from shiftboss.store.tables.work import runs
from shiftboss.store.transfer import copy_rows, is_empty


def open_store(home: Home, database: str | None) -> closing[Store]:
    home.create()
    return closing(Store(database or home.database, time.time))


@contextmanager
def empty_database(home: Home, url: str) -> Iterator[Store]:
    """Refuses whatever would stop a move to it, before the daemon is disturbed."""
    try:
        has_password = urlsplit(url).password or "password=" in url
    except ValueError as error:
        raise InvalidInput(f"The database's URL cannot be read: {error}") from None
    if has_password:
        raise InvalidInput(
            "fleet.toml holds no secret. Put the password in ~/.pgpass or PGPASSWORD, not in the URL."
        )
    if error_in_config := ConfigFile(home).error:
        raise InvalidInput(error_in_config)
    try:
        target = Store(url, time.time)
    except sa.exc.ProgrammingError as error:
        raise Unavailable(
            f"Name an empty database that this role owns: {first_line(str(error.orig), 300)}"
        ) from None
    with closing(target):
        if not is_empty(target):
            raise InvalidInput("That database holds a fleet already. Name an empty one.")
        yield target


def move_database(home: Home, target: Store, url: str) -> int:
    """With no daemon running. The original stays as it is. Returns how many rows were copied."""
    file = ConfigFile(home)
    with open_store(home, file.current.database) as source:
        with source.read() as tx:
            far = tx.first(runs.select().where(runs.c.status == "running", runs.c.machine.is_not(None)))
        if far:
            raise Unavailable(
                f"r{far.id} is live on {far.machine}, whose queue stays behind. Run: shiftboss drain"
            )
        claim_database(home, target)
        copied = copy_rows(source, target)
    with file.edit() as document:
        document["database"] = url
    return copied
