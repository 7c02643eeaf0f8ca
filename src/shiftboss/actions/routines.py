"""Routines: list them, run one now, and turn one on or off for an agent."""

from typing import Any

from pydantic import TypeAdapter

from shiftboss.actions.beats import Started, start
from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, Nothing, action
from shiftboss.config.agent import Agent
from shiftboss.config.fleet import Config
from shiftboss.config.roles import load_role
from shiftboss.config.triggers import Names
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import locate
from shiftboss.fleet.routines.catalog import available, duties, duties_under, home_folder, read_project
from shiftboss.fleet.routines.explaining import standings
from shiftboss.fleet.routines.roster import agent_named, revise, table_of
from shiftboss.fleet.routines.skill import Routine
from shiftboss.model.errors import InvalidInput, Refusal, UnknownTarget
from shiftboss.model.signals import Hold
from shiftboss.model.values import Instant, Value


class RoutineView(Value):
    name: str
    description: str
    origin: str
    folder: str | None
    cadence: str
    problem: str | None
    agent: str | None = None
    project: str | None = None
    enabled: bool = False
    fired_at: Instant | None = None
    # None while it is on and has work under way.
    hold: Hold | None = None


class Routines(Value):
    routines: list[RoutineView]
    # Where the operator's own go.
    folder: str


class OneRoutine(Value):
    name: str
    # Needed only if several agents could be meant.
    agent: str | None = None
    project: str | None = None
    cwd: str | None = None


class Switched(Value):
    routine: RoutineView
    changed: bool


def _view(routine: Routine, **about: Any) -> RoutineView:
    keys = ("name", "description", "origin", "folder", "cadence", "problem")
    return RoutineView(**{key: getattr(routine, key) for key in keys}, **about)


@action("routines.list", callers=[OPERATOR, OUTSIDE], writes=False)
def list_routines(fleet: Fleet, caller: Caller, params: Nothing) -> Routines:
    """Each agent's routines with what holds them, then those that no agent has."""
    projects = fleet.config.projects.values()
    for project in projects:
        read_project(fleet, project, unless_fresh=True)
    with fleet.store.read() as tx:
        views = [
            _view(
                duty.routine,
                agent=duty.agent.name,
                project=duty.agent.project,
                enabled=duty.routine.name not in duty.agent.disabled,
                fired_at=state and state.fired_at,
                hold=hold,
            )
            for duty, state, hold in standings(fleet, tx)
        ]
    used = {(view.name, view.origin, view.project if view.origin == "project" else None) for view in views}
    views += [_view(r) for r in available(fleet).values() if (r.name, r.origin, None) not in used]
    for project in projects:
        own = (r for r in available(fleet, project).values() if r.origin == "project")
        # A repository's skills without a trigger are for people's own sessions, unless an agent lists them.
        routines = (r for r in own if r.has_trigger or r.problem or r.rotation is not None)
        views += [
            _view(r, project=project.name) for r in routines if (r.name, r.origin, project.name) not in used
        ]
    return Routines(routines=views, folder=str(home_folder(fleet)))


@action("routines.run", callers=[OPERATOR], writes=True)
def run(fleet: Fleet, caller: Caller, params: OneRoutine) -> Started:
    """Run a routine now, whatever its cadence. Rails and pauses still hold."""
    having = {d.agent.name: d for d in duties(fleet, wait=True) if d.routine.name == params.name}
    agent = _choose(fleet, params, [duty.agent for duty in having.values()])
    if not agent or agent.name not in having:
        raise UnknownTarget(
            f"{f'{agent.name} has no' if agent else 'No agent has the'} routine {params.name[:80]!r}. "
            "See `shiftboss routine list`, and turn one on with `shiftboss routine enable`."
        )
    return start(fleet, having[agent.name], "manual")


