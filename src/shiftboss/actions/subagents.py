"""Start sub-agents, prompt them, wait for them, and see how they are doing."""

import time

from pydantic import Field

from shiftboss.actions.registry import AGENT, OPERATOR, OUTSIDE, Caller, Nothing, action
from shiftboss.fleet.admission import verdicts
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.threads import live_run, send_back
from shiftboss.model.errors import Forbidden, InvalidInput, UnknownTarget
from shiftboss.model.signals import Hold
from shiftboss.model.values import Instant, Text, ThreadId, Value
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import notes, runs, threads
from shiftboss.team import subagents

# Below the CLIs' own limit for one tool call.
_LONGEST_WAIT = 45
_END_YOUR_TURN = "Others are still at work. End your turn with `done`: their reports will wake you."


class Delegation(Value):
    task: Text
    # False keeps its session and checkout for further prompts.
    once: bool = True


class Prompt(Value):
    subagent: ThreadId
    text: Text


class SubagentView(Value):
    id: ThreadId
    parent: ThreadId
    agent: str
    title: str
    # waiting, running, idle or ended
    status: str
    summary: str | None
    commit: str | None
    created_at: Instant


class Subagents(Value):
    subagents: list[SubagentView]


class Recent(Value):
    limit: int = Field(50, ge=1, le=1_000)


class Reports(Value):
    reports: list[str]
    advice: str | None


def _may_not_delegate(fleet: Fleet, caller: Caller) -> str | None:
    agent = fleet.config.agents.get(caller.agent or "")
    return (
        "You need `delegate = true` in fleet.toml."
        if caller.agent and not (agent and agent.delegate)
        else None
    )


@action("subagents.start", callers=[AGENT], writes=True, unless=_may_not_delegate)
def start(fleet: Fleet, caller: Caller, params: Delegation) -> SubagentView:
    """Hand a self-contained task to a sub-agent. Your files are committed, and it gets a copy."""
    with fleet.store.read() as tx:
        run = _parent_run(tx, caller)
        subagents.require_room(tx, run.thread_id, starting=True)
    spec = subagents.inherit(fleet, run)
    with fleet.store.write() as tx:
        subagents.require_room(tx, run.thread_id, starting=True)
        return _view(tx, subagents.start(tx, _parent_run(tx, caller), spec, params.task, once=params.once))


@action("subagents.prompt", callers=[OPERATOR, AGENT], writes=True, unless=_may_not_delegate)
def prompt(fleet: Fleet, caller: Caller, params: Prompt) -> SubagentView:
    """Give a sub-agent an answer or more to do."""
    with fleet.store.write() as tx:
        run = _parent_run(tx, caller) if caller.agent else None
        child = tx.find(threads, id=params.subagent, kind=subagents.KIND)
        if not child or (run and child.data["parent"] != run.thread_id):
            raise UnknownTarget(f"There is no sub-agent t{params.subagent}.")
        if child.state != "active":
            raise InvalidInput(f"t{child.id} has ended.")
        if run:
            subagents.require_room(tx, run.thread_id, starting=False)
        send_back(tx, child.id, "prompt", caller.name, params.text, attended=run.attended if run else True)
        return _view(tx, child)


@action("subagents.await", callers=[AGENT], writes=True, unless=_may_not_delegate)
def wait(fleet: Fleet, caller: Caller, params: Nothing) -> Reports:
    """Wait briefly for your sub-agents' reports."""
    deadline = time.monotonic() + _LONGEST_WAIT
    while time.monotonic() < deadline and _worth_waiting(fleet, caller) and not fleet.stopping.wait(0.25):
        pass
    with fleet.store.write() as tx:
        run = _parent_run(tx, caller)
        unread = subagents.unread_reports(tx, run.thread_id)
        for note in unread:
            tx.update(notes, note.id, run_id=run.id)
        advice = _END_YOUR_TURN if subagents.at_work(tx, run.thread_id) else None
    return Reports(reports=[note.text for note in unread], advice=advice)


@action("subagents.status", callers=[AGENT], writes=False, unless=_may_not_delegate)
def status(fleet: Fleet, caller: Caller, params: Nothing) -> Subagents:
    """Your sub-agents."""
    with fleet.store.read() as tx:
        children = subagents.children_of(tx, _parent_run(tx, caller).thread_id)
        return Subagents(subagents=[_view(tx, child) for child in children[-subagents.MAX_REQUESTS :]])


@action("subagents.list", callers=[OPERATOR, OUTSIDE], writes=False)
def list_subagents(fleet: Fleet, caller: Caller, params: Recent) -> Subagents:
    """Every agent's sub-agents, newest first."""
    query = threads.select().filter_by(kind=subagents.KIND).order_by(threads.c.id.desc()).limit(params.limit)
    with fleet.store.read() as tx:
        return Subagents(subagents=[_view(tx, child) for child in tx.all(query)])


def _parent_run(tx: Tx, caller: Caller) -> Row:
    run = tx.find(runs, id=caller.run_id, status="running")
    if not run or tx.get(threads, run.thread_id).kind == subagents.KIND:
        raise Forbidden("Only a live run can delegate, and a sub-agent cannot.")
    return run


def _worth_waiting(fleet: Fleet, caller: Caller) -> bool:
    """Not for sub-agents that are all held: the slot that they need may be the caller's."""
    with fleet.store.read() as tx:
        parent_id = _parent_run(tx, caller).thread_id
        busy = {child.id for child in subagents.at_work(tx, parent_id)}
        if not busy or subagents.unread_reports(tx, parent_id):
            return False
        if any(live_run(tx, child_id) for child_id in busy):
            return True
        return bool(busy - {wake.id for wake, verdict in verdicts(fleet, tx) if isinstance(verdict, Hold)})


def _view(tx: Tx, child: Row) -> SubagentView:
    run = subagents.last_run(tx, child)
    return SubagentView(
        id=child.id,
        parent=child.data["parent"],
        agent=child.agent,
        title=child.title,
        status=subagents.status_of(tx, child),
        summary=run.summary if run else None,
        commit=child.head if child.head != child.base else None,
        created_at=child.created_at,
    )
