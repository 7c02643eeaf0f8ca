"""The daemon's own entries on the branch: a card for each run, and claims that say how the work stands."""

import socket
from contextlib import suppress

import sqlalchemy as sa

from shiftboss.backlog import cards, claims
from shiftboss.backlog.branch import Branch
from shiftboss.backlog.origin import Unshared
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.config.project import Project
from shiftboss.delivery.proposals import UNDECIDED
from shiftboss.delivery.tickets.backlogs import KIND, branch_of, holder_name, remembered
from shiftboss.delivery.tickets.stacks import branch_name, commit_proposals
from shiftboss.delivery.tickets.sync import sync
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.threads import live_run, remember
from shiftboss.model.runs import Outcome
from shiftboss.model.secrets import redact
from shiftboss.model.text import count
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.backlog import unwritten_cards
from shiftboss.store.tables.work import runs, threads

_STATUSES = {"succeeded": "done", "failed": "failed"}
# So that a claim that cannot be renewed is not tried without pause.
_REST = 30
_YIELD = 1
_UNLAUNCHED = sa.select(runs.c.project).where(runs.c.status == "running", runs.c.launched_at.is_(None))


class _Rested(dict[str, float]):
    pass


def note_card(fleet: Fleet, tx: Tx, run: Row, outcome: Outcome) -> None:
    """Only work on the backlog has cards. A conversation's title, say, is nobody else's business."""
    if run.project and run.launched_at and tx.get(threads, run.thread_id).data.get("claim"):
        tx.insert(unwritten_cards, run_id=run.id, project=run.project)


def keep_records(fleet: Fleet) -> float | None:
    with fleet.store.read() as tx:
        waiting = {row.project for row in tx.all(sa.select(unwritten_cards.c.project))}
        # Cards can wait a moment for a run that is about to make its claim.
        starting = (
            {row.project for row in tx.all(_UNLAUNCHED.where(runs.c.started_at > tx.now - _YIELD))}
            if waiting
            else set()
        )
    rested, due = fleet.memory(_Rested), [tx.now + _YIELD] if waiting & starting else []
    for name, project in fleet.config.projects.items():
        due.append(max(remembered(fleet, name).renew_at, min(rested.get(name, 0), tx.now + _REST)))
        if name in waiting - starting or due[-1] <= tx.now:
            fleet.tasks.spawn(f"keeping the records of {name}", _keep, fleet, project)
    return min((instant for instant in due if instant > tx.now), default=None)


def cards_of(tx: Tx, *conditions: sa.ColumnElement[bool]) -> list[cards.Card]:
    ended = runs.select().where(runs.c.launched_at.is_not(None), runs.c.ended_at.is_not(None), *conditions)
    return [_card(tx, run, tx.get(threads, run.thread_id)) for run in tx.all(ended)]


def delivered_as(tx: Tx, thread: Row) -> dict[str, object]:
    """The branch of a ticket's thread and, once there is one, its pull request."""
    results = [p.result or {} for p in commit_proposals(tx, thread.id) if p.state == "performed"]
    merged = {key: value for result in reversed(results) for key, value in result.items()}
    request = merged.get("url") and {"number": merged.get("number"), "url": merged["url"]}
    return {"branch": merged.get("branch") or branch_name(thread), "pr": request or None}


def _card(tx: Tx, run: Row, thread: Row) -> cards.Card:
    own = {"agent": run.agent, "host": socket.gethostname(), "status": run.status, "failure": run.failure}
    return cards.Card.model_validate(
        {
            "id": cards.card_id(run.started_at, run.uid),
            "started_at": run.started_at,
            "ended_at": run.ended_at,
            "status": _STATUSES.get(run.status, "stopped"),
            "intent": redact(thread.title),
            "driver": run.provider,
            "model": run.model,
            "ticket": thread.data.get("ticket"),
            "cost": run.cost_usd,
            "caller": {key: value for key, value in own.items() if value},
        }
        | (delivered_as(tx, thread) if thread.kind == KIND else {})
    )


def _keep(fleet: Fleet, project: Project) -> None:
    """Cards and renewals share a commit."""
    branch = branch_of(fleet, project)
    with fleet.store.read() as tx:
        unwritten = [
            row.run_id for row in tx.all(unwritten_cards.select().filter_by(project=project.name).limit(500))
        ]
    written: list[cards.Card] = []

    def write_cards(snapshot: Snapshot) -> None:
        with fleet.store.read() as tx:
            written[:] = cards_of(tx, runs.c.id.in_(unwritten))
        cards.write(snapshot, written)

    def write_all(snapshot: Snapshot) -> dict[int, float]:
        write_cards(snapshot)
        return _renew(fleet, project, snapshot)

    subject, leases = f"logs: record {count(len(unwritten), 'run')}" if unwritten else "renew claims", None
    with suppress(Unshared):
        leases = _unless_troubled(branch).change(subject, write_all, automatic=True, push="or_fail")
    if leases is None:
        branch.change(subject, write_cards, automatic=True, push="later")
    with fleet.store.write(quiet=True) as tx:
        tx.change(unwritten_cards.delete().where(unwritten_cards.c.run_id.in_(unwritten)))
        for thread_id, until in (leases or {}).items():
            remember(tx, thread_id, claimed_until=until)
    sync(fleet, project)
    if remembered(fleet, project.name).renew_at <= fleet.clock():
        fleet.memory(_Rested)[project.name] = fleet.clock() + _REST


def _unless_troubled(branch: Branch) -> Branch:
    """The poll finds out when origin is back."""
    if branch.trouble:
        raise branch.trouble.with_traceback(None)
    return branch


def _renew(fleet: Fleet, project: Project, snapshot: Snapshot) -> dict[int, float]:
    """Rows are read in the writer's turn, so that a claim which was just released is not taken again."""
    begun = threads.select().where(
        threads.c.state.in_(("active", "stuck")),
        threads.c.kind == KIND,
        threads.c.project == project.name,
        threads.c.agent.is_not(None),
    )
    with fleet.store.read() as tx:
        holding = [
            (thread, _state(tx, thread)) for thread in tx.all(begun) if thread.data.get("claimed_until")
        ]
    snapshot.load(
        *(path for thread, _ in holding for path in (thread.data["claim"], thread.data["ticket"]) if path)
    )
    leases = {}
    for thread, state in holding:
        if thread.data["ticket"] and snapshot.read(thread.data["ticket"]) is None:
            continue
        lease = project.claim_lease if state == claims.WORKING else claims.LONG_LEASE
        held = claims.take(snapshot, thread.data["claim"], holder_name(thread), tx.now, lease, state)
        if held.holder == holder_name(thread) and held.until != thread.data["claimed_until"]:
            leases[thread.id] = held.until
    return leases


def _state(tx: Tx, thread: Row) -> str:
    if live_run(tx, thread.id):
        return claims.WORKING
    if thread.state == "stuck":
        return claims.PARKED
    made = commit_proposals(tx, thread.id)
    return (
        claims.IN_REVIEW
        if any(p.state in (*UNDECIDED, "approved", "performed") for p in made)
        else claims.WORKING
    )
