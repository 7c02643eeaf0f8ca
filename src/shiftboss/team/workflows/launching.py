"""The class `workflow`: a launch, approved with its estimate. Its thread holds the gate and never runs."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from shiftboss.config.agent import Agent
from shiftboss.config.fleet import Config
from shiftboss.config.project import Project
from shiftboss.delivery.proposals import propose_for_thread
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import newest_base, repository_of
from shiftboss.fleet.routines.roster import agent_named
from shiftboss.fleet.seams import Brief, Withdrawn
from shiftboss.fleet.threads import finish, live_run, open_thread
from shiftboss.model.clock import DAY
from shiftboss.model.errors import InvalidInput
from shiftboss.model.money import dollars
from shiftboss.model.runs import Outcome
from shiftboss.model.text import first_line
from shiftboss.model.values import Value, new_uid
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.team import workflows
from shiftboss.store.tables.work import runs, threads
from shiftboss.team.workflows.definitions import Definition, load
from shiftboss.team.workflows.stages import definition_of, end, nodes_of, open_stage

CLASS = "workflow"
ESTIMATE_LASTS = 7 * DAY


class Estimate(Value):
    most_runs: int
    # Means of the project's recent runs. None where no run has reported any.
    usd_a_run: float | None
    tokens_a_run: int | None

    def describe(self, definition: Definition) -> str:
        figures = [
            *([dollars(self.usd_a_run * self.most_runs)] if self.usd_a_run is not None else []),
            *([f"{self.tokens_a_run * self.most_runs:,} tokens"] if self.tokens_a_run is not None else []),
        ]
        cost = f"about {' and '.join(figures)} at the project's recent mean" if figures else "cost unknown"
        rail = f"{dollars(definition.max_usd)} or {definition.max_tokens:,} tokens"
        return f"Up to {self.most_runs} runs, {cost}. It pauses at {rail}."


def estimate(tx: Tx, definition: Definition, project: str) -> Estimate:
    recent = runs.select().filter_by(project=project, status="succeeded").order_by(runs.c.id.desc()).limit(50)
    rows = recent.subquery()
    means = sa.select(sa.func.avg(rows.c.cost_usd), sa.func.avg(rows.c.input_tokens + rows.c.output_tokens))
    usd, tokens = tx.all(means)[0]
    return Estimate(
        most_runs=sum(stage.most_nodes for stage in definition.stages),
        usd_a_run=usd,
        tokens_a_run=None if tokens is None else round(tokens),
    )


def propose_launch(
    fleet: Fleet, name: str, project: Project, request: str, agent_name: str | None, proposer: str
) -> tuple[Row, Row]:
    """The workflow and its gate. Asking again for one that is waiting gives the same two."""
    definition, agent = load(fleet.home, name), _agent_for(fleet, project, agent_name)
    if definition.input and not request:
        raise InvalidInput(f"{name} needs an input: {definition.input}")
    repository = repository_of(fleet, project)
    base = newest_base(fleet, repository, repository.settings(), project.branch, fresh=True).commit
    about = {"project": project.name, "agent": agent.name}
    stored = definition.model_dump(mode="json", exclude_none=True)
    with fleet.store.write() as tx:
        waiting = tx.all(workflows.select().filter_by(state="proposed", name=name, **about))
        for workflow in waiting:
            gate = tx.find(proposals, thread_id=workflow.thread_id, state="open")
            if gate and (workflow.input, workflow.definition) == (request, stored):
                return workflow, gate
        if len(waiting) >= 5:
            raise InvalidInput(f"Five launches of {name} are waiting for a decision already.")
        title = first_line(f"{name} on {project.name}{request and f': {request}'}")
        thread = open_thread(tx, CLASS, f"{CLASS}:{new_uid()}", title, **about)
        given = {"name": name, "definition": stored, "input": request, "base": base, **about}
        workflow = tx.insert(workflows, thread_id=thread.id, state="proposed", created_at=tx.now, **given)
        guess = estimate(tx, definition, project.name)
        stages = (f"- {s.name}: {'up to ' * s.each}{s.most_nodes}" for s in definition.stages)
        lines = [
            definition.description,
            request,
            f"Proposed by {proposer}. Runs by stage:",
            "\n".join(stages),
        ]
        gate = propose_for_thread(
            tx,
            thread,
            CLASS,
            {"workflow": workflow.id, "name": name, "estimate": guess.model_dump(mode="json")},
            title=f"Launch {title}",
            summary=guess.describe(definition),
            report="\n\n".join(filter(None, lines)),
        )
    return workflow, gate


def cancel(tx: Tx, workflow: Row, state: str = "cancelled") -> list[Row]:
    """Returns the live runs, for the caller to stop."""
    undecided = proposals.update().filter_by(thread_id=workflow.thread_id, state="open")
    tx.change(undecided.values(state="superseded"))
    end(tx, workflow, state)
    unfinished = [node for node in nodes_of(tx, workflow.id) if node.state in ("active", "stuck")]
    for node in unfinished:
        finish(tx, tx.get(threads, node.thread_id), state)
    return [run for node in unfinished if (run := live_run(tx, node.thread_id))]


def expire_estimates(tx: Tx) -> None:
    old = (workflows.c.state == "proposed", workflows.c.created_at <= tx.now - ESTIMATE_LASTS)
    for workflow in tx.all(workflows.select().where(*old)):
        cancel(tx, workflow, "expired")


class Launch:
    class_name = CLASS

    def effect(self, fleet: Fleet, proposal: Row) -> str:
        with fleet.store.read() as tx:
            workflow = tx.get(workflows, proposal.payload["workflow"])
        ending = "a report" if definition_of(workflow).output == "report" else "tickets for you to approve"
        return (
            f"Run {workflow.name} as {workflow.agent}, read-only at {workflow.base[:10]}, ending in {ending}"
        )

    def perform(self, fleet: Fleet, proposal: Row) -> dict[str, Any]:
        return {"workflow": f"w{proposal.payload['workflow']}"}

    def performed(self, fleet: Fleet, tx: Tx, proposal: Row) -> None:
        workflow = tx.get(workflows, proposal.payload["workflow"])
        if workflow.state == "proposed":
            open_stage(tx, workflow, 0, [])


def observe_launch(fleet: Fleet, tx: Tx, gate: Row, decision: str) -> None:
    if gate.class_name == CLASS and decision == "revised":
        raise InvalidInput(f"g{gate.id} is a launch, which no agent wrote. Reject it and launch another.")
    if gate.class_name == CLASS and decision == "rejected":
        end(tx, tx.get(workflows, gate.payload["workflow"]), "rejected")


class WorkflowKind:
    name = CLASS

    def agents(self, config: Config, thread: Row) -> Sequence[Agent]:
        return []

    def prepare(self, fleet: Fleet, thread: Row, agent: Agent) -> Brief:
        raise Withdrawn("only a workflow's nodes run")

    def conclude(self, fleet: Fleet, tx: Tx, thread: Row, run: Row, outcome: Outcome) -> None:
        pass

    def tidy(self, fleet: Fleet, thread: Row) -> None:
        pass


def _agent_for(fleet: Fleet, project: Project, name: str | None) -> Agent:
    """Its accounts, model and rails apply."""
    own = [agent for agent in fleet.config.agents.values() if agent.project == project.name]
    if name and agent_named(fleet, name) not in own:
        raise InvalidInput(f"{name} is not an agent of {project.name}.")
    return fleet.config.agents[name] if name else min(own, key=lambda agent: agent.role != "worker")
