"""Read and change the queue."""

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from shiftboss.actions.backlog import Where, Written, granted, open_desk, outcome, record_write, refuse_flood
from shiftboss.actions.registry import AGENT, OPERATOR, OUTSIDE, Caller, action
from shiftboss.actions.tickets import EVERYONE, Score, Word
from shiftboss.backlog import claims, lookup, queue, tickets
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.delivery.tickets.desk import Desk
from shiftboss.delivery.tickets.readiness import COLUMNS, Readiness
from shiftboss.delivery.tickets.standing import State, progress_by_entry, state_of
from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import Forbidden, InvalidInput
from shiftboss.model.text import first_line, storable
from shiftboss.model.values import GateId, Text, ThreadId, Value
from shiftboss.store.tables.work import threads


class EntryView(Value):
    position: int
    text: str
    priority: int
    title: str
    ticket: str | None
    notes: str
    state: State
    claimed_by: str | None
    thread: ThreadId | None
    gate: GateId | None


class Page(Where):
    offset: int = Field(0, ge=0)
    limit: int = Field(200, ge=1)


class Entries(Written):
    entries: list[EntryView]
    total: int


class NewEntry(Where):
    ticket: Word | None = None
    # Free text, unless it is one word that names a ticket. Lines after the first are its notes.
    text: SkipJsonSchema[Text | None] = None
    priority: Score | None = Field(None, description="Default: the ticket's own")
    first: SkipJsonSchema[bool] = False


class OneEntry(Where):
    # Its position, its text, or a part of that which fits one entry only.
    entry: Text


class Move(OneEntry):
    priority: Score | None = None
    first: bool = False
    before: Text | None = None
    after: Text | None = None


class Placed(Written):
    # Null if another machine has taken it out already.
    entry: EntryView | None
    changed: bool = True


class Removed(Written):
    text: str
    title: str


@action("queue.list", callers=EVERYONE, writes=False, unless=granted("queue.list", "manager"))
def list_entries(fleet: Fleet, caller: Caller, params: Page) -> Entries:
    """The queue, in working order. An entry stays in it until its work is delivered or turned down."""
    desk = open_desk(fleet, caller, params)
    desk.catch_up()
    views, total = _views(desk, slice(params.offset, params.offset + params.limit))
    return Entries.model_validate({"entries": views, "total": total, **outcome(desk)})


@action("queue.add", callers=EVERYONE, writes=True, unless=granted("queue.add"))
def add(fleet: Fleet, caller: Caller, params: NewEntry) -> Placed:
    """Queue a ticket."""
    if bool(params.ticket) == bool(params.text):
        raise InvalidInput("Give either a ticket or a text.")
    refuse_flood(fleet, caller)
    desk, allowed = open_desk(fleet, caller, params), _allowed_tickets(fleet, caller)

    def wanted(snapshot: Snapshot) -> str | queue.Entry:
        if params.ticket:
            return tickets.resolve(snapshot, params.ticket)
        return lookup.ticket_or_entry(snapshot, params.text or "", params.priority)

    def write(snapshot: Snapshot) -> tuple[queue.Entry, bool]:
        target = wanted(snapshot)
        if allowed is not None and target not in allowed:
            raise Forbidden("This beat may queue only the tickets that it was shown.")
        if isinstance(target, str):
            target = tickets.enqueue(snapshot, target, params.priority, first=params.first)
        elif target.ticket:
            target = tickets.enqueue(
                snapshot, target.ticket, params.priority, first=params.first, notes=target.notes
            )
        else:
            queue.add(snapshot, target, first=params.first)
        return target, bool(snapshot.changes)

    subject = f"queue add: {params.ticket or params.text}"
    entry, is_new = desk.change(subject, write, automatic=caller.kind == AGENT)
    if not is_new:
        desk.finish_ending(entry.key)
        entry, is_new = desk.change(subject, write, automatic=caller.kind == AGENT)
    if is_new and caller.kind == AGENT:
        record_write(desk, caller, "queue.added", f"Triaged: {entry.title}", ticket=entry.ticket)
    return _placed(desk, entry.key, changed=is_new)


