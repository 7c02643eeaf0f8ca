"""Leaving, coming back, and catching up."""

from typing import Literal

from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, Nothing, action
from shiftboss.config.fields import Duration
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import FLEET, clear, obstruct
from shiftboss.insight.digest import Digest, digest
from shiftboss.insight.presence import AWAY, away_since, left_at
from shiftboss.model.errors import InvalidInput
from shiftboss.model.values import Instant, Value


class Whereabouts(Value):
    state: Literal["away", "back"]


class Presence(Value):
    away: bool
    # When the current or latest absence began.
    left_at: Instant


class Period(Value):
    # Without either, since the operator last left.
    since: Instant | None = None
    last: Duration | None = None


@action("presence.set", callers=[OPERATOR], writes=True)
def set_presence(fleet: Fleet, caller: Caller, params: Whereabouts) -> Presence:
    """Say that you are away, which mutes the desktop and tells agents, or that you are back."""
    with fleet.store.write() as tx:
        if params.state == "away":
            headline = "You are away. When you return: shiftboss back"
            obstruct(tx, FLEET, AWAY, headline, needs_operator=False, holds_work=False)
        left = left_at(tx)
        if params.state == "back" and clear(tx, FLEET, AWAY):
            tx.record("presence.back", "You are back")
        return Presence(away=params.state == "away", left_at=left)


@action("presence.show", callers=[OPERATOR], writes=False)
def show_presence(fleet: Fleet, caller: Caller, params: Nothing) -> Presence:
    """Whether you have said that you are away, and when you last left."""
    with fleet.store.read() as tx:
        return Presence(away=away_since(tx) is not None, left_at=left_at(tx))


@action("fleet.digest", callers=[OPERATOR, OUTSIDE], writes=False)
def read_digest(fleet: Fleet, caller: Caller, params: Period) -> Digest:
    """What happened since the operator left, since an instant, or in the last span such as "12h"."""
    if params.since is not None and params.last:
        raise InvalidInput("Give since or last, not both.")
    with fleet.store.read() as tx:
        since = tx.now - params.last if params.last else params.since
        if since is not None and not 0 <= since <= tx.now:
            raise InvalidInput("The digest must start between 1970 and now.")
        return digest(fleet, tx, left_at(tx) if since is None else since)
