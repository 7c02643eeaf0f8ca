"""Working hours: read from text such as "mon-fri 9-12,13-17", and laid over real time."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

DAY_MINUTES = 24 * 60
WEEK_MINUTES = 7 * DAY_MINUTES
DAY_NAMES = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
MAX_LENGTH = 1_000

# Half-open, in minutes from Monday 00:00.
Block = tuple[int, int]

_GROUPS = {"daily": range(7), "everyday": range(7), "weekday": range(5), "weekend": range(5, 7)}
_TIME = r"(\d{1,2})(?:[:.h]?(\d\d))?\s*(am\b|pm\b|h\b)?"
_TOKEN = re.compile(rf"[\s,;:]*(?:{_TIME}\s*-\s*{_TIME}|([a-z]+)(?:\s*-\s*([a-z]+))?)")
_EXAMPLE = 'such as "mon-fri 9-12,13-17; sat 10:30-14"'


@lru_cache(maxsize=32)
def parse_hours(text: str) -> tuple[Block, ...]:
    """Sorted and merged. Hours that run past Sunday midnight go on at minute 0."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"working hours may be {MAX_LENGTH:,} characters long at most")
    rest = re.sub(r"[\u2010-\u2015\u2212]|\bto\b", "-", text.lower()).replace("every day", "daily")
    rest = re.sub(r"\band\b|&", ",", rest).strip().rstrip(",;. ")
    if rest == "none":
        return ()
    blocks: list[Block] = []
    days: list[int] = []
    days_have_hours = False
    while rest:
        if not (token := _TOKEN.match(rest)):
            raise ValueError(f"{rest.strip(' ,;')[:30]!r} is not part of working hours {_EXAMPLE}")
        rest = rest[token.end() :]
        if token[7]:
            days = ([] if days_have_hours else days) + _days(token[7], token[8])
        elif days:
            start, end = _span(token)
            blocks += [(day * DAY_MINUTES + start, day * DAY_MINUTES + end) for day in days]
        else:
            raise ValueError(f"name the days before the hours, {_EXAMPLE}")
        days_have_hours = not token[7]
    if not days_have_hours:
        raise ValueError(f'give days and then their hours, {_EXAMPLE}, or "none"')
    wrapped = [(0, end - WEEK_MINUTES) for _, end in blocks if end > WEEK_MINUTES]
    return merge([*wrapped, *((start, min(end, WEEK_MINUTES)) for start, end in blocks)])


def merge(blocks: Iterable[Block]) -> tuple[Block, ...]:
    merged: list[Block] = []
    for start, end in sorted(blocks):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return tuple(merged)


def _days(first: str, last: str | None) -> list[int]:
    if not last and (group := _GROUPS.get(first.removesuffix("s"))):
        return list(group)
    start, end = _day(first), _day(last or first)
    return [(start + offset) % 7 for offset in range((end - start) % 7 + 1)]


def _day(word: str) -> int:
    for number, name in enumerate(DAY_NAMES):
        if len(word) >= 2 and (name.startswith(word) or word in (f"{name}s", f"{name[:3]}s")):
            return number
    raise ValueError(f"{word[:30]!r} is not a day: use mon, tue, wed, thu, fri, sat or sun")


def _span(token: re.Match[str]) -> Block:
    written = token[0].strip(" ,;:")
    start, end = _minute(*token.group(1, 2, 3)), _minute(*token.group(4, 5, 6))
    if start is None or end is None or start in (end, DAY_MINUTES):
        raise ValueError(f"{written!r} is not a span of the day: the whole day is 0-24")
    if token[6] == "pm" and not token[3] and start + 720 < end:
        raise ValueError(f"{written!r} could start in the morning or the afternoon: add am or pm to both")
    if end < start < 13 * 60 and not token[6] and not token[4].startswith("0"):
        raise ValueError(f"{written!r} would run through the night: use 24-hour times, as in 9-17")
    return start, end if end > start else end + DAY_MINUTES


def _minute(hours: str, minutes: str | None, half: str | None) -> int | None:
    hour, minute = int(hours), int(minutes or 0)
    if half in ("am", "pm"):
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if half == "pm" else 0)
    return hour * 60 + minute if minute < 60 and hour * 60 + minute <= DAY_MINUTES else None


def weeks(zone: ZoneInfo, start: float, end: float) -> Iterator[datetime]:
    """Monday 00:00 of each week that the span touches. Adding minutes to one follows the wall clock."""
    local = datetime.fromtimestamp(start, zone)
    monday = local.replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=local.weekday())
    while monday.timestamp() <= end:
        yield monday
        monday += timedelta(days=7)


def instant(monday: datetime, minute: int) -> float:
    return (monday + timedelta(minutes=minute)).timestamp()


def working_spans(hours: str, zone: ZoneInfo, start: float, end: float) -> list[tuple[float, float]]:
    """The working hours that overlap a span of time, in order."""
    spans = (
        (instant(monday, first), instant(monday, last))
        for monday in weeks(zone, start, end)
        for first, last in parse_hours(hours)
    )
    return [(first, last) for first, last in spans if last > start and first < end]
