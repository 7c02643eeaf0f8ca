"""The queue: a Markdown list whose order is the working order."""

import re
from typing import NamedTuple

from shiftboss.backlog.branch import Snapshot
from shiftboss.backlog.tickets import DEFAULT_PRIORITY

PATH = "TODO_AGENTS.md"
_SECTION = re.compile(r"#+\s*priority\s*:?\s*(\d{1,2})\b", re.I)
_ITEM = re.compile(r"(?:[-*+]|\d+[.)])\s+(?:\[([ xX])\]\s+)?(\S.*)")
_LINK = re.compile(r"\[(.*)\]\((tickets/[^()\n]+\.md)\)")


class Entry(NamedTuple):
    text: str
    priority: int
    line: int

    @property
    def ticket(self) -> str | None:
        link = _LINK.fullmatch(self.text)
        return link[2] if link else None

    @property
    def title(self) -> str:
        link = _LINK.fullmatch(self.text)
        return link[1] if link else self.text


def entries(snapshot: Snapshot) -> list[Entry]:
    found, priority = [], DEFAULT_PRIORITY
    for number, line in enumerate(_lines(snapshot)):
        if section := _SECTION.match(line):
            priority = int(section[1])
        elif (item := _ITEM.match(line)) and item[1] not in ("x", "X"):
            found.append(Entry(item[2].strip(), priority, number))
    return found


def add(snapshot: Snapshot, text: str, priority: int) -> None:
    lines = _lines(snapshot)
    sections = [
        (number, int(found[1])) for number, line in enumerate(lines) if (found := _SECTION.match(line))
    ]
    end = following = next((number for number, level in sections if level < priority), len(lines))
    while end and not lines[end - 1].strip():
        end -= 1
    added = [f"- {text}"]
    if all(level != priority for _, level in sections):
        added = [*([""] if end else []), f"## Priority {priority}", "", *added]
    if end == following < len(lines):
        added.append("")
    _save(snapshot, [*lines[:end], *added, *lines[end:]])


def remove(snapshot: Snapshot, entry: Entry) -> None:
    lines = _lines(snapshot)
    del lines[entry.line]
    _save(snapshot, lines)


def _lines(snapshot: Snapshot) -> list[str]:
    return (snapshot.read(PATH) or "").splitlines()


def _save(snapshot: Snapshot, lines: list[str]) -> None:
    snapshot.write(PATH, "".join(f"{line}\n" for line in lines))
