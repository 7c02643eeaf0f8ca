"""Create or upgrade the schema. Alembic is slow to import, so it loads only for an upgrade."""

from pathlib import Path

import sqlalchemy as sa

from shiftboss.model.errors import Unavailable
from shiftboss.store.schema import all_tables

MIGRATIONS = Path(__file__).with_name("migrations")

_version = sa.Table(
    "alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)


def revisions() -> list[str]:
    """Oldest first. A migration's file name starts with its revision."""
    return sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/[0-9]*.py"))


def bring_up_to_date(connection: sa.Connection) -> None:
    known = revisions()
    if not sa.inspect(connection).has_table(_version.name):
        all_tables().create_all(connection, checkfirst=False)
        _version.create(connection)
        connection.execute(_version.insert().values(version_num=known[-1]))
        return
    stored = connection.scalar(_version.select())
    if stored not in known:
        raise Unavailable(f"A newer Shiftboss wrote this database (format {stored}). Upgrade Shiftboss.")
    if stored != known[-1]:
        upgrade(connection)


def upgrade(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
