"""The manager: the operator's conversation with it, what it reads, and what it proposes."""

import tomllib
from contextlib import suppress
from functools import cache
from typing import Any

import sqlalchemy as sa
from pydantic import Field

from shiftboss.actions.agreements import AgreementView
from shiftboss.actions.registry import OPERATOR, Caller, Nothing, action
from shiftboss.actions.workflows import Available, available
from shiftboss.config.file import section
from shiftboss.delivery.proposals import propose
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import project_named
from shiftboss.insight.attention import current_signals
from shiftboss.insight.why import explanations
from shiftboss.model.clock import DAY, iso
from shiftboss.model.errors import InvalidInput, Refusal
from shiftboss.model.text import first_line
from shiftboss.model.values import GateId, Value
from shiftboss.store.database import Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.team import agreements
from shiftboss.store.tables.work import runs, threads
from shiftboss.team import batches, roster
from shiftboss.team.agreements import IS_LIVE
from shiftboss.team.authority import MANAGER, MANAGER_ROLE, calling_run
from shiftboss.team.fields import Prose
from shiftboss.team.proposing import undecided

# Of each list, for the fleet and for one project.
_FEW, _MANY = 10, 50
# A project's other keys may name paths and variables that are none of the manager's business.
_PROJECT_KEYS = {"setup", "check", "delivery", "concurrency", "max_unreviewed", "auto_approve"}


class Manager(Value):
    agent: str | None
    # It was added to fleet.toml just now.
    added: bool = False


class Scope(Value):
    project: str | None = None


class ProjectProgress(Value):
    name: str
    settings: dict[str, Any]
    open_tickets: list[str]
    held: list[str]
    # Newest first.
    last_week: list[str]
    # How many lines of the three lists are left off. Ask for this project alone to see more.
    left_off: int


class Progress(Value):
    now: str
    signals: list[str]
    projects: list[ProjectProgress]
    # As in fleet.toml.
    agents: dict[str, dict[str, Any]]
    accounts: dict[str, str]
    agreements: list[AgreementView]
    workflows: list[Available]


class Plan(batches.Batch):
    goal: Prose


class RosterProposal(Value):
    changes: dict[str, Any] = Field(min_length=1, description='{"agents.NAME.model": "sonnet"}; null removes')
    reason: Prose


class Waiting(Value):
    gate: GateId
    state: str = "Waiting for the operator. Nothing has changed yet."


@action("team.manager", callers=[OPERATOR], writes=False)
def manager(fleet: Fleet, caller: Caller, params: Nothing) -> Manager:
    """The agent that has the manager's role, if there is one."""
    return Manager(agent=next((a.name for a in fleet.config.agents.values() if a.base_role == MANAGER), None))


@action("team.appoint", callers=[OPERATOR], writes=True)
def appoint(fleet: Fleet, caller: Caller, params: Nothing) -> Manager:
    """Add a manager to fleet.toml, unless it has one. It runs only when it is spoken to."""
    if (found := manager(fleet, caller, params)).agent:
        return found
    if MANAGER in fleet.config.agents:
        raise InvalidInput(f'agents.{MANAGER} has another role. Give one agent role = "{MANAGER}".')
    with fleet.config_file.edit() as document:
        section(document, "agents", MANAGER)["role"] = MANAGER
    return Manager(agent=MANAGER, added=True)


