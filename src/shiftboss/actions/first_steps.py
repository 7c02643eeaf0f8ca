"""A project and its first agent in one step, which can be seen in full before anything is written."""

import os
from collections.abc import Container
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import Field, JsonValue

from shiftboss.actions import agents, projects
from shiftboss.actions.registry import OPERATOR, Caller, action
from shiftboss.config.fields import Name
from shiftboss.config.file import section
from shiftboss.config.project import looks_like_url, name_in_url
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import locate, newest_base, suggested_commands
from shiftboss.fleet.routines.catalog import duties_under
from shiftboss.fleet.routines.roster import revise
from shiftboss.model.errors import InvalidInput
from shiftboss.model.text import slug
from shiftboss.model.values import Text, Value


class Choice(Value):
    # A project's name, a repository's path, or a git URL.
    place: str = Field(min_length=1, max_length=4096, pattern=r"^[^\x00]*$")
    role: Name = "worker"
    agent: Name | None = None
    account: Name | None = None
    model: str | None = Field(None, max_length=200)
    cron: str | None = Field(None, max_length=200)
    prompt: Text | None = None


class Outlook(Value):
    project: str
    is_new: bool
    is_cloned: bool
    # Those of a repository that has yet to be cloned are not known.
    setup: str | None
    check: str | None
    agent: str
    settings: dict[str, JsonValue]
    # The chosen one, and the worker that a project gets if it has none.
    agents: list[agents.AgentView]
    diff: str


class Staffed(Value):
    project: str
    agent: str
    notes: list[str]


@action("setup.preview", callers=[OPERATOR], writes=False)
def preview(fleet: Fleet, caller: Caller, params: Choice) -> Outlook:
    """What `setup.apply` would add to fleet.toml, and what the agent would then do."""
    project, table = _project(fleet, params.place.strip())
    declared = [agent.name for agent in fleet.config.agents.values() if not agent.implied]
    name = params.agent or _unused(f"{project[:38]}-{params.role[:21]}", declared)
    chosen = {"role": params.role, "project": project, "accounts": params.account and [params.account]}
    chosen |= params.model_dump(include={"model", "cron", "prompt"})
    settings: dict[str, Any] = {key: value for key, value in chosen.items() if value}

    def change(document: Any) -> None:
        if name in document.get("agents", {}):
            raise InvalidInput(f"There is an agent {name} already. Give this one another name.")
        if table:
            section(document, "projects", project).update(table)
        section(document, "agents", name).update(settings)

    config, diff = revise(fleet, change, write=False)
    duties = duties_under(fleet, config)
    if problem := next(
        (d.routine.problem for d in duties if d.agent.name == name and d.routine.problem), None
    ):
        raise InvalidInput(problem)
    new = [a for a in config.agents.values() if a.name == name or a.name not in fleet.config.agents]
    return Outlook(
        project=project,
        is_new=bool(table),
        is_cloned="url" in table,
        setup=config.projects[project].setup,
        check=config.projects[project].check,
        agent=name,
        settings=settings,
        agents=[agents.view_of(fleet, config, agent, duties) for agent in new],
        diff=diff,
    )


@action("setup.apply", callers=[OPERATOR], writes=True)
def apply(fleet: Fleet, caller: Caller, params: Choice) -> Staffed:
    """Add a project, unless it is one already, and an agent for it."""
    outlook, notes = preview(fleet, caller, params), list[str]()
    if outlook.is_new:
        wanted = projects.NewProject(place=params.place.strip(), name=outlook.project)
        notes = projects.add(fleet, caller, wanted).notes
    agents.save(fleet, caller, agents.Change(agent=outlook.agent, settings=outlook.settings, new=True))
    return Staffed(project=outlook.project, agent=outlook.agent, notes=notes)


def _project(fleet: Fleet, place: str) -> tuple[str, dict[str, str]]:
    """Its name, and its table if it has yet to be added."""
    if looks_like_url(place):
        if known := next((p for p in fleet.config.projects.values() if p.url == place), None):
            return known.name, {}
        return _unused(name_in_url(place), fleet.config.projects), {"url": place}
    path = Path(os.path.expanduser(place))
    if place not in fleet.config.projects and not (path.is_absolute() and os.path.isdir(path)):
        raise InvalidInput(
            f"There is no folder {place[:200]}. Give its whole path, from / or ~, or a git URL."
        )
    known, repository = locate(fleet, place, None)
    if known:
        return known.name, {}
    base = newest_base(fleet, repository, repository.settings(), None)
    commands = {
        key: value for key, value in suggested_commands(repository, base.commit)._asdict().items() if value
    }
    return _unused(slug(Path(repository.path).name) or "project", fleet.config.projects), {
        "path": str(repository.path),
        **commands,
    }


def _unused(stem: str, taken: Container[str]) -> str:
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name not in taken)
