"""Perform approved proposals. The approval is the recorded intent; a performer looks before it repeats."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import sqlalchemy as sa

from shiftboss.delivery.authority import has_new_settings, is_paused, standing_approval
from shiftboss.delivery.proposals import UNDECIDING, record
from shiftboss.fleet.core import Fleet
from shiftboss.github.errors import Declined, NotNow
from shiftboss.model.clock import DAY, MINUTE, backoff
from shiftboss.model.errors import Refusal, Unavailable
from shiftboss.model.files import locked
from shiftboss.model.signals import Signal
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals

_FAILURES_UNTOLD = 3
_APPROVED = sa.select(*proposals.c["id", "project", "agent"]).where(proposals.c.state == "approved")


class Bounced(Refusal):
    """It cannot be done as things stand, so it returns to its gate, where only the operator can pass it."""


class Obsolete(Refusal):
    """What was approved no longer exists, as when a pull request's head has moved."""


class NotYet(Unavailable):
    """It stays approved, and is tried again at the next poll."""


class _Paused(NotYet):
    pass


class _Unassessed(Bounced):
    """Nothing has failed, so the policy may approve it again once it has been assessed."""


class _Wait(NamedTuple):
    until: float = 0
    # None while GitHub's own signal explains it.
    reason: str | None = None
    failures: int = 0
    is_pause: bool = False


class _Postponed(dict[int, _Wait]):
    pass


def perform_approved(fleet: Fleet) -> float | None:
    with fleet.store.read() as tx:
        approved = tx.all(_APPROVED)
        due = {}
        for each in approved:
            wait = fleet.memory(_Postponed).get(each.id, _Wait())
            due[each.id] = 0 if wait.is_pause and not is_paused(tx, each) else wait.until
    for proposal in approved:
        if due[proposal.id] <= tx.now:
            fleet.tasks.spawn(f"performing g{proposal.id}", _perform_or_postpone, fleet, proposal)
    return min((until for until in due.values() if until > tx.now), default=None)


def waiting_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    for proposal_id, wait in fleet.memory(_Postponed).copy().items():
        if wait.reason and (proposal := tx.find(proposals, id=proposal_id, state="approved")):
            yield Signal(
                kind="approved_waiting",
                group="needs_you" if tx.now - proposal.decided_at > DAY else "watching",
                subject=f"g{proposal.id}",
                headline=f"{proposal.title}. {wait.reason}",
                agent=proposal.agent,
                project=proposal.project,
                since=proposal.decided_at,
            )


def project_turn(fleet: Fleet, project: str | None) -> AbstractContextManager[int]:
    """One write at a time for each project, whether the approving command or the daemon does it."""
    return locked(fleet.home.root / "locks" / f"perform-{project}")


def perform(fleet: Fleet, approved: Row) -> Row:
    with project_turn(fleet, approved.project):
        with fleet.store.read() as tx:
            proposal = tx.get(proposals, approved.id)
        if proposal.state != "approved":
            return proposal
        performer = fleet.performers[proposal.class_name]
        try:
            result = performer.perform(fleet, proposal)
        except (Bounced, Declined, Obsolete) as refusal:
            with fleet.store.write() as tx:
                return _give_up(tx, proposal, refusal)
        with fleet.store.write() as tx:
            tx.update(proposals, proposal.id, state="performed", result=result, failure=None)
            proposal = tx.get(proposals, proposal.id)
            what = "Delivered" if "commit" in proposal.payload else "Performed"
            record(tx, proposal, "proposal.performed", what, result=result, decidedBy=proposal.decided_by)
            performer.performed(fleet, tx, proposal)
        return proposal


def require_authority(fleet: Fleet, proposal: Row) -> None:
    """An approval in advance holds only while it would be given again."""
    by_operator = proposal.decided_by == "operator"
    with fleet.store.read() as tx:
        if (proposal.reason or not by_operator) and is_paused(tx, proposal):
            raise _Paused("It goes ahead once the pause is over.")
        if by_operator:
            return
        project = fleet.config.projects.get(proposal.project)
        if has_new_settings(project, proposal):
            raise _Unassessed("The project's settings have changed.")
        if not standing_approval(tx, project, proposal)[0]:
            raise Bounced(f"The {proposal.decided_by} that approved it no longer covers it.")


def intent(fleet: Fleet, proposal: Row, look: Callable[[], Any]) -> Any:
    """The point of no return.

    Returns what `look` saw before the first attempt, so that a later one can tell what is its own doing.
    """
    if proposal.intent:
        return proposal.intent["before"]
    require_authority(fleet, proposal)
    before = look()
    with fleet.store.write(quiet=True) as tx:
        tx.update(proposals, proposal.id, intent={"before": before})
    return before


def _perform_or_postpone(fleet: Fleet, approved: Row) -> None:
    postponed = fleet.memory(_Postponed)
    try:
        perform(fleet, approved)
        postponed.pop(approved.id, None)
    except NotNow as wait:
        # The reads before a write end the client's backoff. One that keeps failing would hold up all others.
        failures = postponed.get(approved.id, _Wait()).failures + 1
        until = max(wait.until, fleet.clock() + backoff(failures, first=15, most=10 * MINUTE))
        is_told = failures > _FAILURES_UNTOLD and wait.cause != "login"
        postponed[approved.id] = _Wait(until, f"{wait}, so it is tried again." if is_told else None, failures)
    except NotYet as wait:
        until = fleet.clock() + fleet.config.github.poll_every
        postponed[approved.id] = _Wait(until, str(wait), is_pause=isinstance(wait, _Paused))


def _give_up(tx: Tx, proposal: Row, refusal: Refusal) -> Row:
    if isinstance(refusal, Obsolete):
        tx.update(proposals, proposal.id, state="refused", failure=str(refusal))
        record(tx, proposal, "proposal.refused", f"Refused ({refusal})")
    elif isinstance(refusal, _Unassessed):
        tx.update(proposals, proposal.id, state="assessing", **UNDECIDING)
        record(tx, proposal, "gate.assessed", "To be assessed under the new settings")
    else:
        tx.update(proposals, proposal.id, state="assessing", failure=str(refusal), **UNDECIDING)
        record(tx, proposal, "proposal.failed", "Could not be performed", failure=str(refusal))
    return tx.get(proposals, proposal.id)
