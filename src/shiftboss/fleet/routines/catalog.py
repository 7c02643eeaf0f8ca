"""Find routines in the package, the home and each project's default branch, and pair them with agents."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from shiftboss.config import front_matter
from shiftboss.config.agent import Agent
from shiftboss.config.fleet import Config
from shiftboss.config.project import Project
from shiftboss.config.roles import PROMPTS
from shiftboss.config.triggers import QUEUE
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import newest_base, repository_of
from shiftboss.fleet.routines.skill import Origin, Routine, inline_routine, parse_skill
from shiftboss.fleet.routines.sources import SOURCES, Source
from shiftboss.model.clock import MINUTE
from shiftboss.model.errors import Refusal
from shiftboss.model.files import fingerprint

PROJECT_FOLDER = ".agents/skills"
_ASK_ORIGIN_EVERY = 15 * MINUTE
_MAX_IN_PROJECT = 500


class Duty(NamedTuple):
    """One routine of one agent."""

    agent: Agent
    routine: Routine

    @property
    def key(self) -> tuple[str, str]:
        return self.agent.name, self.routine.name

    @property
    def label(self) -> str:
        return "/".join(dict.fromkeys(self.key))

    @property
    def source(self) -> Source | None:
        return next((SOURCES[name] for name in self.routine.on if name in SOURCES), None)

    @property
    def topics(self) -> list[str]:
        """The events that it waits for."""
        sensors = (name for name in self.routine.on if name not in SOURCES and name != QUEUE)
        return [*(f"on:{name}" for name in sensors), *(f"after:{name}" for name in self.routine.after)]

    @property
    def is_scheduled(self) -> bool:
        return self.routine.is_scheduled and self.routine.name not in self.agent.disabled


class _Shelf(NamedTuple):
    """A project's routines, as they were at one moment."""

    routines: Mapping[str, Routine]
    project: Project
    read_at: float
    refs: Mapping[Path, object]
    error: str | None = None


@dataclass
class _Catalog:
    home: tuple[object, Mapping[str, Routine]] = field(default_factory=lambda: (None, {}))
    shelves: dict[str, _Shelf] = field(default_factory=dict)
    # What the duties were last made from, and the duties.
    paired: tuple[tuple[object, ...], list[Duty]] = field(default_factory=lambda: ((), []))


def home_folder(fleet: Fleet) -> Path:
    return fleet.home.root / "routines"


def duties(fleet: Fleet, *, wait: bool = False) -> list[Duty]:
    """Unless told to wait for git, it leaves out those whose project has not been read yet."""
    catalog, config = fleet.memory(_Catalog), fleet.config
    if wait:
        for project in config.projects_with_routines:
            if project.name not in catalog.shelves:
                read_project(fleet, project)
    home, shelves = _home_routines(fleet), dict(catalog.shelves)
    inputs, (before, paired) = (config, home, *shelves.values()), catalog.paired
    if list(map(id, inputs)) != list(map(id, before)):
        paired = _paired(config, home, shelves)
        for agent in config.agents.values():
            if agent.project in shelves or not _may_use_repository(agent):
                agent.note_queue_work(any(d.agent is agent and _takes_tickets(d) for d in paired))
        catalog.paired = inputs, paired
    return paired


def duties_under(fleet: Fleet, config: Config) -> list[Duty]:
    """What they would be with another configuration. It waits for git."""
    catalog = fleet.memory(_Catalog)
    for project in config.projects_with_routines:
        read_project(fleet, project, unless_fresh=True)
    return _paired(config, _home_routines(fleet), dict(catalog.shelves))


def available(fleet: Fleet, project: Project | None = None) -> dict[str, Routine]:
    """What an agent of this project could list, as far as it has been read."""
    shelf = fleet.memory(_Catalog).shelves.get(project.name) if project else None
    return {**_built_in(), **(shelf.routines if shelf else {}), **_home_routines(fleet)}


def queue_routine(fleet: Fleet, agent: Agent) -> Routine | None:
    """The routine by which the agent takes tickets."""
    own = (duty for duty in duties(fleet, wait=True) if duty.agent.name == agent.name)
    return next((duty.routine for duty in own if _takes_tickets(duty)), None)


def read_project(fleet: Fleet, project: Project, *, unless_fresh: bool = False) -> None:
    if unless_fresh and not _is_stale(fleet, project):
        return
    refs: dict[Path, object] = {}
    routines, error = {}, None
    try:
        repository = repository_of(fleet, project)
        base = newest_base(fleet, repository, repository.settings(), project.branch, fresh=True)
        branch, directory = base.name.removeprefix("origin/"), repository.git_directory
        names = (f"refs/{space}/{branch}" for space in ("heads", "remotes/origin", "shiftboss/origin"))
        refs = {path: fingerprint(path) for path in map(directory.joinpath, (*names, "packed-refs"))}
        # A commit made since the base was chosen would otherwise go unnoticed.
        commit = (
            repository.git.resolve(f"refs/heads/{branch}") if base.name == branch else None
        ) or base.commit
        listed = repository.git("ls-tree", "-rzl", commit, "--", f"{PROJECT_FOLDER}/").split("\0")
        sizes = {path: about.split()[-1] for about, path in (e.split("\t", 1) for e in listed if e)}
        paths = [p for p in sizes if p.count("/") == 3 and p.lower().endswith("/skill.md")][:_MAX_IN_PROJECT]
        small = [
            path for path in paths if sizes[path].isdigit() and int(sizes[path]) <= front_matter.MAX_BYTES
        ]
        files = repository.git.read_files(commit, small) if small else {}
        for path in map(PurePosixPath, paths):
            content = files.get(str(path), bytes(front_matter.MAX_BYTES + 1))
            routines[path.parent.name] = parse_skill(path.parent.name, "project", str(path.parent), content)
    except Refusal as refusal:
        # A repository that is away for a moment keeps the routines that it had.
        last = fleet.memory(_Catalog).shelves.get(project.name)
        routines, error = dict(last.routines if last else {}), str(refusal)
    fleet.memory(_Catalog).shelves[project.name] = _Shelf(routines, project, fleet.clock(), refs, error)


