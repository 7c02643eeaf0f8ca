"""What a routine last looked at: a digest for each of its inputs."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from shiftboss.backlog import tickets
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.model.clock import from_iso, iso


class Looked(NamedTuple):
    at: float | None
    seen: dict[str, str]


def path_for(routine: str) -> str:
    return f"routines/{routine}.seen.txt"


def read(snapshot: Snapshot, routine: str) -> Looked:
    pairs = re.findall(r"(?m)^\ufeff?(\S+) ([^\r\n]+)", snapshot.read(path_for(routine)) or "")
    at = None
    with suppress(ValueError, StopIteration):
        at = from_iso(next(rest for first, rest in pairs if first == "LOOKED:"))
    return Looked(at, {name: digest for digest, name in pairs if digest != "LOOKED:"})


def record(snapshot: Snapshot, routine: str, inputs: Mapping[str, str], now: float) -> None:
    """Closed tickets are forgotten."""
    open_tickets = set(snapshot.names(tickets.FOLDER))
    seen = {**read(snapshot, routine).seen, **inputs}
    lines = (
        f"{seen[name]} {name}\n"
        for name in sorted(seen)
        if name in open_tickets or not tickets.is_ticket(name)
    )
    snapshot.write(path_for(routine), f"LOOKED: {iso(now)}\n{''.join(lines)}")
