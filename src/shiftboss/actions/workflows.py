"""Launch workflows, follow them, and help one that has stopped."""

from pydantic import Field

from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, action
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import locate
from shiftboss.fleet.threads import live_run, send_back
from shiftboss.model.errors import InvalidInput
from shiftboss.model.values import GateId, Instant, Text, ThreadId, Value
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.team import workflows
from shiftboss.team.authority import MANAGER_ROLE
from shiftboss.team.fields import WorkflowId
from shiftboss.team.workflows import launching
from shiftboss.team.workflows.definitions import definition_files, load
from shiftboss.team.workflows.rails import paused, spent
from shiftboss.team.workflows.stages import definition_of, nodes_of, workflow_by_id


class Available(Value):
    name: str
    description: str = ""
    input: str | None = None
    error: str | None = None


class WorkflowView(Value):
    id: WorkflowId
    name: str
    project: str
    agent: str
    input: str
    # proposed, running, paused, failed, complete, rejected, expired or cancelled
    state: str
    stage: str
    nodes_done: int
    nodes_known: int
    cost_usd: float | None
    tokens: int | None
    # Its launch, or its tickets, while that is open.
    gate: GateId | None
    created_at: Instant


class Recent(Value):
    limit: int = Field(20, ge=1, le=200)


class Workflows(Value):
    available: list[Available]
    workflows: list[WorkflowView]


class NodeView(Value):
    thread: ThreadId
    stage: str
    title: str
    # waiting, running, failed, done or cancelled
    status: str
    summary: str | None


class WorkflowDetail(Value):
    workflow: WorkflowView
    nodes: list[NodeView]
    remarks: list[str]
    report: str | None


class Launching(Value):
    name: str
    project: str | None = None
    input: Text | None = Field(None, max_length=8_000)
    agent: str | None = None
    cwd: str | None = None


class Proposed(Value):
    workflow: WorkflowId
    gate: GateId
    estimate: str


class OneWorkflow(Value):
    workflow: WorkflowId


@action("workflows.list", callers=[OPERATOR, OUTSIDE], writes=False)
def list_workflows(fleet: Fleet, caller: Caller, params: Recent) -> Workflows:
    """The workflows that can be launched, and those that were, newest first."""
    with fleet.store.read() as tx:
        rows = tx.all(workflows.select().order_by(workflows.c.id.desc()).limit(params.limit))
        return Workflows(available=available(fleet), workflows=[_detail(tx, row).workflow for row in rows])


@action("workflows.show", callers=[OPERATOR, OUTSIDE], writes=False)
def show(fleet: Fleet, caller: Caller, params: OneWorkflow) -> WorkflowDetail:
    """One workflow with its nodes and, once it is complete, its report."""
    with fleet.store.read() as tx:
        return _detail(tx, workflow_by_id(tx, params.workflow))


@action("workflows.launch", callers=[OPERATOR, MANAGER_ROLE], writes=True)
def launch(fleet: Fleet, caller: Caller, params: Launching) -> Proposed:
    """Propose a workflow. It starts when the operator approves its estimate."""
    if caller.agent and params.project not in fleet.config.projects:
        raise InvalidInput(f"project: name one of {', '.join(fleet.config.projects)}.")
    project, repository = locate(fleet, params.project, params.cwd)
    if not project:
        raise InvalidInput(f"{repository.path} is not a project yet. Add it with: shiftboss project add")
    workflow, gate = launching.propose_launch(
        fleet, params.name, project, params.input or "", params.agent, caller.name
    )
    return Proposed(workflow=workflow.id, gate=gate.id, estimate=gate.summary)