@action("queue.done", callers=[OPERATOR, OUTSIDE], writes=True)
def done(fleet: Fleet, caller: Caller, params: OneEntry) -> Removed:
    """Take an entry out of the queue, and end the work on it here. Its ticket stays open."""
    desk, find = open_desk(fleet, caller, params), lookup.entry_finder(params.entry)

    def write(snapshot: Snapshot) -> queue.Entry:
        entry = find(snapshot)
        _refuse_deciding(desk, caller, entry)
        queue.remove(snapshot, entry.key)
        if not entry.ticket:
            snapshot.write(claims.path_for_text(entry.key), None)
        return entry

    entry = desk.change(f"queue done: {params.entry}", write)
    desk.call_off(entry.key)
    record_write(desk, caller, "queue.removed", f"Out of the queue: {first_line(entry.title)}")
    return Removed.model_validate({"text": storable(entry.text), "title": entry.title, **outcome(desk)})


@action("queue.move", callers=[OPERATOR, OUTSIDE], writes=True)
def move(fleet: Fleet, caller: Caller, params: Move) -> Placed:
    """Move an entry: beside another, to the end of a priority, or first in that priority or the whole queue."""
    beside = params.before or params.after
    if bool(beside) == (params.priority is not None or params.first) or (params.before and params.after):
        raise InvalidInput("Say where to: a priority, first, before an entry, or after one.")
    desk = open_desk(fleet, caller, params)
    find, find_other = lookup.entry_finder(params.entry), lookup.entry_finder(beside or "1")

    def write(snapshot: Snapshot) -> str:
        entry = find(snapshot)
        if params.priority is not None:
            queue.move(snapshot, entry, params.priority, first=params.first)
        elif beside or find_other(snapshot).key != entry.key:
            queue.move_beside(snapshot, entry, find_other(snapshot), before=not params.after)
        return entry.key

    return _placed(desk, desk.change(f"queue move: {params.entry}", write))


def _allowed_tickets(fleet: Fleet, caller: Caller) -> list[str] | None:
    if caller.kind != AGENT:
        return None
    with fleet.store.read() as tx:
        thread = tx.find(threads, id=caller.thread_id)
    return list(thread.data.get("candidates", ())) if thread else []


def _refuse_deciding(desk: Desk, caller: Caller, entry: queue.Entry) -> None:
    with desk.fleet.store.read() as tx:
        thread = desk.thread_for(tx, entry.key)
    if caller.kind != OPERATOR and thread and thread.agent:
        raise Forbidden(f"Work on it has begun (t{thread.id}), so only the operator can take it out.")


def _placed(desk: Desk, key: str, *, changed: bool = True) -> Placed:
    views, _ = _views(desk, key)
    return Placed.model_validate({"entry": next(iter(views), None), "changed": changed, **outcome(desk)})


def _views(desk: Desk, which: slice | str) -> tuple[list[EntryView], int]:
    index = desk.index()
    if problem := queue.problem(index.snapshot):
        raise InvalidInput(f"{queue.PATH} cannot be read: {problem}.")
    entries = list(enumerate(queue.entries(index.snapshot), start=1))
    with desk.fleet.store.read() as tx:
        ready, progress = Readiness(index, index.rows(tx, *COLUMNS), tx.now), progress_by_entry(tx, desk.name)
    views = []
    for position, entry in (
        entries[which] if isinstance(which, slice) else (e for e in entries if e[1].key == which)
    ):
        ticket, own = ready.ticket_of(entry), progress.get(entry.key)
        claim = index.live_claim(ready.claim_path(entry), tx.now)
        held = bool(ready.hold(entry) or (ticket and ready.open_parents(ticket)))
        view = EntryView.model_construct(
            position=position,
            text=storable(entry.text),
            priority=entry.priority,
            title=entry.title,
            ticket=ticket.path if ticket else entry.ticket and entry.key,
            notes=storable(entry.notes),
            state=state_of(own, claim, queued=True, held=held),
            claimed_by=claim and claim.holder,
            thread=own and own.thread,
            gate=own and own.gate,
        )
        views.append(view)
    return views, len(entries)
