"""The queue: a Markdown list whose order is the working order."""

import hashlib
import re
import textwrap
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from shiftboss.backlog.lines import Lines
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.model.errors import InvalidInput
from shiftboss.model.text import first_line, storable

PATH = "TODO_AGENTS.md"
DEFAULT_PRIORITY = 5
MAX_CHARACTERS = 5_000_000
# A database indexes keys, and so limits their length.
_LONGEST_KEY = 400
_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s|$|(?=priority))", re.I)
_SECTION = re.compile(r"\s*+(#*)[\s*_]*priority[\s*_:=-]*(\d{1,2})(?!\d)(.*)", re.I)
_ITEM = re.compile(r"(\s*)(?:[-*+•–]\s+|\d{1,9}[.)]\s+|-(?=[^\W\d]|\[))(?:\[([ xX✓]?)\](?:\s+|$))?(.*)")
_RULE = re.compile(r"\s*([-*_=])(?:\s*\1){2,}\s*")
_FENCE = re.compile(r"\s*(```|~~~|<!--)")
_CLOSINGS = {"```": "```", "~~~": "~~~", "<!--": "-->"}
_LINK = re.compile(
    r"\[((?:\\.|[^\\])*?)\]\(<?(?:\.?/)?(tickets/[^\n]+?\.md)>?\)|`?(?:\./)?(tickets/\S+\.md)`?$"
)


class Entry(NamedTuple):
    text: str
    priority: int = DEFAULT_PRIORITY
    # The indented lines below it.
    notes: str = ""
    # Its first line, and the one after its last.
    start: int = 0
    end: int = 0

    @property
    def ticket(self) -> str | None:
        return _ticket(self.text)

    @property
    def title(self) -> str:
        link = _LINK.match(self.text) if self.ticket else None
        return storable(re.sub(r"\\([\[\]\\])", r"\1", link[1]) if link and link[1] else self.text)

    @property
    def guidance(self) -> str:
        """For its agent: the words after its link, if it has one, and its notes."""
        link = _LINK.match(self.text) if self.ticket else None
        remark = self.text[link.end() :].strip() if link else ""
        return "\n".join(filter(None, (remark, self.notes)))

    @property
    def key(self) -> str:
        """What it stands for, wherever it is in the file and however its accents were typed."""
        return _key(self.text)


def link_to(ticket: str, title: str) -> str:
    label = re.sub(r"([\[\]\\])", r"\\\1", title)
    return f"[{label}]({ticket.replace('%', '%25').replace(' ', '%20')})"


def entries(snapshot: Snapshot) -> Sequence[Entry]:
    return () if problem(snapshot) else parse(snapshot.read(PATH) or "")


@lru_cache(maxsize=8)
def parse(text: str, default: int = DEFAULT_PRIORITY) -> Sequence[Entry]:
    """Ticked and struck-out items are done, and so are no entries."""
    lines, found = Lines(text).bare, []
    priority, level = default, 0
    for number, end in _blocks(lines):
        line = lines[number]
        if section := _section(line):
            level, priority = section
        elif heading := _HEADING.match(line):
            if len(heading[1]) <= level:
                priority = default
        elif (item := _ITEM.match(line)) and not _RULE.fullmatch(line):
            words = item[3].strip()
            if words and not (item[2] or "").strip() and not re.fullmatch("~~.*~~", words):
                below = [note.rstrip() for note in lines[number + 1 : end]]
                notes = textwrap.dedent("\n".join(below)).strip("\n") if below else ""
                found.append(Entry(words, priority, notes, number, end))
    return tuple(found)


def prose_lines(text: str) -> list[int]:
    """The numbers, from 1, of the lines that are no heading and belong to no item."""
    lines = Lines(text).bare
    return [
        number + 1
        for number, _ in _blocks(lines)
        if (line := lines[number]).strip()
        and not (_ITEM.match(line) or _HEADING.match(line) or _RULE.fullmatch(line) or _section(line))
    ]


def problem(snapshot: Snapshot) -> str | None:
    if len(text := snapshot.read(PATH) or "") > MAX_CHARACTERS:
        return f"it has more than {MAX_CHARACTERS:,} characters"
    return "it is not UTF-8 text" if "\0" in text else None


def find(snapshot: Snapshot, key: str) -> Entry | None:
    return next((entry for entry in entries(snapshot) if entry.key == key), None)


def add(snapshot: Snapshot, *new: Entry, first: bool = False) -> None:
    """Each at the end of its priority's section, unless it is there already."""
    if why := problem(snapshot):
        raise InvalidInput(f"{PATH} cannot be changed: {why}.")
    present = {entry.key for entry in entries(snapshot)}
    missing = [entry for entry in new if entry.key not in present]
    for priority in {entry.priority for entry in missing}:
        peers = [entry for entry in missing if entry.priority == priority]
        snapshot.write(PATH, with_entry(snapshot.read(PATH) or "", *peers, first=first))
    if why := problem(snapshot):
        raise InvalidInput(f"{PATH} has no room for that: with it, {why}.")
    if lost := {entry.key for entry in missing} - {entry.key for entry in entries(snapshot)}:
        raise InvalidInput(
            f"{first_line(lost.pop())!r} would not read as an entry of {PATH}. Word it otherwise."
        )


def remove(snapshot: Snapshot, key: str) -> None:
    if (text := snapshot.read(PATH)) and not problem(snapshot):
        snapshot.write(PATH, without_entry(text, key))


def move(snapshot: Snapshot, entry: Entry, priority: int, *, first: bool = False) -> None:
    remove(snapshot, entry.key)
    add(snapshot, entry._replace(priority=priority), first=first)