@action("routines.enable", callers=[OPERATOR], writes=True)
def enable(fleet: Fleet, caller: Caller, params: OneRoutine) -> Switched:
    """List a routine for an agent in fleet.toml. Only then does one from a repository run."""
    name, agents = params.name, list(fleet.config.agents.values())
    for project in fleet.config.projects.values():
        read_project(fleet, project, unless_fresh=True)
    owners = [agent for agent in agents if name in agent.disabled or _is_inline(agent, name)]
    able = [a for a in agents if name in available(fleet, fleet.config.projects.get(a.project or ""))]
    if not (agent := _choose(fleet, params, owners or able)):
        if name in available(fleet):
            raise InvalidInput("There is no agent to run it. Add one with: shiftboss agent add NAME")
        raise UnknownTarget(f"There is no routine {name[:80]!r}. `shiftboss routine list` shows them all.")
    found: list[Routine] = []

    def change(document: Any) -> None:
        # Naming one of the role's own routines is what lets the repository's version replace it.
        theirs = available(fleet, fleet.config.projects.get(agent.project or "")).get(name)
        replaces = theirs and theirs.origin == "project" and name not in agent.chosen + agent.disabled
        unlisted = not _is_inline(agent, name) and (name not in agent.listed or replaces)
        if unlisted:
            key = "routines" if agent.wrote("routines") else "extra_routines"
            table = table_of(document, agent)
            table[key] = [*_written(table, key), name]
        _drop(document, agent, name, "disabled")

    def check(config: Config) -> None:
        found.extend(d.routine for d in duties_under(fleet, config) if d.key == (agent.name, name))
        if problem := found[0].problem:
            raise InvalidInput(problem)

    changed = bool(revise(fleet, change, write=True, check=check).diff)
    return _switched(fleet, agent, found[0], enabled=True, changed=changed)


@action("routines.disable", callers=[OPERATOR], writes=True)
def disable(fleet: Fleet, caller: Caller, params: OneRoutine) -> Switched:
    """Stop a routine from running by itself. A beat that has begun finishes."""
    having = {d.agent.name: d for d in duties(fleet, wait=True) if d.routine.name == params.name}
    off = [agent for agent in fleet.config.agents.values() if params.name in agent.disabled]
    agent = _choose(fleet, params, [duty.agent for duty in having.values()] or off)
    if not agent or agent.name not in having:
        raise UnknownTarget(
            f"The routine {params.name[:80]!r} is not on{f' for {agent.name}' if agent else ''}."
        )

    def change(document: Any) -> None:
        _drop(document, agent, params.name, "routines", "extra_routines")
        from_role = not agent.wrote("routines") and params.name in load_role(fleet.home, agent.role).routines
        if (from_role or _is_inline(agent, params.name)) and params.name not in agent.disabled:
            table_of(document, agent)["disabled"] = [*agent.disabled, params.name]

    changed = bool(revise(fleet, change, write=True).diff)
    return _switched(fleet, agent, having[agent.name].routine, enabled=False, changed=changed)


def _is_inline(agent: Agent, name: str) -> bool:
    return name == agent.name and bool(agent.prompt or agent.has_trigger)


def _written(table: Any, key: str) -> list[str]:
    return TypeAdapter(Names).validate_python(table.unwrap().get(key, []))


def _drop(document: Any, agent: Agent, name: str, *keys: str) -> None:
    table = document.get("agents", {}).get(agent.name)
    for key in (key for key in keys if table and name in _written(table, key)):
        table[key] = [each for each in _written(table, key) if each != name]
        # An empty `routines` means none, where an absent one means the role's.
        if not table[key] and key != "routines":
            del table[key]


def _switched(fleet: Fleet, agent: Agent, routine: Routine, *, enabled: bool, changed: bool) -> Switched:
    if changed:
        with fleet.store.write() as tx:
            kind, headline = ("enabled", "Turned on") if enabled else ("disabled", "Turned off")
            about: dict[str, Any] = {"agent": agent.name, "project": agent.project, "routine": routine.name}
            tx.record(f"routine.{kind}", f"{headline} {routine.name} for {agent.name}", **about)
    return Switched(
        routine=_view(routine, agent=agent.name, project=agent.project, enabled=enabled), changed=changed
    )


def _choose(fleet: Fleet, params: OneRoutine, candidates: list[Agent]) -> Agent | None:
    """The agent that is named, the only candidate, or the only one of the project at hand."""
    if params.agent:
        return agent_named(fleet, params.agent)
    if params.project or (candidates[1:] and params.cwd):
        try:
            project = locate(fleet, params.project, params.cwd)[0]
        except Refusal:
            if params.project:
                raise
            project = None
        here = [agent for agent in candidates if project and agent.project == project.name]
        candidates = here if here or params.project else candidates
    if candidates[1:]:
        raise InvalidInput(f"Say which agent with --agent: {', '.join(agent.name for agent in candidates)}.")
    return next(iter(candidates), None)
