"""Agents and roles: see them, and add, change or remove one in fleet.toml."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from pydantic import JsonValue

from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, Nothing, action
from shiftboss.config.agent import Agent
from shiftboss.config.fields import Name
from shiftboss.config.file import section
from shiftboss.config.fleet import UNMETERED, Config
from shiftboss.config.roles import load_role, role_names
from shiftboss.config.triggers import duration
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import locate
from shiftboss.fleet.routines import beats, conversations
from shiftboss.fleet.routines.cadence import next_cron
from shiftboss.fleet.routines.catalog import Duty, duties, duties_under
from shiftboss.fleet.routines.roster import agent_named, revise, table_of
from shiftboss.fleet.threads import finish
from shiftboss.model.errors import InvalidInput
from shiftboss.model.values import Instant, Value
from shiftboss.store.tables.work import runs, threads


class OneAgent(Value):
    agent: str


class Seat(Value):
    account: str
    provider: str
    # None leaves it to the CLI.
    model: str | None
    # Its provider reports dollars, and takes caps on dollars and turns.
    metered: bool


class Cadence(Value):
    routine: str
    origin: str
    cadence: str
    enabled: bool
    next_at: Instant | None
    problem: str | None


class AgentView(Value):
    name: str
    role: str
    project: str | None
    implied: bool
    read_only: bool
    seats: list[Seat]
    effort: str | None
    prompt: str | None
    routines: list[Cadence]
    timeout: str
    max_dollars: float | None
    max_turns: int | None
    daily_dollars: float | None
    daily_tokens: int | None
    daily_runs: int | None


class Agents(Value):
    agents: list[AgentView]


class Change(Value):
    agent: Name
    # Keys of [agents.NAME]. Null removes one.
    settings: dict[str, JsonValue] = {}
    new: bool = False
    # Lets `project` be a path, such as ".".
    cwd: str | None = None
    preview: bool = False


class Saved(Value):
    agent: AgentView
    diff: str
    written: bool


class Removal(OneAgent):
    preview: bool = False


class Removed(Value):
    agent: str
    diff: str
    written: bool
    # The worker that its project gets in its place.
    replaced_by: str | None


class RoleView(Value):
    name: str
    description: str = ""
    built_in: bool = False
    extends: str | None = None
    path: str | None = None
    problem: str | None = None


class Roles(Value):
    roles: list[RoleView]


def view_of(fleet: Fleet, config: Config, agent: Agent, all_duties: Sequence[Duty]) -> AgentView:
    def cadence(duty: Duty) -> Cadence:
        routine = duty.routine
        cron = routine.cron if duty.is_scheduled else None
        return Cadence(
            routine=routine.name,
            origin=routine.origin,
            cadence=routine.cadence,
            enabled=routine.name not in agent.disabled,
            next_at=next_cron(cron, config.zone, fleet.clock()) if cron else None,
            problem=routine.problem,
        )

    own = {
        "seats": [
            Seat(
                account=account.name,
                provider=account.provider,
                model=agent.model_on(account.provider),
                metered=account.provider not in UNMETERED,
            )
            for account in config.accounts_of(agent)
        ],
        "routines": [cadence(duty) for duty in all_duties if duty.agent.name == agent.name],
        "timeout": duration(agent.timeout),
    }
    return AgentView(**own, **{key: getattr(agent, key) for key in AgentView.model_fields.keys() - own})


@action("agents.list", callers=[OPERATOR, OUTSIDE], writes=False)
def list_agents(fleet: Fleet, caller: Caller, params: Nothing) -> Agents:
    """Every agent, with its role, accounts, models, routines and limits."""
    config, own = fleet.config, defaultdict(list)
    for duty in duties(fleet, wait=True):
        own[duty.agent.name].append(duty)
    return Agents(agents=[view_of(fleet, config, agent, own[name]) for name, agent in config.agents.items()])


@action("agents.show", callers=[OPERATOR, OUTSIDE], writes=False)
def show(fleet: Fleet, caller: Caller, params: OneAgent) -> AgentView:
    """One agent, with its role's defaults filled in."""
    return view_of(fleet, fleet.config, agent_named(fleet, params.agent), duties(fleet, wait=True))


