"""Read and write tickets and their plans."""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Annotated

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from shiftboss.actions.backlog import Where, Written, granted, open_desk, outcome, record_write, refuse_flood
from shiftboss.actions.registry import AGENT, OPERATOR, OUTSIDE, Caller, action
from shiftboss.backlog import claims, queue, tickets
from shiftboss.backlog.document import Document
from shiftboss.backlog.drafts import Draft, read_draft
from shiftboss.backlog.snapshot import Snapshot, encode
from shiftboss.delivery.tickets.backlogs import today
from shiftboss.delivery.tickets.desk import Desk
from shiftboss.delivery.tickets.index import Index
from shiftboss.delivery.tickets.readiness import Readiness
from shiftboss.delivery.tickets.standing import State, progress_by_entry, state_of
from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import Forbidden, InvalidInput
from shiftboss.model.text import count, storable
from shiftboss.model.values import GateId, Instant, Text, ThreadId, Value
from shiftboss.store.database import Row
from shiftboss.store.tables import backlog as tables
from shiftboss.store.tables.work import threads

MOST_IMPORTED = 5_000
EVERYONE = (OPERATOR, OUTSIDE, AGENT)
Score = Annotated[int, Field(ge=0, le=10)]
Word = Annotated[str, Field(min_length=1, max_length=300)]
_LIGHT = (
    "path",
    "title",
    "priority",
    "topics",
    "after",
    "waiting",
    "base",
    "delivered",
    "problem",
    "planned",
    "outdated",
)


class TicketView(Value):
    file: str
    title: str
    summary: str
    state: State
    priority: int
    topics: list[str]
    date: str | None
    # The open tickets that it waits on.
    after: list[str]
    waiting: str | None
    github: str | None
    issue: str | None
    planned: bool
    outdated: bool
    effort: int | None
    uncertainty: int | None
    queued: bool
    locked: bool
    locked_by: str | None
    locked_until: Instant | None
    # Where it was delivered.
    branch: str | None
    thread: ThreadId | None
    gate: GateId | None
    problem: str | None


class TicketFilter(Where):
    state: State | None = None
    topic: str | None = None
    search: str | None = None
    planned: bool | None = None
    issue: SkipJsonSchema[str | None] = None
    offset: int = Field(0, ge=0)
    limit: int = Field(100, ge=1, le=100_000)


class Tickets(Written):
    tickets: list[TicketView]
    total: int


class OneTicket(Where):
    ticket: Word


class TicketDetail(Written):
    ticket: TicketView
    text: str
    body: str
    plan: str | None
    # Hand it to `tickets.edit` with a whole new text, so that nobody's change is overwritten.
    version: str


class Changed(Written):
    ticket: TicketView


class NewTicket(Where):
    text: Text = Field(description="The first line is the title")
    priority: Score = queue.DEFAULT_PRIORITY
    topics: list[Word] = []
    after: list[Word] = Field([], description="Tickets that it waits on")
    queue: SkipJsonSchema[bool] = False


class Import(NewTicket):
    # Each waits on the one above it.
    chain: bool = False


class Imported(Written):
    tickets: list[str]


class Edit(OneTicket):
    title: Word | None = None
    body: Text | None = None
    priority: Score | None = None
    # Empty removes them.
    topics: list[Word] | None = None
    after: list[Word] | None = None
    waiting: str | None = Field(None, max_length=300)
    # The whole file, in place of the fields above.
    text: Text | None = None
    version: str | None = None


class Plan(OneTicket):
    text: Text
    effort: Score | None = Field(None, description="0 is trivial, 10 takes months")
    uncertainty: Score | None = Field(None, description="0 needs no human decision")


@action("tickets.list", callers=EVERYONE, writes=False, unless=granted("tickets.list", "manager"))
def list_tickets(fleet: Fleet, caller: Caller, params: TicketFilter) -> Tickets:
    """Open tickets, newest first."""
    desk = open_desk(fleet, caller, params)
    desk.catch_up()
    listing = _Listing(desk)
    found = sorted(listing.matching(params), reverse=True)
    page = listing.views(found[params.offset : params.offset + params.limit])
    return Tickets.model_validate({"tickets": page, "total": len(found), **outcome(desk)})


@action("tickets.show", callers=EVERYONE, writes=False, unless=granted("tickets.show", "manager"))
def show(fleet: Fleet, caller: Caller, params: OneTicket) -> TicketDetail:
    """One ticket with its text and its plan."""
    desk = open_desk(fleet, caller, params)
    desk.catch_up()
    listing = _Listing(desk)
    path, snapshot = (
        tickets.Names(row.path for row in listing.rows).one(params.ticket),
        listing.index.snapshot,
    )
    snapshot.load(path, tickets.plan_path(path))
    text, plan = (snapshot.read(path) or "")[: tickets.MAX_CHARACTERS], snapshot.read(tickets.plan_path(path))
    texts = {"text": storable(text), "body": storable(Document(text).body), "plan": plan and storable(plan)}
    return TicketDetail.model_validate(
        {"ticket": listing.views([path])[0], "version": _version(text), **texts, **outcome(desk)}
    )


