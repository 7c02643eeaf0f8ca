"""A workflow's own rail, and what the operator hears of its progress."""

from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from shiftboss.fleet.core import Fleet
from shiftboss.fleet.seams import Candidate, Judge
from shiftboss.model.clock import DAY
from shiftboss.model.money import dollars
from shiftboss.model.signals import Hold, Remedy, Signal
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.team import workflow_nodes as nodes
from shiftboss.store.tables.team import workflows
from shiftboss.store.tables.work import runs, wakes
from shiftboss.team.workflows.stages import definition_of


class Spent(NamedTuple):
    # None when no run has reported any.
    usd: float | None
    tokens: int | None


def spent(tx: Tx, workflow: Row) -> Spent:
    sums = sa.select(sa.func.sum(runs.c.cost_usd), sa.func.sum(runs.c.input_tokens + runs.c.output_tokens))
    own = sa.select(nodes.c.thread_id).where(nodes.c.workflow_id == workflow.id)
    usd, tokens = tx.all(sums.where(runs.c.thread_id.in_(own)))[0]
    return Spent(None if usd is None else round(usd, 6), None if tokens is None else int(tokens))


def rail_reached(workflow: Row, so_far: Spent) -> str | None:
    definition = definition_of(workflow)
    usd, tokens = definition.max_usd * workflow.rails, definition.max_tokens * workflow.rails
    if (so_far.usd or 0) >= usd:
        return f"w{workflow.id} has spent {dollars(so_far.usd)} of its {dollars(usd)}"
    if (so_far.tokens or 0) >= tokens:
        return f"w{workflow.id} has used {so_far.tokens:,} of its {tokens:,} tokens"
    return None


def paused(tx: Tx) -> Iterator[tuple[Row, str, list[int]]]:
    """Workflows at their rail, each with the reason and the threads that it holds."""
    for workflow in tx.all(workflows.select().filter_by(state="running")):
        if reason := rail_reached(workflow, spent(tx, workflow)):
            waiting = sa.select(nodes.c.thread_id).join(wakes, wakes.c.thread_id == nodes.c.thread_id)
            if held := tx.all(waiting.where(nodes.c.workflow_id == workflow.id)):
                yield workflow, reason, [node.thread_id for node in held]


def workflow_rail_rule(fleet: Fleet, tx: Tx) -> Judge:
    holds = {
        thread_id: Hold(
            kind="workflow_rail", reason=f"{reason}. Run: shiftboss workflow raise w{workflow.id}"
        )
        for workflow, reason, held in paused(tx)
        for thread_id in held
    }

    def judge(candidate: Candidate) -> Hold | None:
        return holds.get(candidate.wake.id)

    return judge


def workflow_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    for workflow, reason, _ in paused(tx):
        name = f"w{workflow.id}"
        yield Signal(
            kind="workflow_rail",
            group="needs_you",
            subject=name,
            headline=f"{workflow.name} is paused: {reason}",
            project=workflow.project,
            remedies=[
                Remedy(
                    label=label,
                    action=f"workflows.{verb}",
                    params={"workflow": name},
                    command=f"shiftboss workflow {verb} {name}",
                )
                for verb, label in (("raise", "Double the rail"), ("cancel", "Cancel"))
            ],
        )
    fresh = workflows.select().where(workflows.c.state == "complete", workflows.c.ended_at > tx.now - DAY)
    for workflow in tx.all(fresh):
        yield Signal(
            kind="workflow_complete",
            group="watching",
            subject=f"w{workflow.id}",
            headline=f"{workflow.name} is complete. Read it: shiftboss workflow show w{workflow.id}",
            project=workflow.project,
            since=workflow.ended_at,
        )
