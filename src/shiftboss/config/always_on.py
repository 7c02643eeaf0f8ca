"""The top-level keys of fleet.toml for notifications, retention and outside agents."""

from typing import Annotated

from pydantic import AfterValidator, Field

from shiftboss.config.fields import Duration, OneOrMore, Table
from shiftboss.model.clock import DAY


def _a_day_or_more(seconds: float) -> float:
    """A bare number is seconds, and `history = 90` must not erase everything."""
    if seconds < DAY:
        raise ValueError('must be a day or more, written like "90d"')
    return seconds


Kept = Annotated[Duration, AfterValidator(_a_day_or_more)]


class Notifications(Table):
    """The addresses are secrets, so `shiftboss notify add` keeps them in a file of their own."""

    desktop: bool = True
    reminders: bool = True


class Retention(Table):
    notes: Kept = 30 * DAY
    transcripts: Kept = 30 * DAY
    history: Kept = 90 * DAY


class Outside(Table):
    # Patterns such as "queue.*", which take actions out of the safe set. Nothing can add to it.
    deny: Annotated[list[str], OneOrMore] = []


class AlwaysOn(Table):
    notifications: Notifications = Field(default_factory=Notifications)
    retention: Retention = Field(default_factory=Retention)
    outside: Outside = Field(default_factory=Outside)
