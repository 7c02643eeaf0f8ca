"""Tickets and their plans: reading them, and every edit that is made to them."""

import itertools
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from shiftboss.backlog import claims, queue
from shiftboss.backlog.document import Document
from shiftboss.backlog.lines import is_utf8
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.model.errors import InvalidInput, UnknownTarget
from shiftboss.model.text import first_line, slug

FOLDER = "tickets"
MAX_CHARACTERS = 1_000_000
_DATED = re.compile(r"(\d{4}-\d\d-\d\d)[_ -]")
_DELIVERED = re.compile(r"(\S+) at (?:([0-9a-f]{40,64})\.\.)?([0-9a-f]{40,64})")


class Delivery(NamedTuple):
    branch: str
    base: str | None
    commit: str

    def __str__(self) -> str:
        return f"{self.branch} at {f'{self.base}..' if self.base else ''}{self.commit}"


def is_ticket(path: str) -> bool:
    folder, _, name = path.partition("/")
    is_other = name.lower() == "readme.md" or name.endswith((".plan.md", ".lock.md")) or name.startswith(".")
    return folder == FOLDER and name.lower().endswith(".md") and "/" not in name and not is_other


def stem(path: str) -> str:
    return re.sub(r"(?i)\.md$", "", path.removeprefix("./").removeprefix(f"{FOLDER}/"))


def plan_path(path: str) -> str:
    return f"{FOLDER}/{stem(path)}.plan.md"


def date_of(path: str) -> str | None:
    dated = _DATED.match(stem(path))
    return dated[1] if dated else None


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", stem(name.strip())).casefold()


def problem(text: str) -> str | None:
    """Why it cannot be handed to an agent."""
    if len(text) > MAX_CHARACTERS:
        return f"it has more than {MAX_CHARACTERS:,} characters"
    if not is_utf8(text):
        return "it is not UTF-8 text" + (" (it has NUL bytes)" if "\0" in text else "")
    return None if Document(text).title else "it has no title"


def priority_of(ticket: Document) -> int:
    priority = ticket.score("priority")
    return queue.DEFAULT_PRIORITY if priority is None else priority


def summary_of(ticket: Document) -> str:
    paragraphs = re.split(r"\n\s*\n", re.sub(r"(?m)^ {0,3}#.*$", "", ticket.body[:4_000]).strip())
    return first_line(paragraphs[0].replace("\n", " "), 300)


def issue_of(ticket: Document) -> str | None:
    linked = re.search(r"https?://[^\s()<>]+", ticket.get("issue") or ticket.get("github") or "")
    return linked[0] if linked else None


def delivery_of(field: str | None) -> Delivery | None:
    found = _DELIVERED.fullmatch(field or "")
    return Delivery(found[1], found[2], found[3]) if found else None


def is_outdated(plan: Document) -> bool:
    return (plan.get("outdated") or "no").lower() not in ("no", "false", "0")


@lru_cache(maxsize=8)
def _by_name(paths: tuple[str, ...]) -> tuple[dict[str, str], dict[str, list[str]]]:
    whole, undated = {folded(path): path for path in paths if is_ticket(path)}, dict[str, list[str]]()
    for name, path in whole.items():
        undated.setdefault(_DATED.sub("", name, 1), []).append(path)
    return whole, undated


class Names:
    """Finds tickets by file name, with or without folder, date and extension."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._whole, self._undated = _by_name(tuple(paths))

    def matching(self, name: str) -> list[str]:
        wanted = folded(name)
        return [self._whole[wanted]] if wanted in self._whole else list(self._undated.get(wanted, ()))

    def fitting(self, part: str) -> list[str]:
        wanted = folded(part)
        return self.matching(part) or [
            path for whole, path in self._whole.items() if wanted and wanted in whole
        ]

    def one(self, name: str) -> str:
        """What a person typed: any part of the name will do, if it fits one ticket only."""
        found = self.fitting(name)
        if not found:
            raise UnknownTarget(f"There is no ticket {name[:120]!r}. `shiftboss ticket list` shows them.")
        if len(found) > 1:
            some = ", ".join(map(stem, found[:5])) + (", …" if len(found) > 5 else "")
            raise InvalidInput(
                f"{name[:120]!r} fits {len(found)} tickets: {some}", category="ambiguousTarget"
            )
        return found[0]


def resolve(snapshot: Snapshot, name: str) -> str:
    path = f"{FOLDER}/{stem(name)}.md"
    if is_ticket(path) and snapshot.read(path) is not None:
        return path
    names = Names(snapshot.names(FOLDER))
    path = names.one(name)
    # The whole name of a closed ticket is no abbreviation of an open one, such as its namesake "-2".
    if not names.matching(name) and once_existed(snapshot, name.strip()):
        raise UnknownTarget(f"The ticket {stem(name)} is closed. Did you mean {stem(path)}?")
    return path


def once_existed(snapshot: Snapshot, name: str) -> bool:
    pattern = re.sub(r"([][*?\\])", r"\\\1", stem(name))
    return snapshot.once_had(f"{FOLDER}/{pattern}.md", f"{FOLDER}/????-??-???{pattern}.md")


def read(snapshot: Snapshot, path: str) -> Document:
    if (text := snapshot.read(path)) is None:
        raise UnknownTarget(f"There is no ticket {path}.")
    if why := problem(text):
        raise InvalidInput(f"{path} cannot be read: {why}.")
    return Document(text)


def split(text: str) -> tuple[str, str]:
    """A task's title and the rest. Nothing is lost when the first line is too long for a title."""
    first, _, rest = text.strip().partition("\n")
    heading = re.sub(r"^#+\s+", "", first)
    title = first_line(heading, 100) or "Untitled"
    return title, rest.strip("\n") if title == " ".join(heading.split()) else text.strip()


