"""What a release has stored opens, whole, in this one."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from shiftboss.actions.registry import OPERATOR, all_actions
from shiftboss.store import migrate
from shiftboss.store.schema import all_tables

HOMES = Path(__file__).parents[1] / "homes"


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_the_migrations_arrive_at_the_tables_that_a_new_home_gets(kind, request):
    url = "sqlite://" if kind == "sqlite" else request.getfixturevalue("postgres").new_database()
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)
    with engine.begin() as connection:
        migrate.upgrade(connection)
        assert compare_metadata(MigrationContext.configure(connection), all_tables()) == []


def test_every_format_has_a_stored_home():
    assert sorted(home.name for home in HOMES.iterdir() if home.is_dir()) == migrate.revisions()


@pytest.mark.parametrize("revision", migrate.revisions())
def test_a_stored_home_opens_with_every_row_as_it_was(world, revision):
    shutil.copytree(HOMES / revision, world.home.root, dirs_exist_ok=True)
    world.home.config.write_text(world.home.config.read_text().replace("/BOX/site", str(world.repo)))
    with closing(sqlite3.connect(world.home.database)) as database:
        database.executescript((HOMES / revision / "rows.sql").read_text())
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        columns = "SELECT group_concat('[' || name || ']') FROM pragma_table_info(?)"
        queries = [
            f"SELECT {database.execute(columns, [table]).fetchone()[0]} FROM {table} ORDER BY rowid"
            for table in tables
            if table not in ("alembic_version", "sqlite_sequence")
        ]
        before = {query: database.execute(query).fetchall() for query in queries}
        assert [query for query, rows in before.items() if not rows] == []

        assert world.fleet.config_file.error is None
        assert {query: database.execute(query).fetchall() for query in queries} == before

    assert [run["status"] for run in world.runs()[:3]] == ["succeeded", "succeeded", "succeeded"]
    assert "Stored words" in [event["text"] for event in world.call("runs.logs", run="r1")["events"]]
    assert "Waiting at its gate" in [gate["title"] for gate in world.gates()]
    for name, action in all_actions().items():
        needs_nothing = not any(field.is_required() for field in action.params.model_fields.values())
        if name.endswith(".list") and OPERATOR in action.callers and needs_nothing:
            world.call(name, **({"project": "site"} if "project" in action.params.model_fields else {}))
