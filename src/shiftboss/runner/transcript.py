"""Read a run's output as events, from any offset, while it is still being written."""

import json
from collections.abc import Iterator
from pathlib import Path

from shiftboss.model.runs import Event, Tally
from shiftboss.model.shapes import check_shape
from shiftboss.model.text import clip, first_line, storable, storable_json
from shiftboss.providers.base import Provider

MAX_LINE_BYTES = 64 * 1024 * 1024
MAX_EVENT_TEXT = 20_000


def read_events(output: Path, provider: Provider, tally: Tally, *, ended: bool) -> Iterator[list[Event]]:
    """Each line's events, from `tally.offset`, which moves along. Until `ended`, a partial line waits."""
    if not output.exists():
        return
    with output.open("rb") as file:
        file.seek(tally.offset)
        while line := file.readline(MAX_LINE_BYTES):
            oversized = len(line) == MAX_LINE_BYTES
            while len(line) == MAX_LINE_BYTES and not line.endswith(b"\n"):
                line = file.readline(MAX_LINE_BYTES)
            if not ended and not line.endswith(b"\n"):
                return
            tally.offset = file.tell()
            if oversized:
                yield [Event(kind="notice", text=f"A line over {MAX_LINE_BYTES >> 20} MiB was skipped.")]
            elif line.strip():
                yield _events_of(line.decode(errors="replace"), provider, tally)


def _events_of(line: str, provider: Provider, tally: Tally) -> list[Event]:
    earlier_result = tally.result
    try:
        parsed = json.loads(line)
        events = provider.read(storable_json(parsed) if "\\ud" in line else parsed, tally)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, OverflowError):
        # Not what we expect of this CLI. Show it, and go on.
        events = [Event(kind="log", text=line.rstrip())]
    if tally.result is not earlier_result:
        tally.result = _storable_result(tally.result)
    tally.reply, tally.detail = storable(clip(tally.reply, 100_000)), storable(clip(tally.detail, 2_000))
    for event in events:
        event.text = storable(clip(event.text, MAX_EVENT_TEXT))
        if event.kind in ("text", "tool_call"):
            tally.doing = first_line(f"{event.tool}: {event.text}" if event.tool else event.text)
    return events


def _storable_result(result: object) -> object:
    """The model writes it. One that is past the limits counts as no result, which keeps the work."""
    try:
        check_shape(result)
        # Python reads NaN and 1e999, which PostgreSQL refuses.
        json.dumps(result, allow_nan=False)
    except ValueError:
        return None
    return storable_json(result)
