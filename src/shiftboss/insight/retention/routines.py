"""Old firings and events."""

from shiftboss.fleet.core import Fleet
from shiftboss.store.database import Tx
from shiftboss.store.tables.routines import events, firings


def expire(fleet: Fleet, tx: Tx) -> None:
    ancient = tx.now - fleet.config.retention.history
    tx.change(firings.delete().where(firings.c.at < ancient))
    tx.change(events.delete().where(events.c.at < ancient))