def watch_routines(fleet: Fleet) -> object:
    return id(duties(fleet)), [project.name for project in _stale_projects(fleet)]


def read_stale_projects(fleet: Fleet) -> None:
    for project in _stale_projects(fleet):
        fleet.tasks.spawn(f"reading the routines of {project.name}", read_project, fleet, project)


def _stale_projects(fleet: Fleet) -> list[Project]:
    return [project for project in fleet.config.projects_with_routines if _is_stale(fleet, project)]


def _is_stale(fleet: Fleet, project: Project) -> bool:
    shelf = fleet.memory(_Catalog).shelves.get(project.name)
    return (
        not shelf
        or (shelf.project.path, shelf.project.branch) != (project.path, project.branch)
        or not 0 <= fleet.clock() - shelf.read_at < (MINUTE if shelf.error else _ASK_ORIGIN_EVERY)
        or any(fingerprint(path) != seen for path, seen in shelf.refs.items())
    )


def _may_use_repository(agent: Agent) -> bool:
    return bool(agent.project and agent.chosen)


def _takes_tickets(duty: Duty) -> bool:
    routine = duty.routine
    return QUEUE in routine.on and not routine.problem and routine.name not in duty.agent.disabled


def _pair(agent: Agent, home: Mapping[str, Routine], shelves: Mapping[str, _Shelf]) -> Iterator[Duty]:
    if has_inline := bool(agent.prompt or agent.has_trigger):
        yield Duty(agent, inline_routine(agent))
    shelf = shelves.get(agent.project or "") if _may_use_repository(agent) else None
    if _may_use_repository(agent) and not shelf:
        return
    for name in agent.listed:
        if has_inline and name == agent.name:
            continue
        theirs = shelf.routines.get(name) if shelf and name in agent.chosen else None
        routine = home.get(name) or theirs or _built_in().get(name)
        cause = f" ({shelf.error})" if shelf and shelf.error else ". `shiftboss routine list` shows them all"
        missing = f"agents.{agent.name}.routines: there is no routine {name!r}{cause}"
        yield Duty(agent, routine or Routine(name=name, origin="home", problem=missing))


def _paired(config: Config, home: Mapping[str, Routine], shelves: Mapping[str, _Shelf]) -> list[Duty]:
    """A routine that refers to something missing gets a `problem`."""
    paired = [duty for agent in config.agents.values() for duty in _pair(agent, home, shelves)]
    follows: dict[str, set[str]] = {}
    for duty in paired:
        follows.setdefault(duty.routine.name, set()).update(duty.routine.after)
    listed = {name for a in config.agents.values() for name in (a.name, *a.listed)}

    def problem(agent: Agent, routine: Routine) -> str | None:
        for name in routine.on:
            if name not in (QUEUE, *SOURCES, *config.sensors):
                return f"on: there is no [sensors.{name}] in fleet.toml"
        of_project = [name for name in routine.on if name in (QUEUE, *SOURCES)]
        if not agent.project and (of_project or routine.rotation is not None):
            return f"it works on a project, and {agent.name} has none"
        if of_project[1:]:
            return f"on: name only one of {' and '.join(of_project)}"
        if unknown := set(routine.after) - listed:
            return f"after: no agent has a routine {min(unknown)!r}"
        reached, frontier = set[str](), set(routine.after)
        while frontier:
            reached |= frontier
            frontier = {name for each in frontier for name in follows.get(each, ())} - reached
        return "after: it would follow itself for ever" if routine.name in reached else None

    def check(duty: Duty) -> Duty:
        if duty.routine.problem or not (reason := problem(*duty)):
            return duty
        where = f"{duty.routine.folder}/SKILL.md" if duty.routine.folder else f"agents.{duty.agent.name}"
        return duty._replace(routine=duty.routine.model_copy(update={"problem": f"{where}: {reason}"}))

    return [check(duty) for duty in paired]


@cache
def _built_in() -> Mapping[str, Routine]:
    return _read_files("built-in", _skill_files(PROMPTS / "routines"))


def _home_routines(fleet: Fleet) -> Mapping[str, Routine]:
    catalog, files = fleet.memory(_Catalog), _skill_files(home_folder(fleet))
    if (seen := [(path, fingerprint(path)) for path in files]) != catalog.home[0]:
        catalog.home = seen, _read_files("home", files)
    return catalog.home[1]


def _skill_files(root: Path) -> list[Path]:
    files = []
    for folder in _entries(root):
        files += [root / folder / name for name in _entries(root / folder) if name.lower() == "skill.md"][:1]
    return files


def _entries(folder: Path) -> list[str]:
    with suppress(OSError):
        return sorted(name for name in os.listdir(folder) if not name.startswith("."))
    return []


def _read_files(origin: Origin, files: list[Path]) -> dict[str, Routine]:
    routines = {}
    for file in files:
        name = file.parent.name
        try:
            routines[name] = parse_skill(name, origin, str(file.parent), front_matter.read_limited(file))
        except OSError as error:
            routines[name] = Routine(name=name, origin=origin, problem=f"{file}: {error.strerror}")
    return routines