@action("agents.save", callers=[OPERATOR], writes=True)
def save(fleet: Fleet, caller: Caller, params: Change) -> Saved:
    """Add an agent to fleet.toml, or change one. With `preview`, only show the result."""
    name, after = params.agent, list[Duty]()
    known = fleet.config.agents.get(name) if params.new else agent_named(fleet, name)
    broken = {duty.routine.problem for duty in duties(fleet, wait=True)}

    if isinstance(place := params.settings.get("project"), str) and place not in fleet.config.projects:
        if not (project := locate(fleet, place, params.cwd)[0]):
            raise InvalidInput(f"{place} is not a project yet. Add it with: shiftboss project add")
        params.settings["project"] = project.name

    def change(document: Any) -> None:
        if params.new and name in document.get("agents", {}):
            raise InvalidInput(
                f"There is an agent {name} already. Change it with: shiftboss agent edit {name}"
            )
        table = table_of(document, known) if known and not params.new else section(document, "agents", name)
        for key, value in params.settings.items():
            if key not in Agent.model_fields or Agent.model_fields[key].exclude:
                raise InvalidInput(f"agents.{name}.{key[:80]}: unknown key")
            if value is None:
                table.pop(key, None)
            else:
                try:
                    table[key] = value
                except (TypeError, ValueError):
                    raise InvalidInput(f"agents.{name}.{key}: TOML cannot hold this value") from None

    def check(config: Config) -> None:
        after.extend(duties_under(fleet, config))
        problems = {duty.routine.problem for duty in after if duty.agent.name == name} - broken - {None}
        if problems:
            raise InvalidInput(str(problems.pop()))

    config, diff = revise(fleet, change, write=not params.preview, check=check)
    if diff and not params.preview:
        with fleet.store.write() as tx:
            verb = "added" if params.new else "changed"
            about: dict[str, Any] = {"agent": name, "project": config.agents[name].project}
            tx.record(
                f"agent.{verb}", f"{verb.title()} the agent {name}", **about, keys=list(params.settings)
            )
    return Saved(
        agent=view_of(fleet, config, config.agents[name], after), diff=diff, written=not params.preview
    )


@action("agents.remove", callers=[OPERATOR], writes=True)
def remove(fleet: Fleet, caller: Caller, params: Removal) -> Removed:
    """Take an agent out of fleet.toml. Its notebook, its runs and its open gates stay."""
    agent = agent_named(fleet, params.agent)
    if agent.implied:
        raise InvalidInput(
            f"{agent.name} is not in fleet.toml: every project gets a worker. "
            f"To stop it: shiftboss pause {agent.name}"
        )
    with fleet.store.read() as tx:
        if run := tx.find(runs, agent=agent.name, status="running"):
            raise InvalidInput(f"{agent.name} is running. Let it finish, or first: shiftboss stop r{run.id}")
    before = set(fleet.config.agents) - {agent.name}

    def change(document: Any) -> None:
        document.get("agents", {}).pop(agent.name, None)

    config, diff = revise(fleet, change, write=not params.preview)
    if not params.preview:
        own = threads.select().where(
            threads.c.agent == agent.name, threads.c.kind.in_((beats.KIND, conversations.KIND))
        )
        with fleet.store.write() as tx:
            for thread in tx.all(own.where((threads.c.state == "stuck") | beats.HAS_WAKE)):
                finish(tx, thread, "dismissed")
            tx.record(
                "agent.removed", f"Removed the agent {agent.name}", agent=agent.name, project=agent.project
            )
    successor = min(config.agents.keys() - before, default=None)
    return Removed(agent=agent.name, diff=diff, written=not params.preview, replaced_by=successor)


@action("roles.list", callers=[OPERATOR, OUTSIDE], writes=False)
def list_roles(fleet: Fleet, caller: Caller, params: Nothing) -> Roles:
    """The built-in roles, and those in the home's `roles` folder."""

    def view(name: str) -> RoleView:
        try:
            return RoleView.model_validate(load_role(fleet.home, name), extra="ignore")
        except ValueError as error:
            return RoleView(name=name, problem=str(error))

    return Roles(roles=[view(name) for name in role_names(fleet.home)])
