"""Talk to an agent."""

from typing import Literal

from pydantic import Field

from shiftboss.actions.agents import OneAgent
from shiftboss.actions.beats import hold_of
from shiftboss.actions.registry import OPERATOR, Caller, action
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import clear
from shiftboss.fleet.routines.aftermath import BREAKER
from shiftboss.fleet.routines.conversations import answering_run, messages, send_message
from shiftboss.fleet.routines.roster import agent_named
from shiftboss.model.signals import Hold
from shiftboss.model.values import Instant, RunId, Text, ThreadId, Value
from shiftboss.store.database import Row, Tx


class Prompt(OneAgent):
    text: Text
    # Sending again with the same key adds nothing.
    key: str | None = Field(None, min_length=1, max_length=128)


class Sent(Value):
    agent: str
    message: int
    thread: ThreadId
    # An earlier message had this key.
    repeated: bool
    # The agent was paused.
    resumed: bool


class Page(OneAgent):
    limit: int = Field(20, ge=1, le=500)
    # Only this one.
    message: int | None = Field(None, ge=1, lt=2**31)


class Turn(Value):
    message: int
    thread: ThreadId
    at: Instant
    sender: str
    text: str
    state: Literal["queued", "running", "answered", "failed", "dropped"]
    run: RunId | None
    # Messages that one run was handed together have the same reply.
    reply: str | None
    detail: str | None


class Conversation(Value):
    agent: str
    turns: list[Turn]
    # What the newest message waits for.
    hold: Hold | None


@action("agents.prompt", callers=[OPERATOR], writes=True)
def prompt(fleet: Fleet, caller: Caller, params: Prompt) -> Sent:
    """Send an agent a message, in its one lasting conversation. A paused agent is resumed."""
    agent = agent_named(fleet, params.agent)
    with fleet.store.write() as tx:
        note = send_message(tx, agent, params.text, key=params.key, sender=caller.name)
        repeated = not tx.changed
        resumed = not repeated and clear(tx, f"agent:{agent.name}", "paused", BREAKER)
    return Sent(agent=agent.name, message=note.id, thread=note.thread_id, repeated=repeated, resumed=resumed)


@action("agents.conversation", callers=[OPERATOR], writes=False)
def conversation(fleet: Fleet, caller: Caller, params: Page) -> Conversation:
    """The latest messages to an agent with their replies, oldest first."""
    with fleet.store.read() as tx:
        turns = [_turn(tx, row) for row in messages(tx, params.agent, params.limit, only=params.message)]
    if not turns:
        agent_named(fleet, params.agent)
    waiting = turns and turns[-1].state == "queued"
    return Conversation(
        agent=params.agent, turns=turns, hold=hold_of(fleet, turns[-1].thread) if waiting else None
    )


def _turn(tx: Tx, message: Row) -> Turn:
    run = answering_run(tx, message)
    state = _state(message, run)
    return Turn.model_validate(
        {
            "message": message.id,
            "thread": message.thread_id,
            "at": message.created_at,
            "sender": message.sender,
            "text": message.text,
            "state": state,
            "run": run and run.id,
            "reply": (run.report or run.summary) if run and state == "answered" else None,
            "detail": (message.thread_detail or "It was stopped.") if state == "failed" else None,
        }
    )


def _state(message: Row, run: Row | None) -> str:
    if run and run.status == "succeeded":
        # It may wait for its sub-agents, or have been woken by their report.
        goes_on = message.thread_data.get("awaiting") or message.wake_reason == "subagent_report"
        return "running" if goes_on and run.id == message.last_run_id else "answered"
    if run and run.status in ("running", "stopped"):
        return "running" if run.status == "running" else "failed"
    if message.thread_state == "done" and not run and message.thread_reason != "dismissed":
        return "queued"
    return {"active": "queued", "stuck": "failed"}.get(message.thread_state, "dropped")
