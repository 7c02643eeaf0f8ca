"""Procrastinate's queue, as the coordinator uses it. A job is only the uid of an assignment."""

import secrets
from functools import cache
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from shiftboss.model.errors import Unavailable
from shiftboss.model.values import digest_of
from shiftboss.store.database import Tx

if TYPE_CHECKING:
    from procrastinate import App

TASK = "shiftboss.carry_out"
_TABLES = "procrastinate_jobs, procrastinate_workers, procrastinate_events, procrastinate_periodic_defers"


def queue_of(machine: str) -> str:
    return f"machine-{machine}"


def install(tx: Tx) -> None:
    if tx.connection.engine.name != "postgresql":
        raise Unavailable("Several machines need PostgreSQL. Move this fleet with: shiftboss db move URL")
    if not sa.inspect(tx.connection).has_table("procrastinate_jobs"):
        _driver(tx).execute(_app().schema_manager.get_schema())


def enqueue(tx: Tx, machine: str, uid: str) -> None:
    """The job exists if and only if this transaction commits."""
    _app().configure_task(TASK, queue=queue_of(machine), connection=_driver(tx)).defer(uid=uid)


def beating(tx: Tx, within: float) -> set[int]:
    """The workers with a recent heartbeat, by the database's own clock."""
    query = (
        "SELECT id FROM procrastinate_workers WHERE last_heartbeat > now() - make_interval(secs => :within)"
    )
    return {row.id for row in tx.all(sa.text(query).bindparams(within=within))}


def grant_queue(tx: Tx, machine: str) -> sa.URL:
    """A role that reaches the queue alone, with a new password. Returns how to connect as it."""
    from psycopg import errors, sql

    role, password = _role(tx, machine), secrets.token_urlsafe(24)
    exists = tx.scalar(sa.text("SELECT 1 FROM pg_roles WHERE rolname = :role").bindparams(role=role))
    statements = f"""
        {"ALTER" if exists else "CREATE"} ROLE {{role}} LOGIN PASSWORD {{password}};
        GRANT SELECT, INSERT, UPDATE, DELETE ON {_TABLES} TO {{role}};
        GRANT USAGE ON SEQUENCE procrastinate_events_id_seq TO {{role}}
    """
    try:
        _driver(tx).execute(
            sql.SQL(statements).format(role=sql.Identifier(role), password=sql.Literal(password))
        )
    except errors.InsufficientPrivilege:
        owner = tx.scalar(sa.text("SELECT current_user"))
        raise Unavailable(
            f'Each worker gets a role of its own. As a superuser, run: ALTER ROLE "{owner}" CREATEROLE'
        ) from None
    return tx.connection.engine.url.set(drivername="postgresql", username=role, password=password)


def revoke_queue(tx: Tx, machine: str) -> None:
    from psycopg import sql

    statements = f"""
        REVOKE ALL ON {_TABLES} FROM {{role}};
        REVOKE ALL ON SEQUENCE procrastinate_events_id_seq FROM {{role}};
        DROP ROLE {{role}}
    """
    _driver(tx).execute(sql.SQL(statements).format(role=sql.Identifier(_role(tx, machine))))


def _role(tx: Tx, machine: str) -> str:
    # Roles belong to the whole server, and their names have at most 63 bytes.
    whole = f"{tx.connection.engine.url.database}_worker_{machine}"
    return whole if len(whole.encode()) <= 63 else f"shiftboss_worker_{digest_of(whole)[:32]}"


def _driver(tx: Tx) -> Any:
    return tx.connection.connection.driver_connection


@cache
def _app() -> "App":
    from procrastinate import App, SyncPsycopgConnector

    return App(connector=SyncPsycopgConnector())
