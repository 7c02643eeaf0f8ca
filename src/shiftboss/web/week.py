"""Working hours and planned windows, cut into the days of a week grid."""

from collections.abc import Iterator
from typing import NamedTuple

from shiftboss.config.hours import DAY_MINUTES


class Piece(NamedTuple):
    weekday: int
    start: int
    end: int
    # It is not the continuation of one from the day before.
    is_first: bool


def pieces(weekday: int, start: int, end: int) -> Iterator[Piece]:
    """Minutes count from that day's midnight, and may run through others and into the next week."""
    for day in range(start // DAY_MINUTES, (end - 1) // DAY_MINUTES + 1):
        midnight = day * DAY_MINUTES
        yield Piece(
            (weekday + day) % 7, max(start - midnight, 0), min(end - midnight, DAY_MINUTES), start >= midnight
        )
