"""The thread kind `beat`: one firing of a routine, in a fresh session."""

from collections.abc import Sequence
from pathlib import Path

import sqlalchemy as sa

from shiftboss.config.agent import Agent
from shiftboss.config.fleet import Config
from shiftboss.fleet.asks import ask_and_wait
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.routines.briefs import discard_empty_folder, local_time, workspace_of
from shiftboss.fleet.routines.catalog import duties
from shiftboss.fleet.routines.skill import Routine
from shiftboss.fleet.routines.sources import SOURCES, Item
from shiftboss.fleet.seams import Brief, Candidate, Judge, Withdrawn
from shiftboss.fleet.threads import finish, leave_to_operator, open_thread, wake
from shiftboss.model.errors import Unavailable
from shiftboss.model.results import Result
from shiftboss.model.runs import Outcome
from shiftboss.model.signals import Hold
from shiftboss.model.text import count, first_line
from shiftboss.model.values import new_uid
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import notes, runs, threads, wakes

KIND = "beat"
# The item of a beat that notes brought about. It does not stand in for a scheduled one.
INBOX = "inbox"
HAS_WAKE = sa.exists().where(wakes.c.thread_id == threads.c.id)
IS_RUNNING = sa.exists().where(runs.c.thread_id == threads.c.id, runs.c.status == "running")
OPEN_BEATS = threads.select().where(threads.c.state.in_(("active", "stuck")), threads.c.kind == KIND)

_ROUNDS = "Do what your role calls for now. If nothing is needed, say so and end."
_READ_NOTES = "Read your inbox, and act on what needs it."
_SETTLED = ("performed", "rejected", "revised", "superseded", "refused")


def open_beat(
    tx: Tx,
    agent: Agent,
    reason: str,
    *,
    not_before: float | None = None,
    attended: bool = False,
    evidence: str = "",
    routine: str | None = None,
    item: Item | None = None,
    since: float | None = None,
) -> Row:
    """Merges into the beat that is already waiting to do the same. `since` is when the routine last fired."""
    routine = routine or agent.name
    item = item or (Item(INBOX, f"Notes for {agent.name}") if reason == "note" else Item())
    thread = waiting_beat(tx, agent.name, routine, item.key) or open_thread(
        tx,
        KIND,
        f"{KIND}:{new_uid()}",
        first_line(item.title or routine),
        agent=agent.name,
        project=agent.project,
        data={**item.data, "routine": routine, "item": item.key, "since": since},
    )
    for text in filter(None, (evidence, item.evidence)):
        tx.insert(notes, thread_id=thread.id, kind=reason, sender="daemon", text=text, created_at=tx.now)
    wake(tx, thread.id, reason, not_before=not_before, attended=attended)
    return thread


def waiting_beat(tx: Tx, agent: str, routine: str | None = None, item: str = INBOX) -> Row | None:
    """By default, the one that waits to read the agent's inbox."""
    waiting = tx.all(OPEN_BEATS.where(threads.c.state == "active", threads.c.agent == agent, HAS_WAKE))
    return next((thread for thread in waiting if work_of(thread) == (routine or agent, item)), None)


def work_of(thread: Row) -> tuple[str, str]:
    return thread.data["routine"], thread.data["item"]


def routine_of(fleet: Fleet, thread: Row, *, wait: bool = False) -> Routine | None:
    key = thread.agent, thread.data["routine"]
    return next((duty.routine for duty in duties(fleet, wait=wait) if duty.key == key), None)


