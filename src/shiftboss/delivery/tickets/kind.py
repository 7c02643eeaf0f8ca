"""The thread kind `ticket`: one queue entry, worked on until its commit is delivered or rejected."""

from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa

from shiftboss.backlog import queue, tickets
from shiftboss.backlog.branch import Snapshot
from shiftboss.config.agent import Agent
from shiftboss.config.fleet import Config
from shiftboss.delivery.proposals import UNDECIDED, propose
from shiftboss.delivery.tickets.sync import backlog_lock, branch_of, entry_key
from shiftboss.fleet.asks import ask_and_wait
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import newest_base, project_named
from shiftboss.fleet.prompts import packaged
from shiftboss.fleet.seams import Brief, Candidate, Judge, Withdrawn
from shiftboss.fleet.threads import leave_to_operator, update_thread
from shiftboss.fleet.workspaces import project_workspace
from shiftboss.model.results import Result
from shiftboss.model.runs import Outcome
from shiftboss.model.signals import Hold
from shiftboss.model.text import count, slug
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import runs


class TicketKind:
    name = "ticket"

    def agents(self, config: Config, thread: Row) -> Sequence[Agent]:
        return [
            a for a in config.agents.values() if a.project == thread.project and "work-queue" in a.routines
        ]

    def prepare(self, fleet: Fleet, thread: Row, agent: Agent) -> Brief:
        project = project_named(fleet, thread.project)
        branch, path = branch_of(fleet, project), thread.data["ticket"]
        repository, settings = branch.repository, branch.repository.settings()
        ticket = tickets.Ticket(thread.data["entry"], "", {})
        if path:
            message = f"claim {path.removesuffix('.md')}"
            ticket = branch.change(message, lambda s: _claim(s, thread), automatic=True, settings=settings)
        commit = thread.base
        # Until a run has had the checkout, the base may still move to the newest commit.
        if not commit or not (thread.head or fleet.home.checkout(thread.uid).exists()):
            if named := ticket.fields.get("base"):
                commit = repository.named_base(named).commit
            else:
                commit = newest_base(fleet, repository, settings, project.branch).commit
            with fleet.store.write(quiet=True) as tx:
                update_thread(tx, thread.id, base=commit)
        check = f"Your commit must pass this check: {project.check}" if project.check else ""
        return Brief(
            instructions=packaged("roles/worker.md"),
            task="\n\n".join(filter(None, (f"# Ticket: {ticket.title}", ticket.body, check))),
            workspace=project_workspace(fleet, project, thread.uid, commit, _branch_name(thread), settings),
        )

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
            payload = {"commit": outcome.head, "base": thread.base, "branch": _branch_name(thread)}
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
        """The entry leaves the queue. The ticket stays, since its work is not merged."""

        def dequeue(snapshot: Snapshot) -> None:
            if thread.data["ticket"]:
                tickets.release(snapshot, thread.data["ticket"], _claimant(thread))
            for entry in reversed(queue.entries(snapshot)):
                if entry_key(thread.project, entry) == thread.key and thread.reason != "withdrawn":
                    queue.remove(snapshot, entry)

        if project := fleet.config.projects.get(thread.project):
            with backlog_lock(fleet, project.name):
                branch_of(fleet, project).change(f"queue done: {thread.title}", dequeue, automatic=True)


def unreviewed_rule(fleet: Fleet, tx: Tx) -> Judge:
    """Live runs count too, since each is about to become a gate."""
    undecided = sa.select(*proposals.c["project", "thread_id"]).where(proposals.c.state.in_(UNDECIDED))
    live = sa.select(*runs.c["project", "thread_id"]).where(runs.c.status == "running")
    unreviewed, projects = defaultdict(set), fleet.config.projects
    for name, thread_id in tx.all(undecided.union(live)):
        unreviewed[name].add(thread_id)

    def judge(candidate: Candidate) -> Hold | None:
        wake, project = candidate.wake, projects.get(candidate.wake.project)
        if (
            wake.kind != "ticket"
            or wake.head
            or not project
            or len(unreviewed[project.name]) < project.max_unreviewed
        ):
            return None
        waiting = count(len(unreviewed[project.name]), "unreviewed change")
        return Hold(kind="unreviewed", reason=f"{project.name} has {waiting}. Run: shiftboss review")

    return judge


def _claim(snapshot: Snapshot, thread: Row) -> tickets.Ticket:
    path = thread.data["ticket"]
    snapshot.load(path, tickets.claim_path(path))
    if (text := snapshot.read(path)) is None:
        raise Withdrawn("its ticket was closed")
    if (holder := tickets.claim(snapshot, path, _claimant(thread))) != _claimant(thread):
        raise Withdrawn(f"{holder} has claimed its ticket")
    return tickets.parse(text)


def _claimant(thread: Row) -> str:
    return f"shiftboss-{thread.uid}"


def _branch_name(thread: Row) -> str:
    return f"shiftboss/{slug(thread.title) or 'task'}"
