"""From one stage to the next. A result and the nodes that follow from it commit together."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from shiftboss.fleet.prompts import quote
from shiftboss.fleet.threads import finish, open_thread, wake
from shiftboss.model.errors import UnknownTarget
from shiftboss.model.text import clip, count, first_line
from shiftboss.model.values import Value
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.team import workflow_nodes as nodes
from shiftboss.store.tables.team import workflows
from shiftboss.store.tables.work import threads
from shiftboss.team.workflows.definitions import Definition, Stage

NODE = "node"
# Behind urgent tickets, and ahead of those with the default priority.
_RANK = 250_000
# What one node is handed from the whole stage before it.
_HANDED_ON = 60_000


class Item(Value):
    title: str
    body: str

    def __str__(self) -> str:
        return f"### {self.title}\n{self.body}"


class NodeResult(Value):
    summary: str
    report: str = ""
    items: list[Item] = []

    def __str__(self) -> str:
        return "\n\n".join(filter(None, (self.summary, self.report, *map(str, self.items))))


def workflow_by_id(tx: Tx, workflow_id: int) -> Row:
    if workflow := tx.find(workflows, id=workflow_id):
        return workflow
    raise UnknownTarget(f"There is no workflow w{workflow_id}. `shiftboss workflow list` lists them.")


def definition_of(workflow: Row) -> Definition:
    return Definition.model_validate(workflow.definition)


def nodes_of(tx: Tx, workflow_id: int) -> Sequence[Row]:
    """With their threads' state, in order."""
    query = sa.select(nodes, *threads.c["title", "state", "reason", "detail"]).join(threads)
    return tx.all(query.where(nodes.c.workflow_id == workflow_id).order_by(nodes.c.id))


def open_stage(tx: Tx, workflow: Row, number: int, earlier: Sequence[NodeResult]) -> None:
    stages = definition_of(workflow).stages
    stage, items = stages[number], [item for result in earlier for item in result.items]
    tx.update(workflows, workflow.id, state="running", stage=number)
    if stage.each and not items:
        remark(tx, workflow, f"{stages[number - 1].name} left no items, so nothing more was run.")
        end(tx, workflow, "complete", report="\n\n".join(map(str, earlier)))
        return
    if stage.each and len(items) > stage.max_items:
        left_out = "; ".join(item.title for item in items[stage.max_items :])
        remark(tx, workflow, f"{stage.name} takes {count(stage.max_items, 'item')}. Left out: {left_out}")
    for position, (label, material) in enumerate(_shares(stage, earlier, items)):
        title = first_line(f"w{workflow.id} {stage.name}{label and f': {label}'}")
        about = {"agent": workflow.agent, "project": workflow.project, "base": workflow.base}
        thread = open_thread(tx, NODE, f"{NODE}:{workflow.id}:{number}:{position}", title, **about)
        asked = workflow.input and f"## The operator's request\n{workflow.input}"
        task = "\n\n".join(filter(None, (stage.prompt, asked, material)))
        tx.insert(
            nodes, workflow_id=workflow.id, stage=number, position=position, thread_id=thread.id, task=task
        )
        wake(tx, thread.id, "workflow", rank=_RANK)


def store_result(tx: Tx, node: Row, result: NodeResult) -> None:
    """Move on if it was the last of its stage."""
    tx.update(nodes, node.id, result=result.model_dump(mode="json"))
    workflow = tx.get(workflows, node.workflow_id)
    stage = [each for each in nodes_of(tx, workflow.id) if each.stage == workflow.stage]
    if workflow.state != "running" or any(each.result is None for each in stage):
        return
    results = [NodeResult.model_validate(each.result) for each in stage]
    if workflow.stage + 1 < len(definition_of(workflow).stages):
        open_stage(tx, workflow, workflow.stage + 1, results)
    else:
        parts = (str(r) if r.items or not r.report else r.report for r in results)
        end(tx, workflow, "complete", report="\n\n".join(parts))


def remark(tx: Tx, workflow: Row, text: str) -> None:
    tx.update(workflows, workflow.id, remarks=[*tx.get(workflows, workflow.id).remarks, clip(text, 2_000)])


def end(tx: Tx, workflow: Row, state: str, **columns: Any) -> None:
    tx.update(workflows, workflow.id, state=state, ended_at=tx.now, **columns)
    thread = tx.get(threads, workflow.thread_id)
    finish(tx, thread, state)
    tx.record(f"workflow.{state}", f"{state.title()}: {thread.title}", thread, workflow=f"w{workflow.id}")


def _shares(stage: Stage, earlier: Sequence[NodeResult], items: Sequence[Item]) -> list[tuple[str, str]]:
    """A label and the material for each node."""
    if stage.each:
        return [
            (item.title, quote("## Your item", str(item), _HANDED_ON)) for item in items[: stage.max_items]
        ]
    results = (quote("## A result of the step before", str(r), _HANDED_ON // len(earlier)) for r in earlier)
    shared = "\n\n".join(results)
    return [(focus, f"## Your focus\n{focus}\n\n{shared}".strip()) for focus in stage.focuses] or [
        ("", shared)
    ]
