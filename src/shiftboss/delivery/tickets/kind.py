"""The thread kind `ticket`: one queue entry, worked on until its commit is delivered or rejected."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from shiftboss.backlog import claims, queue, tickets
from shiftboss.backlog.document import Document
from shiftboss.backlog.origin import Unshared
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.config.agent import Agent
from shiftboss.config.fleet import Config
from shiftboss.config.project import Project
from shiftboss.delivery.proposals import propose
from shiftboss.delivery.tickets.backlogs import KIND, branch_of, entry_key, holder_name, remembered
from shiftboss.delivery.tickets.ending import record_ending
from shiftboss.delivery.tickets.restacking import follow_restack, unstacked_base
from shiftboss.delivery.tickets.stacks import Footing, branch_name, footing, payload_of
from shiftboss.delivery.tickets.sync import sync
from shiftboss.fleet.asks import ask_and_wait
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of, project_named
from shiftboss.fleet.routines.catalog import queue_routine
from shiftboss.fleet.seams import Brief, Withdrawn
from shiftboss.fleet.threads import leave_to_operator, update_thread
from shiftboss.fleet.workspaces import project_workspace
from shiftboss.git.command import GitError
from shiftboss.model.results import Result
from shiftboss.model.runs import Outcome
from shiftboss.model.signals import Hold
from shiftboss.model.text import clip, storable
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import threads

_PLAN_CHARACTERS = 20_000


class _Work(NamedTuple):
    ticket: Document
    task: str
    claimed_until: float


class TicketKind:
    name = KIND

    def __init__(self) -> None:
        self._workers: tuple[Config | None, dict[str | None, list[Agent]]] = (None, {})

    def agents(self, config: Config, thread: Row) -> Sequence[Agent]:
        """Admission asks this for every wake, so the agents are sorted by project once for each config."""
        known, workers = self._workers
        if known is not config:
            workers = {}
            for agent in (agent for agent in config.agents.values() if agent.works_queue):
                workers.setdefault(agent.project, []).append(agent)
            self._workers = (config, workers)
        return workers.get(thread.project, ())

    def prepare(self, fleet: Fleet, thread: Row, agent: Agent) -> Brief:
        project = project_named(fleet, thread.project)
        work = _claim(fleet, project, thread)
        data: dict[str, Any] = {"claimed_until": work.claimed_until}
        if work.ticket.title:
            named = work.ticket.get("base")
            onto = work.ticket.get("onto") or (None if re.fullmatch("[0-9a-f]{7,64}", named or "") else named)
            data |= {"issue": tickets.issue_of(work.ticket), "onto": onto}
        base = thread.base
        # Until a run has had the checkout, the base may still move to the newest commit.
        if not base or not (thread.head or fleet.home.checkout(thread.uid).exists()):
            stand = _footing(fleet, project, thread)
            base = stand.commit or unstacked_base(fleet, project, work.ticket)
            data["on"] = stand.commit
        with fleet.store.write(quiet=True) as tx:
            # A restack may have moved the base of a thread that has work.
            thread = tx.get(threads, thread.id)
            update_thread(tx, thread.id, data=thread.data | data, base=thread.base if thread.head else base)
            thread = tx.get(threads, thread.id)
        follow_restack(fleet, thread)
        workspace = project_workspace(fleet, project, thread.uid, thread.base, branch_name(thread))
        check = f"Your commit must pass this check: {project.check}" if project.check else ""
        routine = queue_routine(fleet, agent)
        parts = (routine.body if routine else "", work.task, check)
        return Brief(agent.instructions, "\n\n".join(filter(None, parts)), workspace)

    def conclude(self, fleet: Fleet, tx: Tx, thread: Row, run: Row, outcome: Outcome) -> None:
        result = Result.of(outcome.tally)
        explanation = f"{result.summary}\n{result.report}".strip()
        if result.status == "needs_answer":
            ask_and_wait(tx, thread, result.summary, result.report)
        elif result.status == "gave_up":
            leave_to_operator(tx, thread, "gave_up", explanation)
        elif not outcome.changed:
            leave_to_operator(tx, thread, "no_change", explanation)
        else:
            payload = payload_of(thread, outcome.head)
            propose(
                tx,
                run,
                "implement",
                payload,
                title=thread.title,
                summary=result.summary,
                report=result.report,
            )

    def tidy(self, fleet: Fleet, thread: Row) -> None:
        if project := fleet.config.projects.get(thread.project):
            record_ending(fleet, project, thread)


def _claim(fleet: Fleet, project: Project, thread: Row) -> _Work:
    branch, path, claim_path = branch_of(fleet, project), thread.data["ticket"], thread.data["claim"]

    def claim(snapshot: Snapshot) -> _Work:
        snapshot.load(queue.PATH, claim_path, *([path, tickets.plan_path(path)] if path else []))
        entry = queue.find(snapshot, entry_key(thread))
        if not (entry or thread.head):
            raise Withdrawn("it left the queue")
        ticket, task = _task(snapshot, thread, entry)
        held = claims.take(
            snapshot, claim_path, holder_name(thread), fleet.clock(), project.claim_lease, claims.WORKING
        )
        if held.holder != holder_name(thread):
            raise Withdrawn(f"{held.holder} has claimed it")
        return _Work(ticket, task, held.until)

    try:
        subject = f"claim {claim_path.removesuffix(claims.SUFFIX)}"
        return branch.change(subject, claim, automatic=True, push="or_fail")
    except Unshared as trouble:
        if thread.data.get("claimed_until", 0) > fleet.clock():
            snapshot = branch.snapshot()
            work = _task(snapshot, thread, queue.find(snapshot, entry_key(thread)))
            return _Work(*work, thread.data["claimed_until"])
        raise (trouble if thread.head else Withdrawn(f"it cannot be claimed: {trouble}")) from None


def _task(snapshot: Snapshot, thread: Row, entry: queue.Entry | None) -> tuple[Document, str]:
    path, notes = thread.data["ticket"], entry.guidance if entry else ""
    text = path and snapshot.read(path)
    if not text or tickets.problem(text):
        if path and not thread.head:
            raise Withdrawn("its ticket is closed, or cannot be read")
        title = entry.title if entry else thread.title
        return Document(""), storable(f"# Ticket: {title}\n\n{notes}".strip())
    ticket, plan = Document(text), Document(snapshot.read(tickets.plan_path(path)) or "")
    parts = [f"# Ticket: {ticket.title}", ticket.body, notes and f"From the queue:\n{notes}"]
    if plan.body and not tickets.is_outdated(plan):
        parts.append(f"# Its plan\n\n{clip(plan.body, _PLAN_CHARACTERS)}")
    return ticket, storable("\n\n".join(filter(None, parts)))


def _footing(fleet: Fleet, project: Project, thread: Row) -> Footing:
    if not thread.data["after"]:
        return Footing()
    with fleet.store.read() as tx:
        found = footing(tx, thread)
    if isinstance(found, Hold):
        raise Withdrawn(found.reason)
    repository = branch_of(fleet, project).repository
    if found.commit and not mirror_of(fleet, project.name).has(found.commit):
        with suppress(GitError):
            if not repository.git.resolve(found.commit):
                repository.fetch("origin", found.commit, timeout=120)
        if not repository.git.resolve(found.commit):
            remembered(fleet, project.name).out_of_reach.add(found.commit)
            sync(fleet, project)
            raise Withdrawn("the commit that it stands on is on another machine")
    return found
