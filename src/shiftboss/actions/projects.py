"""Add, list and remove projects."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Literal

import sqlalchemy as sa
from pydantic import ValidationError

from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, Nothing, action
from shiftboss.backlog import claims, queue
from shiftboss.backlog.origin import BRANCH, Origin, Unshared
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.config.fields import Name
from shiftboss.config.file import section
from shiftboss.config.project import Project, looks_like_url
from shiftboss.delivery.proposals import UNDECIDED
from shiftboss.delivery.tickets.backlogs import branch_of, holder_name, remembered
from shiftboss.delivery.tickets.index import forget, index_of
from shiftboss.delivery.tickets.sync import sync
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import try_again_now
from shiftboss.fleet.projects import (
    clone_if_missing,
    locate,
    newest_base,
    project_named,
    register,
    registered,
)
from shiftboss.fleet.threads import IS_OPEN, finish
from shiftboss.git.repository import Repository
from shiftboss.model.errors import InvalidInput, Refusal
from shiftboss.model.text import count
from shiftboss.model.values import Value, explain
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.backlog import unwritten_cards
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import runs, threads


class ProjectView(Value):
    name: str
    path: str
    url: str | None
    backlog: str
    delivery: str | None
    setup: str | None
    check: str | None
    concurrency: int
    agents: list[str] = []
    # Null while its repository cannot be read, and then `problem` says why.
    tickets: int | None = None
    queued: int | None = None
    problem: str | None = None


class Projects(Value):
    projects: list[ProjectView]


class NewProject(Value):
    # A path or a git URL. Default: the repository around `cwd`.
    place: str | None = None
    cwd: str | None = None
    name: Name | None = None
    setup: str | None = None
    check: str | None = None
    branch: str | None = None
    delivery: str | None = None
    backlog: Literal["local", "shared"] | None = None


class Added(Value):
    project: ProjectView
    # False if it was a project already, and only what was given has changed.
    registered: bool
    notes: list[str]


class Removal(Value):
    project: str
    # Also end its unfinished work, and remove its agents.
    force: bool = False


class Removed(Value):
    project: str
    path: str
    agents: list[str]


@action("projects.list", callers=[OPERATOR, OUTSIDE], writes=False)
def list_projects(fleet: Fleet, caller: Caller, params: Nothing) -> Projects:
    """Every project, with the size of its backlog."""
    views = [_view(fleet, project) for project in fleet.config.projects.values()]
    # A command may carry a secret.
    hidden = {} if caller.kind == OPERATOR else {"setup": None, "check": None}
    return Projects(projects=[view.model_copy(update=hidden) for view in views])


@action("projects.add", callers=[OPERATOR], writes=True)
def add(fleet: Fleet, caller: Caller, params: NewProject) -> Added:
    """Register a repository, cloning it if a URL is given. For a known one, change the settings given."""
    given = params.model_dump(include={"setup", "check", "branch", "delivery", "backlog"}, exclude_none=True)
    url, place = _url_in(params), params.place
    if place and not (url or place in fleet.config.projects or os.path.isdir(_path_in(params))):
        raise InvalidInput(f"{place[:200]} is neither a directory nor a git URL.")
    try:
        draft = Project.model_validate(given | ({"url": url} if url else {"path": "/"}))
    except ValidationError as error:
        raise InvalidInput(explain(error)) from None
    clone_if_missing(draft)
    repository = Repository(Path(draft.path)) if url else locate(fleet, params.place, params.cwd)[1]
    known, settings = registered(fleet, repository), repository.settings()
    if params.backlog == "shared" and not settings.has_origin:
        raise InvalidInput(f"{repository.path} has no remote called origin to share its backlog on.")
    if known and params.name not in (None, known.name):
        raise InvalidInput(f"{repository.path} is the project {known.name} already.")
    base = newest_base(
        fleet, repository, settings, params.branch or (known.branch if known else None), fresh=True
    )
    name = (
        known or register(fleet, repository, base.commit, name=params.name, settings={"url": url} | given)
    ).name
    if known and given:
        with fleet.config_file.edit() as document:
            table = section(document, "projects", name)
            table.update(given)
            for key in (key for key, value in given.items() if not value):
                del table[key]
    project = project_named(fleet, name)
    branch_of(fleet, project).exchange()
    sync(fleet, project)
    with fleet.store.write() as tx:
        try_again_now(tx, f"project:{name}")
    fleet.stirred.set()
    notes = [base.warning, _sharing_note(fleet, project), url and f"Its clone is {project.path}"]
    return Added(project=_view(fleet, project), registered=not known, notes=list(filter(None, notes)))


@action("projects.remove", callers=[OPERATOR], writes=True)
def remove(fleet: Fleet, caller: Caller, params: Removal) -> Removed:
    """Take a project out of fleet.toml. Its repository, its backlog and every commit made for it stay."""
    project = project_named(fleet, params.project)
    with remembered(fleet, project.name).lock:
        with fleet.config_file.edit() as document:
            declared = document.get("agents", {})
            agents = [name for name, agent in declared.items() if agent.get("project") == project.name]
            with fleet.store.read() as tx:
                _refuse_losing_work(tx, project, agents, force=params.force)
            for name in agents:
                del declared[name]
            del document["projects"][project.name]
        with fleet.store.write() as tx:
            ended = _end_work(tx, project)

    def release(snapshot: Snapshot) -> None:
        for thread in ended:
            claims.release(snapshot, thread.data["claim"], holder_name(thread))

    # Claims on a repository that has gone lapse by themselves.
    with suppress(Refusal):
        if ended:
            branch_of(fleet, project).change("release claims", release, automatic=True)
    return Removed(project=project.name, path=project.path, agents=agents)


def _path_in(params: NewProject) -> Path:
    return Path(params.cwd or "/", os.path.expanduser(params.place or ""))


def _url_in(params: NewProject) -> str | None:
    """A bare repository has no checkout to work beside, so it is cloned too."""
    if not params.place:
        return None
    if os.path.isdir(path := _path_in(params)):
        return str(path.resolve()) if (path / "HEAD").is_file() and path.name != ".git" else None
    return params.place if looks_like_url(params.place) else None


def _sharing_note(fleet: Fleet, project: Project) -> str | None:
    branch = branch_of(fleet, project)
    if project.backlog == "shared":
        if branch.trouble:
            return f"The backlog is not in step with origin yet: {branch.trouble}"
        return f"The branch {BRANCH} is pushed to origin, and whoever can push there can queue work for you."
    with suppress(Unshared):
        if branch.repository.settings().has_origin:
            has = (
                f"origin has a backlog ({BRANCH}), which is not used. "
                if Origin(branch.repository).tip()
                else ""
            )
            return (
                f"{has}The backlog stays on this machine. To push it to origin and take work from there: "
                f"shiftboss project add {project.name} --shared"
            )
    return None


def _refuse_losing_work(tx: Tx, project: Project, agents: list[str], *, force: bool) -> None:
    if run := tx.find(runs, project=project.name, status="running"):
        raise InvalidInput(f"r{run.id} is running. Stop it first: shiftboss stop r{run.id}")
    if not force and (gate := tx.find(proposals, project=project.name, state="approved")):
        raise InvalidInput(f"g{gate.id} is approved but not yet delivered. To give it up, add --force.")
    unfinished = threads.c.state.in_(("active", "stuck")), threads.c.head.is_not(None)
    begun = tx.all(sa.select(threads.c.id).where(threads.c.project == project.name, *unfinished))
    losses = [begun and count(len(begun), "unfinished thread"), agents and f"the agents {', '.join(agents)}"]
    if any(losses) and not force:
        what = " and ".join(str(loss) for loss in losses if loss)
        raise InvalidInput(f"{project.name} has {what}. To remove all of that, add --force.")


def _end_work(tx: Tx, project: Project) -> list[Row]:
    """Returns the threads that hold a claim."""
    unsettled = proposals.c.project == project.name, proposals.c.state.in_((*UNDECIDED, "approved"))
    tx.change(proposals.update().where(*unsettled).values(state="superseded"))
    tx.change(unwritten_cards.delete().where(unwritten_cards.c.project == project.name))
    open_threads = tx.all(threads.select().where(IS_OPEN, threads.c.project == project.name))
    for thread in open_threads:
        finish(tx, thread, "withdrawn")
    forget(tx, project.path)
    tx.record("project.removed", f"Removed the project {project.name}", project=project.name)
    return [thread for thread in open_threads if thread.agent and thread.data.get("claim")]


def _view(fleet: Fleet, project: Project) -> ProjectView:
    view = ProjectView.model_validate(project)
    view.agents = [name for name, agent in fleet.config.agents.items() if agent.project == project.name]
    try:
        index = index_of(fleet, branch_of(fleet, project))
        with fleet.store.read() as tx:
            view.tickets, view.queued = index.size(tx), len(queue.entries(index.snapshot))
    except Refusal as refusal:
        view.problem = str(refusal)
    return view