def path_for(title: str, today: date, number: int = 1) -> str:
    return f"{FOLDER}/{today.isoformat()}_{slug(title) or 'task'}{f'-{number}' if number > 1 else ''}.md"


def likely_files(text: str, today: date) -> tuple[str, ...]:
    """All that adding a ticket and starting on it will read, for one process to fetch."""
    path = path_for(split(text)[0], today)
    return path, plan_path(path), claims.path_for(path), queue.PATH


def add(snapshot: Snapshot, text: str, today: date, fields: Mapping[str, object]) -> str:
    """Store text, whole, as a new ticket whose title is its first line. Returns its path."""
    snapshot.load(*likely_files(text, today))
    title, body = split(text)
    path = path_for(title, today)
    if snapshot.read(path) is not None:
        taken = {folded(name) for name in snapshot.names(FOLDER)}
        path = next(p for n in itertools.count(2) if folded(p := path_for(title, today, n)) not in taken)
    ticket = Document(f"# {title}\n")
    ticket.rewrite(body)
    for name, value in fields.items():
        ticket.set(name, value)
    if why := problem(str(ticket)):
        raise InvalidInput(f"The text cannot be a ticket: {why}.")
    snapshot.changes[path] = str(ticket)
    return path


def edit(
    snapshot: Snapshot,
    path: str,
    *,
    title: str | None = None,
    body: str | None = None,
    fields: Mapping[str, object] | None = None,
) -> None:
    """A field that is None is removed."""
    ticket = read(snapshot, path)
    if title is not None and first_line(title, 200) != ticket.title:
        ticket.retitle(first_line(title, 200))
    if body is not None and body != ticket.body:
        ticket.rewrite(body)
    for name, value in (fields or {}).items():
        ticket.set(name, value)
    replace(snapshot, path, str(ticket))


def replace(snapshot: Snapshot, path: str, text: str) -> None:
    """Its plan and its place in the queue follow the new text."""
    if why := problem(text):
        raise InvalidInput(f"The new text of {path} cannot be used: {why}.")
    snapshot.load(path, plan_path(path), queue.PATH)
    old, new = Document(snapshot.read(path) or ""), Document(text)
    snapshot.write(path, text)
    if old.items("after") != new.items("after"):
        _refuse_cycle(snapshot, path)
    if (old.title, old.body) != (new.title, new.body) and (written := snapshot.read(plan_path(path))):
        plan = Document(written)
        plan.set("Outdated", "yes")
        snapshot.write(plan_path(path), str(plan))
    if priority_of(old) != priority_of(new) and (entry := queue.find(snapshot, queue_key(path))):
        queue.move(snapshot, entry, priority_of(new))


def after_field(snapshot: Snapshot, names: Sequence[str]) -> str | None:
    return ", ".join(dict.fromkeys(stem(resolve(snapshot, name)) for name in names)) or None


def queue_key(path: str) -> str:
    return unicodedata.normalize("NFC", path)


def enqueue(
    snapshot: Snapshot, path: str, priority: int | None = None, *, first: bool = False, notes: str = ""
) -> queue.Entry:
    """Queueing a delivered or declined ticket asks for its work anew."""
    ticket = read(snapshot, path)
    if ticket.get("delivered") or ticket.get("declined"):
        edit(snapshot, path, fields={"Delivered": None, "Declined": None})
    entry = queue.Entry(
        queue.link_to(path, ticket.title), priority_of(ticket) if priority is None else priority, notes
    )
    queue.add(snapshot, entry, first=first)
    return queue.find(snapshot, entry.key) or entry


def write_plan(snapshot: Snapshot, path: str, text: str, effort: int | None, uncertainty: int | None) -> None:
    title, plan = read(snapshot, path).title, Document(text)
    if not re.search(r"(?m)^# ", text):
        plan = Document(f"# [Plan] {title}\n")
        plan.rewrite(text)
    for name, value in (("Effort", effort), ("Uncertainty", uncertainty)):
        if value is not None:
            plan.set(name, value)
    plan.set("Outdated", None)
    snapshot.write(plan_path(path), str(plan).rstrip("\n") + "\n")


def close(snapshot: Snapshot, path: str) -> None:
    """The ticket, its plan, its claim and its entry go. Git's history keeps them."""
    files = (path, plan_path(path), claims.path_for(path))
    snapshot.load(*files, queue.PATH)
    for file in files:
        snapshot.write(file, None)
    queue.remove(snapshot, queue_key(path))


def _refuse_cycle(snapshot: Snapshot, path: str) -> None:
    names, seen, ahead = Names(snapshot.names(FOLDER)), set[str](), [path]
    while ahead:
        waiting = ahead.pop()
        for name in Document(snapshot.read(waiting) or "").items("after"):
            if path in names.matching(name):
                raise InvalidInput(f"{stem(path)} would wait on itself, by way of {stem(waiting)}.")
            ahead += set(names.matching(name)) - seen
            seen.update(ahead)