@action("tickets.add", callers=EVERYONE, writes=True, unless=granted("tickets.add"))
def add(fleet: Fleet, caller: Caller, params: NewTicket) -> Changed:
    """Write a new ticket."""
    if params.queue and caller.kind == AGENT:
        raise Forbidden("An agent cannot queue a ticket of its own.")
    refuse_flood(fleet, caller)
    draft = Draft(params.text) if caller.kind == AGENT else read_draft(params.text)
    desk, title = open_desk(fleet, caller, params), draft.title

    def write(snapshot: Snapshot) -> str:
        path = tickets.add(snapshot, draft.text, today(fleet), draft.fields_with(**_fields(snapshot, params)))
        if params.queue:
            tickets.enqueue(snapshot, path)
        return path

    path = desk.change(f"ticket add: {title}", write, automatic=caller.kind == AGENT)
    record_write(
        desk, caller, "ticket.added", f"New ticket: {title}", ticket=path, **_payload(caller, params.text)
    )
    return changed(desk, path)


@action("tickets.import", callers=[OPERATOR, OUTSIDE], writes=True)
def import_list(fleet: Fleet, caller: Caller, params: Import) -> Imported:
    """Write a ticket for each item of a Markdown list, in one commit. Its indented lines are the body."""
    items = queue.parse(params.text, params.priority)
    if not 0 < len(items) <= MOST_IMPORTED:
        limit = f"Give a Markdown list of 1 to {MOST_IMPORTED:,}, each starting with - or a number"
        raise InvalidInput(f"The text has {count(len(items), 'open item')}. {limit}.")
    desk, day = open_desk(fleet, caller, params), today(fleet)
    texts = [f"{item.text}\n{item.notes}" for item in items]

    def write(snapshot: Snapshot) -> list[str]:
        fields, paths = _fields(snapshot, params), list[str]()
        snapshot.load(*(file for text in texts for file in tickets.likely_files(text, day)))
        for item, text in zip(items, texts, strict=True):
            after = {"After": tickets.stem(paths[-1])} if params.chain and paths else {}
            paths.append(tickets.add(snapshot, text, day, fields | {"Priority": item.priority} | after))
        if params.queue:
            links = (
                queue.link_to(path, tickets.split(text)[0]) for path, text in zip(paths, texts, strict=True)
            )
            queue.add(
                snapshot, *(queue.Entry(link, item.priority) for link, item in zip(links, items, strict=True))
            )
        return paths

    paths = desk.change(f"ticket add: {count(len(items), 'ticket')}", write)
    record_write(desk, caller, "ticket.added", f"{count(len(paths), 'new ticket')} from a list")
    imported = Imported.model_validate({"tickets": paths, **outcome(desk)})
    if prose := queue.prose_lines(params.text):
        imported.warnings.append(
            f"No ticket has the text outside the list: {count(len(prose), 'line')}, from line {prose[0]}."
        )
    return imported


@action("tickets.edit", callers=[OPERATOR, OUTSIDE], writes=True)
def edit(fleet: Fleet, caller: Caller, params: Edit) -> Changed:
    """Change what is given, and keep every other line. A changed text marks the ticket's plan outdated."""
    desk = open_desk(fleet, caller, params)

    def write(snapshot: Snapshot) -> str:
        path = tickets.resolve(snapshot, params.ticket)
        old = snapshot.read(path) or ""
        if params.version not in (None, _version(old)):
            raise InvalidInput(f"{path} was changed meanwhile. Edit it again.", category="staleVersion")
        if params.text is not None:
            tickets.replace(
                snapshot, path, f"{params.text}\n".replace("\n", "\r\n" if "\r\n" in old else "\n")
            )
        fields: dict[str, object] = {
            "Priority": params.priority,
            "Topics": params.topics and _topics(params.topics),
            "After": params.after and tickets.after_field(snapshot, params.after),
            "Waiting": params.waiting,
        }
        given = {name: value if value != [] else None for name, value in fields.items() if value is not None}
        tickets.edit(snapshot, path, title=params.title, body=params.body, fields=given)
        return path

    path = desk.change(f"ticket edit: {params.ticket}", write)
    record_write(desk, caller, "ticket.edited", f"Edited {tickets.stem(path)}", ticket=path)
    return changed(desk, path)