class BeatKind:
    name = KIND

    def agents(self, config: Config, thread: Row) -> Sequence[Agent]:
        return []

    def prepare(self, fleet: Fleet, thread: Row, agent: Agent) -> Brief:
        routine, (name, item) = routine_of(fleet, thread, wait=True), work_of(thread)
        if not thread.briefed:
            if (not routine and name != agent.name) or thread.project != agent.project:
                raise Withdrawn(f"{agent.name} no longer has this routine")
            if item == INBOX and not _has_notes(fleet, thread):
                raise Withdrawn("another run has read them")
            if routine and routine.problem and item != INBOX:
                raise Unavailable(routine.problem)
        if source := SOURCES.get(thread.data.get("source")):
            source.prepare(fleet, thread)
        workspace, body = workspace_of(fleet, thread), routine.body if routine else ""
        parts = [f"# Routine: {name}", body or _ROUNDS]
        if item == INBOX:
            parts = [_READ_NOTES, body and f"For context, your usual task, which is not due now:\n{body}"]
        elif routine and routine.folder and routine.origin != "built-in":
            parts.append(f"The routine's own files are in {routine.folder}")
            if routine.origin == "home":
                workspace.access.readable = [*workspace.access.readable, str(Path(routine.folder).resolve())]
        last = f" It last ran {local_time(fleet, since)}." if (since := thread.data["since"]) else ""
        parts.append(f"It is {local_time(fleet, fleet.clock())}.{last}")
        return Brief(agent.instructions, "\n\n".join(filter(None, parts)), workspace)

    def conclude(self, fleet: Fleet, tx: Tx, thread: Row, run: Row, outcome: Outcome) -> None:
        result = Result.of(outcome.tally)
        # Or a routine that is stuck on one thing would raise one more signal each time that it fires.
        for older in tx.all(OPEN_BEATS.where(threads.c.state == "stuck", threads.c.agent == thread.agent)):
            replaced = older.reason in ("gave_up", "stopped", result.status)
            if replaced and work_of(older) == work_of(thread):
                finish(tx, older, "superseded")
        if result.status == "needs_answer":
            ask_and_wait(tx, thread, result.summary, result.report)
        elif result.status == "gave_up":
            leave_to_operator(tx, thread, "gave_up", f"{result.summary}\n{result.report}".strip())
        elif thread.id in (each.id for each in _spent(tx)):
            finish(tx, thread, "done")

    def tidy(self, fleet: Fleet, thread: Row) -> None:
        if source := SOURCES.get(thread.data.get("source")):
            source.tidy(fleet, thread)
        discard_empty_folder(fleet, thread)


def end_spent_beats(fleet: Fleet) -> None:
    with fleet.store.read() as tx:
        if not _spent(tx):
            return
    with fleet.store.write() as tx:
        for thread in _spent(tx):
            finish(tx, thread, "done")


def beat_rule(fleet: Fleet, tx: Tx) -> Judge:
    config = fleet.config
    of_beats = threads.c.kind == KIND, threads.c.state == "active"
    live = sa.select(*runs.c["id", "agent"], threads.c.data).join(threads)
    running = tx.all(live.where(*of_beats, runs.c.status == "running"))
    gated = sa.select(threads.c.agent, sa.func.count(threads.c.id.distinct())).join_from(threads, proposals)
    gated = gated.where(*of_beats, proposals.c.state.in_(("checking", "assessing", "open"))).group_by(
        threads.c.agent
    )
    unreviewed = {agent: number for agent, number in tx.all(gated)}
    problems = {duty.key: duty.routine.problem for duty in duties(fleet)}

    def judge(candidate: Candidate) -> Hold | None:
        thread, agent, _ = candidate
        if agent.role_problem:
            return Hold(kind="broken_config", reason=f"agents.{agent.name}.role: {agent.role_problem}")
        if thread.kind != KIND:
            return None
        routine, item = work_of(thread)
        if item != INBOX and not thread.briefed and (problem := problems.get((agent.name, routine))):
            return Hold(kind="broken_config", reason=problem)
        # One beat at a time, since they share a notebook. Only the items of one fan-out go side by side.
        for run in running:
            siblings = "source" in run.data and run.data["routine"] == routine
            if run.agent == agent.name and not siblings:
                return Hold(kind="capacity", reason=f"{agent.name} is busy with r{run.id}")
        project, waiting = config.projects.get(thread.project), unreviewed.get(agent.name, 0)
        if project and waiting >= project.max_unreviewed and not (thread.attended or thread.briefed):
            reason = f"{agent.name} has {count(waiting, 'unreviewed beat')}. Run: shiftboss review"
            return Hold(kind="unreviewed", reason=reason)
        return None

    return judge


_AT_REST = OPEN_BEATS.where(threads.c.state == "active", ~HAS_WAKE, ~IS_RUNNING)


def _spent(tx: Tx) -> list[Row]:
    """Beats with no run ahead, and no proposal under way. Delivery ends one whose commit has gone out."""
    if not (resting := [thread for thread in tx.all(_AT_REST) if not thread.data.get("awaiting")]):
        return []
    made = sa.select(*proposals.c["thread_id", "state", "payload"])
    under_way = {
        proposal.thread_id
        for proposal in tx.all(made.where(proposals.c.thread_id.in_([thread.id for thread in resting])))
        if proposal.state not in _SETTLED or (proposal.state == "performed" and "base" in proposal.payload)
    }
    return [thread for thread in resting if thread.id not in under_way]


def _has_notes(fleet: Fleet, thread: Row) -> bool:
    own_runs = sa.select(runs.c.id).where(runs.c.thread_id == thread.id)
    unread = (notes.c.agent == thread.agent) & notes.c.run_id.is_(None)
    with fleet.store.read() as tx:
        return bool(tx.first(sa.select(notes.c.id).where(unread | notes.c.run_id.in_(own_runs)).limit(1)))
