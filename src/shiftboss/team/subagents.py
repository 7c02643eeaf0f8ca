"""The thread kind `subagent`: part of another thread's work, done as the same agent in its own checkout."""

from collections.abc import Iterator, Sequence

import sqlalchemy as sa

from shiftboss.config.agent import Agent
from shiftboss.config.fleet import Config
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import project_named
from shiftboss.fleet.prompts import packaged, quote
from shiftboss.fleet.routines.briefs import discard_empty_folder
from shiftboss.fleet.seams import Brief
from shiftboss.fleet.threads import finish, live_run, open_thread, remember, wake
from shiftboss.fleet.workspaces import empty_workspace, project_workspace
from shiftboss.git.mirror import thread_ref
from shiftboss.model.clock import DAY
from shiftboss.model.errors import Unavailable
from shiftboss.model.results import Result
from shiftboss.model.runs import Outcome
from shiftboss.model.signals import Hold
from shiftboss.model.specs import RunSpec, Workspace
from shiftboss.model.text import first_line
from shiftboss.model.values import new_uid
from shiftboss.providers import PROVIDERS
from shiftboss.runner.workspace import save_work
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import notes, runs, threads, wakes

KIND = "subagent"
REPORT = "subagent_report"
MAX_OPEN = 8
# Starts and prompts by one parent in a day, so that two models cannot keep each other busy.
MAX_REQUESTS = 30
IDLE_FOR = DAY

_UNFINISHED = (threads.c.state.in_(("active", "stuck")), threads.c.kind == KIND)


class SubagentKind:
    name = KIND
    # So it can neither delegate nor act in its parent's name.
    has_tools = False

    def agents(self, config: Config, thread: Row) -> Sequence[Agent]:
        return []

    def prepare(self, fleet: Fleet, thread: Row, agent: Agent) -> Brief:
        workspace = Workspace.model_validate(thread.data["workspace"] | {"uid": thread.uid})
        # What the operator has taken from the parent since, the child has lost too.
        if source := workspace.source:
            project, commit = project_named(fleet, source.project), source.trusted or source.commit
            today = project_workspace(fleet, project, thread.uid, commit, source.branch)
        else:
            today = empty_workspace(fleet, thread.uid)
        routines = {str(folder.resolve()) for folder in fleet.home.root.glob("routines/*")}
        today.access.readable = [*today.access.readable, *routines.intersection(workspace.access.readable)]
        workspace.access, workspace.servers = today.access, today.servers
        return Brief(packaged("team/subagent.md"), thread.data["task"], workspace)

    def conclude(self, fleet: Fleet, tx: Tx, thread: Row, run: Row, outcome: Outcome) -> None:
        result = Result.of(outcome.tally)
        verb = {"needs_answer": "asks", "gave_up": "gave up"}.get(result.status, "is done")
        commits = f"Take its commits with: git merge {outcome.head}" if outcome.changed else ""
        asks = result.status == "needs_answer"
        if thread.data["once"] and not asks and not tx.find(wakes, thread_id=thread.id):
            finish(tx, thread, "reported")
        said = quote(f"{verb}:", f"{result.summary}\n{result.report}", 10_000)
        report(tx, thread, f"{said}\n{commits}", urgent=asks)

    def tidy(self, fleet: Fleet, thread: Row) -> None:
        with fleet.store.write() as tx:
            if thread.reason == "dismissed" and not tx.get(threads, thread.id).data.get("told"):
                remember(tx, thread.id, told=True)
                report(tx, thread, "was ended by the operator.")
        discard_empty_folder(fleet, thread)


def inherit(fleet: Fleet, run: Row) -> RunSpec:
    """The live parent's own spec, with a source that starts from its files as they are now."""
    spec = RunSpec.model_validate_json((fleet.home.run(run.uid) / "spec.json").read_bytes())
    if source := spec.workspace.source:
        account = fleet.config.accounts.get(run.account)
        if spec.read_only or not account or account.machine:
            # Another machine's files come to us only when its run ends.
            with fleet.store.read() as tx:
                head = tx.get(threads, run.thread_id).head or source.commit
        else:
            ref, litter = thread_ref(spec.workspace.uid), PROVIDERS[run.provider].litter
            head = save_work(fleet.home, spec.workspace, ref, "Work in progress", litter=litter)
        # Set-up may have the network only on a commit that no agent wrote.
        source.trusted, source.commit = source.trusted or source.commit, head
    return spec


def require_room(tx: Tx, parent_id: int, *, starting: bool) -> None:
    children = children_of(tx, parent_id)
    if starting and sum(child.state in ("active", "stuck") for child in children) >= MAX_OPEN:
        raise Unavailable(f"You have {MAX_OPEN} sub-agents. Prompt one of them instead.")
    prompts = sa.select(sa.func.count()).where(
        notes.c.thread_id.in_([child.id for child in children]), notes.c.created_at > tx.now - DAY
    )
    if tx.scalar(prompts) + sum(child.created_at > tx.now - DAY for child in children) >= MAX_REQUESTS:
        raise Unavailable(f"You have delegated {MAX_REQUESTS} times within a day. Do the rest yourself.")