def move_beside(snapshot: Snapshot, entry: Entry, other: Entry, *, before: bool) -> None:
    remove(snapshot, entry.key)
    if not (anchor := find(snapshot, other.key)):
        raise InvalidInput("An entry cannot be moved beside itself.")
    lines = Lines(snapshot.read(PATH) or "")
    at = anchor.start if before else anchor.end
    lines.replace(at, at, _written(entry, like=lines.bare[anchor.start]))
    snapshot.write(PATH, str(lines))


def with_entry(text: str, entry: Entry, *more: Entry, first: bool = False) -> str:
    """All at the first one's priority."""
    lines, present = Lines(text), parse(text)
    if peers := [other for other in present if other.priority == entry.priority]:
        anchor = peers[0 if first else -1]
        at = anchor.start if first else anchor.end
        like = lines.bare[anchor.start]
        lines.replace(at, at, [line for each in (entry, *more) for line in _written(each, like)])
        return str(lines)
    sections = [
        (number, found[1]) for number, _ in _blocks(lines.bare) if (found := _section(lines.bare[number]))
    ]
    before: list[str] = []
    after: list[str] = []
    if (own := next((number for number, level in sections if level == entry.priority), None)) is not None:
        at = own + 1
        at += at < len(lines.bare) and bool(_RULE.fullmatch(lines.bare[at]))
    else:
        at = next((number for number, level in sections if level < entry.priority), len(lines.bare))
        # Entries above every section have the default priority, and need a heading to keep it.
        if (
            present
            and present[0].start < min([at, *(n for n, _ in sections)])
            and entry.priority > DEFAULT_PRIORITY
        ):
            at, after = present[0].start, ["", f"## Priority {DEFAULT_PRIORITY}"]
        before = [*([""] if at and lines.bare[at - 1].strip() else []), f"## Priority {entry.priority}"]
    # An indented line below would otherwise become its note.
    like = f"{' ' * (0 if after else _next_indent(lines.bare, at))}- x"
    added = [*before, "", *(line for each in (entry, *more) for line in _written(each, like)), *after]
    if at < len(lines.bare) and lines.bare[at].strip():
        added.append("")
    lines.replace(at, at, added)
    return str(lines)


def without_entry(text: str, key: str) -> str:
    lines = Lines(text)
    for entry in reversed([entry for entry in parse(text) if entry.key == key]):
        # In a ragged list an empty item stays, or the line below would become a note of the entry above.
        if 0 < (own := _indent(lines.bare[entry.start])) < _next_indent(lines.bare, entry.end):
            lines.replace(entry.start, entry.end, [f"{' ' * own}- [ ]"])
            continue
        # The blank line that set it apart goes too, or they would pile up.
        around = [
            *lines.bare[entry.start - 1 : entry.start],
            *(lines.bare[entry.end : entry.end + 1] or [""]),
        ]
        spare = len(around) == 2 and not "".join(around).strip()
        lines.replace(entry.start - spare, entry.end)
    return str(lines)


def _ticket(text: str) -> str | None:
    link = _LINK.match(text[:2_000]) if "tickets/" in text else None
    path = link and unquote(link[2] or link[3])
    return path if path and not path.endswith((".plan.md", ".lock.md")) else None


@lru_cache(maxsize=8_192)
def _key(text: str) -> str:
    key = storable(unicodedata.normalize("NFC", _ticket(text) or text))
    return key if len(key) <= _LONGEST_KEY else f"{key[:100]} {hashlib.sha256(key.encode()).hexdigest()}"


def _written(entry: Entry, like: str = "- x") -> list[str]:
    """Indented like its neighbour, or one of the two would become the other's note."""
    indent = like[: len(like) - len(like.lstrip())]
    bullet = like.lstrip()[0] if like.lstrip()[0] in "*+" else "-"
    box = "[ ] " if re.match(r"\[[ xX✓]?\]", entry.text) else ""
    notes = [f"{indent}  {line}".rstrip() for line in entry.notes.split("\n")] if entry.notes else []
    return [f"{indent}{bullet} {box}{entry.text}", *notes]


def _section(line: str) -> tuple[int, int] | None:
    """A heading's level and priority. Without a #, the line must say nothing else."""
    found = _SECTION.match(line)
    if not found or (not found[1] and (found[3].strip("*_: \t") or _ITEM.match(line))):
        return None
    return len(found[1]) or 6, min(int(found[2]), 10)


def _blocks(lines: list[str]) -> Iterator[tuple[int, int]]:
    """Where each item or other line starts and ends, outside code blocks and comments."""
    number, unclosed = 0, set[str]()
    while number < len(lines):
        line, end = lines[number], number + 1
        if not (fence := _FENCE.match(line)):
            end = _end_of_item(lines, number) if _ITEM.match(line) and not _RULE.fullmatch(line) else end
            yield number, end
        elif (closing := _CLOSINGS[fence[1]]) not in unclosed and closing not in line[fence.end() :]:
            # An opening that nothing closes hides nothing.
            end = next((n + 1 for n in range(end, len(lines)) if closing in lines[n]), end)
            unclosed |= {closing} if end == number + 1 else set()
        number = end


def _end_of_item(lines: list[str], start: int) -> int:
    own, end = _indent(lines[start]), start + 1
    for number in range(start + 1, len(lines)):
        line = lines[number]
        if not line.strip():
            continue
        if _indent(line) < own + 2:
            opens = _ITEM.match(line) or _HEADING.match(line) or _FENCE.match(line) or _RULE.fullmatch(line)
            # As in Markdown, a wrapped line need not be indented.
            if opens or _section(line) or number > end or line.strip() in ("-", "*", "+"):
                break
        end = number + 1
    return end


def _next_indent(lines: list[str], start: int) -> int:
    return next((_indent(lines[n]) for n in range(start, len(lines)) if lines[n].strip()), 0)


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip())].expandtabs(4))
