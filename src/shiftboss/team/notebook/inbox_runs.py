"""The thread kind `inbox`: a fresh session that an agent's notes have woken."""

from collections.abc import Sequence

import sqlalchemy as sa

from shiftboss.config.agent import Agent
from shiftboss.config.fleet import Config
from shiftboss.fleet import inbox
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.prompts import packaged
from shiftboss.fleet.seams import Brief, Candidate, Judge, Withdrawn
from shiftboss.fleet.threads import finish
from shiftboss.fleet.workspaces import empty_workspace
from shiftboss.model.runs import Outcome
from shiftboss.model.signals import Hold
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import notes, runs, threads

_TASK = "Notes have arrived in your inbox. Do what they call for within your role, if anything."


class InboxKind:
    name = inbox.KIND

    def agents(self, config: Config, thread: Row) -> Sequence[Agent]:
        return []

    def prepare(self, fleet: Fleet, thread: Row, agent: Agent) -> Brief:
        handed = sa.select(notes.c.id).join(runs, runs.c.id == notes.c.run_id)
        with fleet.store.read() as tx:
            has_notes = tx.first(inbox.unread(agent.name).limit(1)) or tx.first(
                handed.where(runs.c.thread_id == thread.id).limit(1)
            )
        if not has_notes:
            raise Withdrawn("another run has read them")
        return Brief(packaged("roles/worker.md"), _TASK, empty_workspace(fleet, thread.uid))

    def conclude(self, fleet: Fleet, tx: Tx, thread: Row, run: Row, outcome: Outcome) -> None:
        finish(tx, thread, "done")

    def tidy(self, fleet: Fleet, thread: Row) -> None:
        pass


def one_reader_rule(fleet: Fleet, tx: Tx) -> Judge:
    """Notes that arrive during a run gather for one run after it."""
    live = sa.select(*runs.c["id", "agent"]).join(threads).where(runs.c.status == "running")
    reading = {run.agent: run.id for run in tx.all(live.where(threads.c.kind.in_(inbox.READERS)))}

    def judge(candidate: Candidate) -> Hold | None:
        name = candidate.agent.name
        if candidate.wake.kind == inbox.KIND and name in reading:
            return Hold(kind="capacity", reason=f"{name} is busy with r{reading[name]}")
        return None

    return judge
