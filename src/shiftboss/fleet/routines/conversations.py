"""The thread kind `conversation`: the operator's messages to one agent, in one resumed session."""

from collections.abc import Sequence

import sqlalchemy as sa

from shiftboss.config.agent import Agent
from shiftboss.config.fleet import Config
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.prompts import history
from shiftboss.fleet.routines.briefs import discard_empty_folder, workspace_of
from shiftboss.fleet.routines.records import digest
from shiftboss.fleet.seams import Brief, Withdrawn
from shiftboss.fleet.threads import finish, live_run, open_thread, remember, send_back, update_thread, wake
from shiftboss.model.clock import MINUTE
from shiftboss.model.errors import InvalidInput
from shiftboss.model.results import Result
from shiftboss.model.runs import Outcome
from shiftboss.model.text import clip
from shiftboss.model.values import MAX_TEXT, new_uid
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import notes, runs, threads, wakes

KIND = "conversation"
MESSAGE = "message"
_TASK = "You are in a conversation with the operator. Answer in plain text: your last words are your reply."
_EARLIER = "Your last conversation with the operator ended like this. Its files are no longer here."
# After such a silence, a checkout without changes moves to the newest commit.
_STALE_AFTER = 10 * MINUTE
_MOST_RUNS_IN_A_TURN = 100
_LAST_RUN = sa.select(sa.func.max(runs.c.id)).where(runs.c.thread_id == threads.c.id)


def send_message(tx: Tx, agent: Agent, text: str, *, key: str | None = None, sender: str = "operator") -> Row:
    """Store the message and its wake together. The same key again returns the first, and adds nothing."""
    key = key and f"{MESSAGE}:{agent.name}:{key}"
    if key and (earlier := tx.find(notes, key=key)):
        if earlier.text != text:
            raise InvalidInput(
                "This key was used for another message. Give each its own.", category="conflict"
            )
        return earlier
    thread = _conversation(tx, agent)
    note = tx.insert(
        notes, thread_id=thread.id, kind=MESSAGE, sender=sender, text=text, key=key, created_at=tx.now
    )
    send_back(tx, thread.id, MESSAGE, sender, "", attended=True)
    tx.record("message.sent", f"A message for {agent.name}", thread)
    return note


def messages(tx: Tx, agent: str, limit: int, *, only: int | None = None) -> list[Row]:
    """The latest, oldest first, each with the run that has it."""
    query = sa.select(
        _LAST_RUN.scalar_subquery().label("last_run_id"),
        *notes.c["id", "thread_id", "sender", "text", "created_at", "run_id"],
        *(threads.c[name].label(f"thread_{name}") for name in ("state", "reason", "detail", "data")),
        wakes.c.reason.label("wake_reason"),
    )
    query = query.select_from(notes.join(threads).outerjoin(wakes, wakes.c.thread_id == threads.c.id))
    query = query.where(threads.c.kind == KIND, threads.c.agent == agent, notes.c.kind == MESSAGE)
    query = query if only is None else query.where(notes.c.id == only)
    return list(reversed(tx.all(query.order_by(notes.c.id.desc()).limit(limit))))


def answering_run(tx: Tx, message: Row) -> Row | None:
    """The run that was handed it, or the last to go on with it after a failure or a wait for sub-agents."""
    if not message.run_id:
        return None
    since = runs.select().where(runs.c.thread_id == message.thread_id, runs.c.id >= message.run_id)
    answer = None
    for run in tx.all(since.order_by(runs.c.id).limit(_MOST_RUNS_IN_A_TURN)):
        if answer and answer.status in ("succeeded", "stopped") and run.reason != "subagent_report":
            break
        answer = run
    return answer


class ConversationKind:
    name = KIND

    def agents(self, config: Config, thread: Row) -> Sequence[Agent]:
        return []

    def prepare(self, fleet: Fleet, thread: Row, agent: Agent) -> Brief:
        if thread.project != agent.project:
            raise Withdrawn(f"{agent.name} has moved to another project")
        task = _TASK
        if not thread.briefed and thread.data["follows"]:
            with fleet.store.read() as tx:
                if earlier := history(tx, thread.data["follows"]):
                    task = "\n\n".join((_TASK, _EARLIER, earlier))
        stale = fleet.clock() - thread.data.get("answered_at", 0) > _STALE_AFTER
        return Brief(agent.instructions, task, workspace_of(fleet, thread, refresh=stale), result_schema=None)

    def conclude(self, fleet: Fleet, tx: Tx, thread: Row, run: Row, outcome: Outcome) -> None:
        remember(tx, thread.id, answered_at=tx.now)
        if Result.of(outcome.tally).status == "unreported":
            # A report is cut short, but a reply is the whole point.
            tx.update(runs, run.id, report=clip(outcome.tally.reply.strip(), MAX_TEXT))

    def tidy(self, fleet: Fleet, thread: Row) -> None:
        """Its commit was decided, say. Messages that no run has had go on to the next conversation."""
        with fleet.store.write() as tx:
            agent = fleet.config.agents.get(thread.agent)
            if agent and thread.reason != "dismissed" and tx.first(_undelivered(thread)):
                successor = _conversation(tx, agent)
                _carry_over(tx, thread, successor)
        discard_empty_folder(fleet, thread)


def resend_to_new_session(fleet: Fleet, tx: Tx, run: Row, outcome: Outcome) -> None:
    """A hand-off only sketches the past. What the full session never answered is sent again, whole."""
    if outcome.failure == "context_full" and tx.get(threads, run.thread_id).kind == KIND:
        tx.change(notes.update().where(notes.c.run_id == run.id).values(run_id=None))


def _conversation(tx: Tx, agent: Agent) -> Row:
    own = threads.select().where(threads.c.kind == KIND, threads.c.agent == agent.name)
    last = tx.first(own.order_by(threads.c.id.desc()).limit(1))
    instructions = digest(agent.instructions)
    if last and last.state in ("active", "stuck"):
        if last.project == agent.project or live_run(tx, last.id):
            if last.data["instructions"] != instructions and not live_run(tx, last.id):
                # Both CLIs keep a session's first instructions.
                update_thread(tx, last.id, session=None, session_totals=None, briefed=False)
                remember(tx, last.id, instructions=instructions)
            return last
        finish(tx, last, "moved")
    thread = open_thread(
        tx,
        KIND,
        f"{KIND}:{new_uid()}",
        f"Conversation with {agent.name}",
        agent=agent.name,
        project=agent.project,
        data={"instructions": instructions, "follows": last and last.id},
    )
    if last and last.reason != "dismissed":
        _carry_over(tx, last, thread)
    return thread


def _undelivered(thread: Row) -> sa.Select[int]:
    waiting = notes.c.thread_id == thread.id, notes.c.kind == MESSAGE, notes.c.run_id.is_(None)
    return sa.select(notes.c.id).where(*waiting)


def _carry_over(tx: Tx, old: Row, new: Row) -> None:
    if tx.change(notes.update().where(notes.c.id.in_(_undelivered(old))).values(thread_id=new.id)):
        wake(tx, new.id, MESSAGE, attended=True)
