"""The thread kind `node`: one read-only run of a workflow's stage."""

from collections.abc import Sequence
from typing import Any

from pydantic import ValidationError

from shiftboss.config.agent import Agent
from shiftboss.config.fleet import Config
from shiftboss.delivery.proposals import propose
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import project_named
from shiftboss.fleet.prompts import packaged
from shiftboss.fleet.seams import Brief
from shiftboss.fleet.threads import finish, leave_to_operator
from shiftboss.fleet.workspaces import project_workspace
from shiftboss.model.results import Result
from shiftboss.model.runs import Outcome
from shiftboss.model.specs import RunSpec
from shiftboss.model.text import clip, first_line, storable
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.team import workflow_nodes as nodes
from shiftboss.store.tables.team import workflows
from shiftboss.store.tables.work import threads
from shiftboss.team.batches import MAX_TICKETS, Batch, Draft, open_titles
from shiftboss.team.workflows.stages import NODE, Item, NodeResult, definition_of, remark, store_result


def _strict(**properties: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


_STRING = {"type": "string"}
_SCHEMA = _strict(
    status={"type": "string", "enum": ["done", "gave_up"]},
    summary=_STRING | {"description": "One line"},
    report=_STRING | {"description": "Markdown"},
    items={"type": "array", "items": _strict(title=_STRING, body=_STRING)},
)


class NodeKind:
    name = NODE
    has_tools = False

    def agents(self, config: Config, thread: Row) -> Sequence[Agent]:
        return []

    def prepare(self, fleet: Fleet, thread: Row, agent: Agent) -> Brief:
        with fleet.store.read() as tx:
            node, workflow = _rows(tx, thread)
        project, task = project_named(fleet, thread.project), node.task
        if definition_of(workflow).stages[node.stage].sees_backlog:
            task += "\n\n## Open tickets\n" + "\n".join(open_titles(fleet, project) or ["None."])
        workspace = project_workspace(fleet, project, thread.uid, thread.base, "workflow")
        if workspace.source:
            # Nothing can be built in a read-only checkout, and a sweep would set up dozens.
            workspace.source.setup = None
        return Brief(packaged("team/node.md"), task, workspace, _SCHEMA)

    def conclude(self, fleet: Fleet, tx: Tx, thread: Row, run: Row, outcome: Outcome) -> None:
        said, result = Result.of(outcome.tally), _result(outcome.tally.result)
        if said.status != "done" or not result:
            cause = said.summary if said.status == "gave_up" else f"It gave no usable result: {said.summary}"
            leave_to_operator(tx, thread, "gave_up", cause)
            return
        node, workflow = _rows(tx, thread)
        definition = definition_of(workflow)
        store_result(tx, node, result)
        if definition.output == "tickets" and node.stage == len(definition.stages) - 1 and result.items:
            # The thread stays, so that the operator can send the batch back for changes.
            drafts = [Draft(title=item.title, body=item.body or item.title) for item in result.items]
            if len(drafts) > MAX_TICKETS:
                remark(tx, workflow, f"Only the first {MAX_TICKETS} tickets were proposed.")
            batch = Batch(project=workflow.project, tickets=drafts[:MAX_TICKETS], queue=False)
            payload, title = batch.model_dump(mode="json"), batch.title
            propose(tx, run, "tickets", payload, title=title, summary=result.summary, report=result.report)
        else:
            finish(tx, thread, "reported")

    def tidy(self, fleet: Fleet, thread: Row) -> None:
        """A node that the operator dismissed is skipped."""
        with fleet.store.write() as tx:
            node, workflow = _rows(tx, thread)
            if node.result is None and workflow.state == "running":
                remark(tx, workflow, f"Skipped: {thread.title}")
                store_result(tx, node, NodeResult(summary="This step was skipped."))


def keep_read_only(fleet: Fleet, thread: Row, run: Row, spec: RunSpec) -> None:
    spec.read_only |= thread.kind == NODE


def end_when_decided(fleet: Fleet, tx: Tx, gate: Row, decision: str) -> None:
    thread = tx.get(threads, gate.thread_id)
    if thread.kind == NODE and decision != "revised":
        finish(tx, thread, decision)


def _rows(tx: Tx, thread: Row) -> tuple[Row, Row]:
    node = tx.find(nodes, thread_id=thread.id)
    assert node
    return node, tx.get(workflows, node.workflow_id)


def _result(given: object) -> NodeResult | None:
    if not isinstance(given, dict):
        return None
    try:
        result = NodeResult.model_validate({k: v for k, v in given.items() if k in NodeResult.model_fields})
    except ValidationError:
        return None
    return NodeResult(
        summary=storable(first_line(result.summary, 300)),
        report=storable(clip(result.report.strip(), 100_000)),
        items=[
            Item(title=storable(first_line(item.title)), body=storable(clip(item.body.strip(), 8_000)))
            for item in result.items[:100]
            if item.title.strip()
        ],
    )