def start(tx: Tx, run: Row, spec: RunSpec, task: str, *, once: bool) -> Row:
    source = spec.workspace.source
    data = {
        "parent": run.thread_id,
        "task": task,
        "once": once,
        "workspace": spec.workspace.model_dump(mode="json"),
        "read_only": spec.read_only,
    }
    about = {"agent": run.agent, "project": run.project, "base": source and source.commit}
    child = open_thread(tx, KIND, f"{KIND}:{run.thread_id}:{new_uid()}", first_line(task), data=data, **about)
    wake(tx, child.id, "delegated", attended=run.attended)
    tx.record("subagent.started", f"Delegated by t{run.thread_id}: {child.title}", child)
    return child


def children_of(tx: Tx, parent_id: int) -> Sequence[Row]:
    own = (threads.c.kind == KIND, threads.c.key.startswith(f"{KIND}:{parent_id}:"))
    return tx.all(threads.select().where(*own).order_by(threads.c.id))


def status_of(tx: Tx, child: Row) -> str:
    if live_run(tx, child.id):
        return "running"
    if child.state != "active":
        return "ended"
    return "waiting" if tx.find(wakes, thread_id=child.id) else "idle"


def at_work(tx: Tx, parent_id: int) -> list[Row]:
    """Those from which a report is still to come."""
    return [
        child
        for child in children_of(tx, parent_id)
        if child.state == "stuck" or (child.state == "active" and status_of(tx, child) != "idle")
    ]


def unread_reports(tx: Tx, parent_id: int) -> Sequence[Row]:
    return tx.all(notes.select().filter_by(thread_id=parent_id, kind=REPORT, run_id=None).order_by("id"))


def report(tx: Tx, child: Row, what: str, *, urgent: bool = False) -> None:
    """A parent that waits is woken once, by the last report, unless one is a question."""
    parent, name = tx.get(threads, child.data["parent"]), f"t{child.id}"
    text = f"Your sub-agent {name} ({child.title}) {what.strip()}"
    tx.insert(notes, thread_id=parent.id, kind=REPORT, sender=name, text=text, created_at=tx.now)
    if is_parked(tx, parent) and (urgent or not at_work(tx, parent.id)):
        wake(tx, parent.id, REPORT, attended=parent.data["awaiting"]["attended"])


def is_parked(tx: Tx, parent: Row) -> bool:
    """Its run has ended, and it waits for its sub-agents."""
    return bool(parent.data.get("awaiting") and parent.state == "active" and not live_run(tx, parent.id))


def park_parent(fleet: Fleet, tx: Tx, run: Row, outcome: Outcome) -> bool:
    """A parent's turn is not over until it has heard from every sub-agent. It holds no slot meanwhile."""
    if not children_of(tx, run.thread_id):
        return False
    unread, parent = unread_reports(tx, run.thread_id), tx.get(threads, run.thread_id)
    carries_on = outcome.status == "succeeded" and Result.of(outcome.tally).status in ("done", "unreported")
    parks = carries_on and parent.state == "active" and bool(unread or at_work(tx, parent.id))
    remember(tx, parent.id, awaiting={"attended": run.attended} if parks else None)
    if parks and unread:
        wake(tx, parent.id, REPORT, attended=run.attended)
    return parks


def keep_confinement(fleet: Fleet, thread: Row, run: Row, spec: RunSpec) -> None:
    if thread.kind == KIND:
        spec.read_only |= thread.data["read_only"]


def mind_subagents(fleet: Fleet) -> float | None:
    """A failure is the parent's business, not the operator's. No sub-agent outlives its parent."""
    with fleet.store.read() as tx:
        children = tx.all(threads.select().where(*_UNFINISHED))
        ending = [child.id for child in children if _reason_to_end(tx, child)]
    for child_id in ending:
        with fleet.store.write() as tx:
            child = tx.get(threads, child_id)
            run, reason = live_run(tx, child.id), _reason_to_end(tx, child)
            if reason and child.state in ("active", "stuck"):
                finish(tx, child, reason)
                if reason == "failed":
                    commits = f"Its commits so far: {child.head}" if child.head != child.base else ""
                    what = "The operator stopped it." if child.reason == "stopped" else child.detail
                    report(
                        tx, child, f"{quote('did not finish:', what or '')}\n{commits if child.head else ''}"
                    )
        if reason and run:
            fleet.runner.stop(run.uid)
    return min((child.updated_at + IDLE_FOR for child in children), default=None)


def explain_parents(fleet: Fleet, tx: Tx) -> Iterator[tuple[Row, Hold]]:
    for parent_id in sorted({child.data["parent"] for child in tx.all(threads.select().where(*_UNFINISHED))}):
        parent, names = tx.get(threads, parent_id), [f"t{child.id}" for child in at_work(tx, parent_id)]
        if names and is_parked(tx, parent):
            yield parent, Hold(kind="subagents", reason=f"Waiting for its sub-agents: {', '.join(names)}")


def _reason_to_end(tx: Tx, child: Row) -> str | None:
    parent = tx.get(threads, child.data["parent"])
    if child.state == "stuck":
        return "failed"
    if parent.state in ("done", "closed") or parent.reason == "stopped":
        return "parent_ended"
    if child.updated_at + IDLE_FOR <= tx.now and status_of(tx, child) == "idle":
        return "idle"
    return None


def last_run(tx: Tx, child: Row) -> Row | None:
    ended = runs.select().where(runs.c.thread_id == child.id, runs.c.summary.is_not(None))
    return tx.first(ended.order_by(runs.c.id.desc()).limit(1))