@action("team.progress", callers=[OPERATOR, MANAGER_ROLE], writes=False)
def progress(fleet: Fleet, caller: Caller, params: Scope) -> Progress:
    """How every project, agent and agreement stands now. With `project`, more about that one."""
    config, most = fleet.config, _MANY if params.project else _FEW
    chosen = [project_named(fleet, params.project)] if params.project else list(config.projects.values())
    titles, written = {}, dict[str, Any]()
    for project in chosen:
        try:
            titles[project.name] = batches.open_titles(fleet, project)
        except Refusal as error:
            titles[project.name] = [f"Its backlog cannot be read: {first_line(str(error))}"]
    with suppress(tomllib.TOMLDecodeError, Refusal):
        written = tomllib.loads(fleet.config_file.text()).get("agents", {})
    with fleet.store.read() as tx:
        signals = [s for s in current_signals(fleet, tx) if params.project in (None, s.project)]
        holds, projects = list(explanations(fleet, tx)), []
        for project in chosen:
            held = [f"{h.subject} {h.title or ''}: {h.reason}" for h in holds if h.project == project.name]
            work, more_work = _work(tx, project.name, most)
            lists = {"open_tickets": titles[project.name], "held": held, "last_week": work}
            projects.append(
                ProjectProgress(
                    name=project.name,
                    settings=project.model_dump(mode="json", include=_PROJECT_KEYS, exclude_none=True),
                    left_off=more_work + sum(len(lines[most:]) for lines in lists.values()),
                    **{name: lines[:most] for name, lines in lists.items()},
                )
            )
        owed = tx.all(agreements.select().where(IS_LIVE).order_by(agreements.c.id.desc()).limit(_MANY))
    return Progress(
        now=iso(tx.now),
        signals=[f"{s.group} {s.subject} ({s.project or 'fleet'}): {s.headline}" for s in signals[:_MANY]],
        projects=projects,
        agents={
            name: {"role": agent.role, "project": agent.project} | written.get(name, {})
            for name, agent in config.agents.items()
        },
        accounts={name: account.provider for name, account in config.accounts.items()},
        agreements=[AgreementView.model_validate(row) for row in owed],
        workflows=[each for each in available(fleet) if not each.error],
    )


@action("team.plan", callers=[MANAGER_ROLE], writes=True)
def plan(fleet: Fleet, caller: Caller, params: Plan) -> Waiting:
    """Propose a batch of tickets for one project. `after` orders them."""
    batch = batches.Batch.model_validate(params.model_dump(exclude={"goal"}))
    payload = batches.payload_of(fleet, batch)
    with fleet.store.write() as tx:
        run = calling_run(tx, caller.run_id)
        if not (gate := undecided(tx, run, batches.CLASS, payload)):
            outline = batch.outline()
            gate = propose(
                tx, run, batches.CLASS, payload, title=batch.title, summary=params.goal, report=outline
            )
            tx.update(proposals, gate.id, project=batch.project)
    return Waiting(gate=gate.id)


@action("roster.propose", callers=[MANAGER_ROLE], writes=True)
def propose_roster(fleet: Fleet, caller: Caller, params: RosterProposal) -> Waiting:
    """Propose changes to fleet.toml. An agent's keys include role, project, accounts, model, cron, prompt,
    routines, daily_dollars, daily_tokens, delegate and peers."""
    changes, diff = roster.plan(fleet, params.changes)
    payload = {"changes": [change.model_dump(mode="json") for change in changes], "diff": diff}
    title = first_line(f"Change fleet.toml: {', '.join(change.key for change in changes)}")
    with fleet.store.write() as tx:
        run = calling_run(tx, caller.run_id)
        gate = undecided(tx, run, roster.CLASS, payload) or propose(
            tx, run, roster.CLASS, payload, title=title, summary=params.reason
        )
    return Waiting(gate=gate.id)


def _work(tx: Tx, project: str, most: int) -> tuple[list[str], int]:
    """The last word on the threads that ran lately, and how many more there are."""
    given = {"since": tx.now - 7 * DAY, "project": project, "most": most}
    rows = tx.connection.execute(_latest_of_each_thread(), given).all()
    lines = [
        f"t{row.id} {row.title} ({row.agent}; {row.reason or row.status}): {first_line(row.summary or '', 200)}"
        for row in rows
    ]
    return lines, rows[0].total - len(rows) if rows else 0


@cache
def _latest_of_each_thread() -> sa.Executable:
    week = sa.select(runs.c.id).where(runs.c.started_at > sa.bindparam("since"))
    first = week.order_by(runs.c.started_at).limit(1).correlate(None).scalar_subquery()
    # By id, so that the index on a project's runs finds the week.
    recent = (runs.c.project == sa.bindparam("project"), runs.c.id >= first)
    last = sa.select(sa.func.max(runs.c.id).label("id"), sa.func.count().over().label("total")).where(*recent)
    newest = last.group_by(runs.c.thread_id).order_by(sa.desc("id")).limit(sa.bindparam("most")).subquery()
    query = sa.select(
        *runs.c["agent", "status", "summary"], *threads.c["id", "title", "reason"], newest.c.total
    )
    return query.join_from(newest, runs, runs.c.id == newest.c.id).join(threads).order_by(runs.c.id.desc())
