"""Claim and release tickets and queue entries, and close a ticket."""

from collections.abc import Callable

from pydantic import Field

from shiftboss.actions.backlog import Where, Written, open_desk, outcome, record_write
from shiftboss.actions.queue import OneEntry
from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, action
from shiftboss.actions.tickets import OneTicket
from shiftboss.backlog import claims, lookup, tickets
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.config.fields import Duration
from shiftboss.delivery.tickets.desk import Desk
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.threads import IS_OPEN
from shiftboss.model.clock import DAY, iso
from shiftboss.model.errors import InvalidInput, Unavailable
from shiftboss.model.text import first_line
from shiftboss.model.values import Instant
from shiftboss.store.tables.work import threads

# The name of what is claimed, and the path of its claim.
_Target = Callable[[Snapshot], tuple[str, str]]


class AsHolder(Where):
    # Default: git's user.email.
    holder: str | None = Field(None, pattern=r"^\S[^\r\n]{0,99}$")


class Taking(AsHolder):
    lease: Duration = DAY


class Forcing(AsHolder):
    # Even if another holder has claimed it.
    force: bool = False


class TicketClaim(OneTicket, Taking):
    pass


class EntryClaim(OneEntry, Taking):
    pass


class TicketRelease(OneTicket, Forcing):
    pass


class EntryRelease(OneEntry, Forcing):
    pass


class Claimed(Written):
    target: str
    holder: str | None
    until: Instant | None = None


class Closed(Written):
    ticket: str


@action("tickets.claim", callers=[OPERATOR, OUTSIDE], writes=True)
def claim_ticket(fleet: Fleet, caller: Caller, params: TicketClaim) -> Claimed:
    """Claim a ticket, so that nobody else works on it until the lease ends. Claiming it again renews it."""
    return _claim(open_desk(fleet, caller, params), caller, params, _ticket(params.ticket))


@action("queue.claim", callers=[OPERATOR, OUTSIDE], writes=True)
def claim_entry(fleet: Fleet, caller: Caller, params: EntryClaim) -> Claimed:
    """Claim a queue entry, which may be free text."""
    return _claim(open_desk(fleet, caller, params), caller, params, _entry(params.entry))


@action("tickets.release", callers=[OPERATOR, OUTSIDE], writes=True)
def release_ticket(fleet: Fleet, caller: Caller, params: TicketRelease) -> Claimed:
    """Give up a claim on a ticket. A project's operator can release anyone's."""
    return _release(open_desk(fleet, caller, params), caller, params, _ticket(params.ticket))


@action("queue.release", callers=[OPERATOR, OUTSIDE], writes=True)
def release_entry(fleet: Fleet, caller: Caller, params: EntryRelease) -> Claimed:
    """Give up a claim on a queue entry. A project's operator can release anyone's."""
    return _release(open_desk(fleet, caller, params), caller, params, _entry(params.entry))


@action("tickets.close", callers=[OPERATOR], writes=True)
def close(fleet: Fleet, caller: Caller, params: TicketRelease) -> Closed:
    """Remove a ticket with its plan, its claim and its entry, and end the work on it here."""
    desk = open_desk(fleet, caller, params)

    def write(snapshot: Snapshot) -> str:
        path = tickets.resolve(snapshot, params.ticket)
        held = claims.live(snapshot, claims.path_for(path), fleet.clock())
        if held and not (params.force or held.holder == _holder(desk, params) or _own_thread(desk, held)):
            raise _taken(path, held, " To close it all the same, add --force.")
        tickets.close(snapshot, path)
        return path

    path = desk.change(f"close {params.ticket}", write)
    desk.call_off(tickets.queue_key(path))
    record_write(desk, caller, "ticket.removed", f"Closed {tickets.stem(path)}", ticket=path)
    return Closed.model_validate({"ticket": path, **outcome(desk)})


def _ticket(name: str) -> _Target:
    def find(snapshot: Snapshot) -> tuple[str, str]:
        path = tickets.resolve(snapshot, name)
        return path, claims.path_for(path)

    return find


def _entry(text: str) -> _Target:
    find_entry = lookup.entry_finder(text)

    def find(snapshot: Snapshot) -> tuple[str, str]:
        entry = find_entry(snapshot)
        if entry.ticket:
            return _ticket(entry.ticket)(snapshot)
        return first_line(entry.title), claims.path_for_text(entry.key)

    return find


def _claim(desk: Desk, caller: Caller, params: Taking, find: _Target) -> Claimed:
    holder = _holder(desk, params)

    def write(snapshot: Snapshot) -> tuple[str, claims.Claim]:
        target, path = find(snapshot)
        held = claims.take(snapshot, path, holder, desk.fleet.clock(), params.lease)
        if held.holder != holder:
            raise _taken(target, held)
        return target, held

    target, held = desk.change(f"claim {_named(params)}", write, push="or_fail")
    record_write(desk, caller, "claim.taken", f"{holder} has claimed {target}")
    return Claimed.model_validate({"target": target, "holder": holder, "until": held.until, **outcome(desk)})


def _release(desk: Desk, caller: Caller, params: Forcing, find: _Target) -> Claimed:
    may_force = caller.kind == OPERATOR and (params.force or (desk.project and not params.holder))

    def write(snapshot: Snapshot) -> tuple[str, str | None]:
        target, path = find(snapshot)
        held = claims.live(snapshot, path, desk.fleet.clock())
        if held and (thread := _own_thread(desk, held)):
            raise InvalidInput(
                f"t{thread} of this machine is working on {target}. Reject its gate, or stop and dismiss it.",
                category="claimed",
            )
        if held and held.holder != _holder(desk, params) and not may_force:
            raise _taken(
                target, held, " To release it all the same, add --force." if caller.kind == OPERATOR else ""
            )
        snapshot.write(path, None)
        return target, held.holder if held else None

    target, holder = desk.change(f"release {_named(params)}", write)
    if holder:
        record_write(desk, caller, "claim.released", f"Released {holder}'s claim on {target}")
    return Claimed.model_validate({"target": target, "holder": holder, **outcome(desk)})


def _named(params: AsHolder) -> str:
    return str(getattr(params, "ticket", None) or getattr(params, "entry", ""))


def _holder(desk: Desk, params: AsHolder) -> str:
    return first_line(params.holder or desk.branch.repository.settings().author_email)


def _own_thread(desk: Desk, claim: claims.Claim) -> int | None:
    with desk.fleet.store.read() as tx:
        thread = tx.first(threads.select().where(IS_OPEN, threads.c.uid == claim.holder.rpartition("-")[2]))
    return thread.id if thread and thread.state != "done" else None


def _taken(target: str, claim: claims.Claim, hint: str = "") -> Unavailable:
    return Unavailable(
        f"{claim.holder} has claimed {target} until {iso(claim.until)}.{hint}", category="claimed"
    )
