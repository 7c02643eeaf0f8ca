"""Time is seconds since the epoch, and is always passed in."""

from collections.abc import Callable
from datetime import UTC, datetime

Clock = Callable[[], float]

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR


def iso(instant: float) -> str:
    return datetime.fromtimestamp(instant, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def from_iso(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def backoff(failures: int, *, first: float, most: float) -> float:
    """The wait after this many failures in a row."""
    return min(first * 2.0 ** min(failures - 1, 32), most)
