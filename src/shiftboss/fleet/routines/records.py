"""The rows that the scheduler shares with beats, sensors and actions."""

import hashlib

import sqlalchemy as sa

from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.routines import duties, events


def state_of(tx: Tx, agent: str, routine: str) -> Row:
    """Made if there is none. A new one owes nothing for the past."""
    return tx.find(duties, agent=agent, routine=routine) or tx.insert(
        duties,
        agent=agent,
        routine=routine,
        cron_through=tx.now,
        events_through=newest_event(tx),
    )


def newest_event(tx: Tx) -> int:
    return tx.scalar(sa.select(sa.func.max(events.c.id))) or 0


def announce(tx: Tx, topic: str, project: str | None, evidence: str) -> None:
    """For every routine that waits for the topic, now or once it can run again."""
    tx.insert(events, topic=topic, project=project, evidence=evidence, at=tx.now)


def digest(text: str) -> str:
    """Stands for text of any length in a row."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:20]
