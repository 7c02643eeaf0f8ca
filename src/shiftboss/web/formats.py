"""Numbers, times and ids, as pages show them."""

import re
import zlib
from datetime import datetime
from urllib.parse import quote

from markupsafe import Markup

from shiftboss.fleet.core import Fleet
from shiftboss.model.clock import DAY, HOUR, MINUTE, from_iso

UNKNOWN = "unknown"
_PAGES = {
    "w": "/workflows/",
    "k": "/team/agreements/",
    "s": "/advice#suggestion-",
    "g": "/review/",
    "r": "/runs/",
    "t": "/threads/",
    "agent": "/agents/",
    "project": "/backlog/",
}


def compact(number: float | None) -> str:
    if number is None:
        return UNKNOWN
    for size, letter in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.3g}{letter}"
    return f"{number:.3g}"


def duration(seconds: float) -> str:
    for unit, letter, part, part_letter in ((DAY, "d", HOUR, "h"), (HOUR, "h", MINUTE, "m")):
        if seconds >= unit:
            whole, rest = divmod(int(seconds), unit)
            return f"{whole}{letter} {rest // part}{part_letter}" if rest >= part else f"{whole}{letter}"
    return f"{seconds // MINUTE:.0f}m" if seconds >= MINUTE else f"{max(seconds, 0):.0f}s"


def words(name: str | None) -> str:
    """`needs_answer` as `Needs answer`."""
    text = (name or "").replace("_", " ")
    return text[:1].upper() + text[1:]


def checksum(text: str) -> int:
    """For an address that must change when the text does."""
    return zlib.crc32(text.encode())


def href(subject: str | None) -> str | None:
    """The page of a subject such as `g12` or `agent:digest`, if it has one."""
    group, _, name = (subject or "").partition(":")
    if re.fullmatch(r"[grtwks]\d+", group):
        return _PAGES[group[0]] + group
    if group == "account":
        return "/accounts"
    return _PAGES[group] + quote(name, safe="") if group in ("agent", "project") and name else None


class Times:
    """In the fleet's zone, whatever the browser's is."""

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet

    def local(self, instant: str | float) -> datetime:
        seconds = from_iso(instant) if isinstance(instant, str) else instant
        return datetime.fromtimestamp(seconds, self.fleet.config.zone)

    def day(self, instant: str | float) -> str:
        local = self.local(instant)
        names = {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}
        return names.get(self._days_ahead(local)) or f"{local:%a} {local.day} {local:%b}"

    def clock(self, instant: str | float) -> Markup:
        return self._element(instant, f"{self.local(instant):%H:%M}")

    def when(self, instant: str | float) -> Markup:
        local = self.local(instant)
        ahead = self._days_ahead(local)
        day = "" if not ahead else f"{local:%a} " if abs(ahead) < 7 else f"{local.day} {local:%b} "
        return self._element(instant, f"{day}{local:%H:%M}")

    def ago(self, instant: str | float) -> Markup:
        passed = self.fleet.clock() - self.local(instant).timestamp()
        span = duration(abs(passed)).split()[0]
        text = "just now" if abs(passed) < MINUTE else f"{span} ago" if passed > 0 else f"in {span}"
        return self._element(instant, text)

    def lasted(self, start: str, end: str | None = None) -> str:
        return duration((from_iso(end) if end else self.fleet.clock()) - from_iso(start))

    def _days_ahead(self, local: datetime) -> int:
        return (local.date() - self.local(self.fleet.clock()).date()).days

    def _element(self, instant: str | float, text: str) -> Markup:
        local = self.local(instant)
        return Markup('<time datetime="{}" title="{}">{}</time>').format(
            local.isoformat(timespec="seconds"), f"{local:%a %d %b %Y, %H:%M:%S %Z}", text
        )
