"""Whether the operator is about, and when they last left. Scheduling takes no notice of it."""

from collections.abc import Iterable

import sqlalchemy as sa

from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import FLEET
from shiftboss.model.clock import DAY, MINUTE
from shiftboss.model.specs import RunSpec
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.conditions import feed, obstacles
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import notes

AWAY = "away"
# So long without a sign of the operator is an absence.
ABSENCE = 45 * MINUTE
# Not a queued ticket: agents queue those at night too, and the digest would start after their work.
_SIGNS = (
    f"obstacle.{AWAY}",
    "presence.back",
    "ask.answered",
    "ask.dismissed",
    "thread.retried",
)
_ADVICE = "The operator is away, so answers and approvals will be slow. Prefer what needs neither."


def away_since(tx: Tx) -> float | None:
    away = tx.find(obstacles, subject=FLEET, kind=AWAY)
    return away.since if away else None


def left_at(tx: Tx) -> float:
    """When the current or latest absence began. A day ago, if there is nothing to go by."""
    return away_since(tx) or start_of_last_absence(_signs_of_operator(tx), tx.now) or tx.now - DAY


def start_of_last_absence(signs: Iterable[float], now: float) -> float | None:
    later = now
    for sign in sorted(signs, reverse=True):
        if later - sign >= ABSENCE:
            return sign
        later = sign
    return None


def mention_absence(fleet: Fleet, thread: Row, run: Row, spec: RunSpec) -> None:
    if not spec.errand and not run.attended:
        with fleet.store.read() as tx:
            spec.prompt += f"\n\n{_ADVICE}" if away_since(tx) else ""


def _signs_of_operator(tx: Tx) -> list[float]:
    sources = (
        (feed.c.at, feed.c.kind.in_(_SIGNS)),
        (proposals.c.decided_at, proposals.c.decided_by == "operator"),
        (notes.c.created_at, notes.c.sender == "operator"),
    )
    latest = (sa.select(at).where(by_operator).order_by(at.desc()).limit(500) for at, by_operator in sources)
    return [instant for query in latest for (instant,) in tx.all(query)]