@action("workflows.retry", callers=[OPERATOR], writes=True)
def retry(fleet: Fleet, caller: Caller, params: OneWorkflow) -> WorkflowDetail:
    """Run a workflow's failed nodes again. Finished ones are kept."""
    with fleet.store.write() as tx:
        workflow = _unfinished(tx, params.workflow)
        if not (failed := [node for node in nodes_of(tx, workflow.id) if node.state == "stuck"]):
            raise InvalidInput(f"No node of w{workflow.id} has failed.")
        for node in failed:
            send_back(tx, node.thread_id, "retry", caller.name, "Try your step again, and end with a result.")
        tx.record("workflow.retried", f"Retrying w{workflow.id}", project=workflow.project)
        return _detail(tx, workflow)


@action("workflows.raise", callers=[OPERATOR], writes=True)
def raise_rail(fleet: Fleet, caller: Caller, params: OneWorkflow) -> WorkflowDetail:
    """Double the rail of a workflow that it has paused."""
    with fleet.store.write() as tx:
        workflow = _unfinished(tx, params.workflow)
        # So that a second click does not double it again.
        if all(each.id != workflow.id for each, _, _ in paused(tx)):
            raise InvalidInput(f"w{workflow.id} is not paused by its rail.")
        tx.update(workflows, workflow.id, rails=workflow.rails * 2)
        tx.record("workflow.raised", f"Doubled the rail of w{workflow.id}", project=workflow.project)
        return _detail(tx, tx.get(workflows, workflow.id))


@action("workflows.cancel", callers=[OPERATOR], writes=True)
def cancel(fleet: Fleet, caller: Caller, params: OneWorkflow) -> WorkflowDetail:
    """End a workflow, and stop its live runs."""
    with fleet.store.write() as tx:
        live = launching.cancel(tx, _unfinished(tx, params.workflow))
        detail = _detail(tx, tx.get(workflows, params.workflow))
    for run in live:
        fleet.runner.stop(run.uid)
    return detail


def available(fleet: Fleet) -> list[Available]:
    found = []
    for name in definition_files(fleet.home):
        try:
            definition = load(fleet.home, name)
            found.append(Available(name=name, description=definition.description, input=definition.input))
        except InvalidInput as error:
            found.append(Available(name=name, error=str(error)))
    return found


def _unfinished(tx: Tx, workflow_id: int) -> Row:
    workflow = workflow_by_id(tx, workflow_id)
    if workflow.state not in ("proposed", "running"):
        raise InvalidInput(f"w{workflow.id} is {workflow.state}.", category="alreadyDecided")
    return workflow


def _detail(tx: Tx, workflow: Row) -> WorkflowDetail:
    stages, rows, state = definition_of(workflow).stages, nodes_of(tx, workflow.id), workflow.state
    nodes = [
        NodeView(
            thread=node.thread_id,
            stage=stages[node.stage].name,
            title=node.title,
            status=_status(tx, node),
            summary=node.result["summary"] if node.result else node.detail,
        )
        for node in rows
    ]
    if state == "running" and any(node.status == "failed" for node in nodes):
        state = "failed"
    elif state == "running" and any(each.id == workflow.id for each, _, _ in paused(tx)):
        state = "paused"
    own = proposals.c.thread_id.in_([workflow.thread_id, *(node.thread_id for node in rows)])
    gate, so_far = tx.first(proposals.select().where(own, proposals.c.state == "open")), spent(tx, workflow)
    view = WorkflowView(
        **{
            name: getattr(workflow, name)
            for name in ("id", "name", "project", "agent", "input", "created_at")
        },
        state=state,
        stage=stages[workflow.stage].name,
        nodes_done=sum(node.status == "done" for node in nodes),
        nodes_known=len(nodes),
        cost_usd=so_far.usd,
        tokens=so_far.tokens,
        gate=gate.id if gate else None,
    )
    return WorkflowDetail(workflow=view, nodes=nodes, remarks=workflow.remarks, report=workflow.report)


def _status(tx: Tx, node: Row) -> str:
    if node.result:
        return "done"
    if node.state == "active":
        return "running" if live_run(tx, node.thread_id) else "waiting"
    return "failed" if node.state == "stuck" else "cancelled"