@action("tickets.plan", callers=EVERYONE, writes=True, unless=granted("tickets.plan"))
def plan(fleet: Fleet, caller: Caller, params: Plan) -> Changed:
    """Store a ticket's plan, in place of any earlier one."""
    refuse_flood(fleet, caller)
    desk = open_desk(fleet, caller, params)
    with fleet.store.read() as tx:
        own = tx.get(threads, caller.thread_id).data.get("ticket") if caller.thread_id else None

    def write(snapshot: Snapshot) -> str:
        path = tickets.resolve(snapshot, params.ticket)
        if caller.kind == AGENT and path != own:
            raise Forbidden(f"This beat plans {own} only.")
        tickets.write_plan(snapshot, path, params.text, params.effort, params.uncertainty)
        return path

    path = desk.change(f"plan {params.ticket}", write, automatic=caller.kind == AGENT)
    record_write(
        desk,
        caller,
        "plan.written",
        f"Planned {tickets.stem(path)}",
        ticket=path,
        **_payload(caller, params.text),
    )
    return changed(desk, path)


def changed(desk: Desk, path: str) -> Changed:
    return Changed.model_validate({"ticket": _Listing(desk).views([path])[0], **outcome(desk)})


class _Listing:
    """Filters on the light columns, and reads whole rows for one page only."""

    def __init__(self, desk: Desk) -> None:
        self.fleet = desk.fleet
        self.index: Index = desk.index()
        self.queued = {entry.key for entry in queue.entries(self.index.snapshot)}
        with self.fleet.store.read() as tx:
            self.rows, self.progress = self.index.rows(tx, *_LIGHT), progress_by_entry(tx, desk.name)
        self.ready = Readiness(self.index, self.rows, tx.now)

    def matching(self, wanted: TicketFilter) -> Iterator[str]:
        rows: Sequence[Row] = self.rows
        if wanted.issue or wanted.search:
            with self.fleet.store.read() as tx:
                rows = self.index.rows(
                    tx, where=[tables.tickets.c.issue == wanted.issue] if wanted.issue else []
                )
        words, topic = (wanted.search or "").casefold().split(), (wanted.topic or "").casefold()
        for row in rows:
            if (
                (not topic or topic in row.topics.casefold().split(","))
                and (wanted.planned is None or wanted.planned == (row.planned and not row.outdated))
                and (not wanted.state or wanted.state == self.state(row))
                and (not words or all(w in f"{row.path} {row.title} {row.summary}".casefold() for w in words))
            ):
                yield row.path

    def state(self, row: Row) -> State:
        key, claim = (
            tickets.queue_key(row.path),
            self.index.live_claim(claims.path_for(row.path), self.ready.now),
        )
        if row.problem:
            return "unreadable"
        held, queued = bool(row.waiting or (row.after and self.ready.open_parents(row))), key in self.queued
        return state_of(
            self.progress.get(key), claim, queued=queued, held=held, delivered=bool(row.delivered)
        )

    def views(self, paths: list[str]) -> list[TicketView]:
        few = [tables.tickets.c.path.in_(paths)] if len(paths) <= 500 else []
        with self.fleet.store.read() as tx:
            rows = {row.path: row for row in self.index.rows(tx, where=few)}
        return [self._view(rows[path]) for path in paths if path in rows]

    def _view(self, row: Row) -> TicketView:
        key, claim = (
            tickets.queue_key(row.path),
            self.index.live_claim(claims.path_for(row.path), self.ready.now),
        )
        progress, delivery = self.progress.get(key), tickets.delivery_of(row.delivered)
        return TicketView.model_construct(
            **{
                name: getattr(row, name)
                for name in ("title", "summary", "priority", "waiting", "github", "issue")
            },
            **{
                name: getattr(row, name)
                for name in ("planned", "outdated", "effort", "uncertainty", "problem")
            },
            file=row.path,
            state=self.state(row),
            topics=row.topics.split(",") if row.topics else [],
            date=tickets.date_of(row.path),
            after=self.ready.open_parents(row),
            queued=key in self.queued,
            locked=bool(claim),
            locked_by=claim and claim.holder,
            locked_until=claim and claim.until,
            branch=delivery and delivery.branch,
            thread=progress and progress.thread,
            gate=progress and progress.gate,
        )


def _fields(snapshot: Snapshot, params: NewTicket) -> dict[str, object]:
    after = tickets.after_field(snapshot, params.after)
    priority = params.priority if "priority" in params.model_fields_set else None
    return {"Priority": priority, "Topics": _topics(params.topics), "After": after}


def _topics(topics: list[str]) -> str | None:
    return f"[{', '.join(topics)}]" if topics else None


def _payload(caller: Caller, text: str) -> dict[str, object]:
    """What an agent has written is recorded in full."""
    return {"text": text} if caller.kind == AGENT else {}


def _version(text: str) -> str:
    return hashlib.sha256(encode(text)).hexdigest()[:16]
