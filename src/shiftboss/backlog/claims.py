"""Claims: leases on a ticket, on a free-text entry or on a routine. Each is one small file."""

import hashlib
import re
from contextlib import suppress
from typing import NamedTuple

from shiftboss.backlog.snapshot import Snapshot
from shiftboss.model.clock import DAY, HOUR, from_iso, iso
from shiftboss.model.text import first_line, slug, storable

SUFFIX = ".lock.md"
FOLDERS = ("tickets", "claims", "routines")
WORKING, IN_REVIEW, PARKED = "working", "in review", "needs its operator"
# For work that waits on a person, and for a file that names no time at all.
LONG_LEASE = 7 * DAY
# Later instants cannot be written as dates.
END_OF_TIME = 2.0**35
# For a file that says only when it was taken.
_FROM_SINCE = 4 * HOUR


class Claim(NamedTuple):
    holder: str
    until: float
    # What the holder is doing with it, such as "in review".
    state: str | None = None


def path_for(ticket: str) -> str:
    return f"{ticket[:-3]}{SUFFIX}"


def path_for_text(text: str) -> str:
    return f"claims/{slug(text, 32) or 'entry'}-{hashlib.sha256(text.encode()).hexdigest()[:10]}{SUFFIX}"


def path_for_routine(name: str) -> str:
    return f"routines/{name}{SUFFIX}"


def read(snapshot: Snapshot, path: str) -> Claim | None:
    """Also a lapsed one. A garbled file is a claim too."""
    if (text := snapshot.read(path)) is None:
        return None
    pairs = re.findall(r"(?im)^\W*(claimed|since|until|state)\s*:[ \t]*([^\r\n]*)", storable(text[:2_000]))
    fields, until = {name.lower(): value.strip() for name, value in pairs}, None
    for name, lease in (("since", _FROM_SINCE), ("until", 0)):
        with suppress(KeyError, ValueError, OverflowError, OSError):
            until = min(from_iso(fields[name]) + lease, END_OF_TIME)
    return Claim(
        first_line(fields.get("claimed", "")) or "someone",
        until or snapshot.last_changed(path) + LONG_LEASE,
        fields.get("state"),
    )


def live(snapshot: Snapshot, path: str, now: float) -> Claim | None:
    claim = read(snapshot, path)
    return claim if claim and claim.until > now else None


def take(
    snapshot: Snapshot, path: str, holder: str, now: float, lease: float, state: str | None = None
) -> Claim:
    """Returns the claim that stands, which may be another's. One's own is renewed once half of it is over."""
    held = live(snapshot, path, now)
    if held and (held.holder != holder or (held.state == state and held.until > now + lease / 2)):
        return held
    lines = (f"CLAIMED: {holder}", f"SINCE: {iso(now)}", f"UNTIL: {iso(now + lease)}")
    snapshot.write(path, "\n".join(lines) + (f"\nSTATE: {state}\n" if state else "\n"))
    return Claim(holder, now + lease, state)


def release(snapshot: Snapshot, path: str, holder: str) -> None:
    if (claim := read(snapshot, path)) and claim.holder == holder:
        snapshot.write(path, None)
