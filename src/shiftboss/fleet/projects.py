"""Projects: finding and registering one, and choosing the commit that work starts from."""

from collections.abc import Mapping
from pathlib import Path

from shiftboss.config.detect import Commands, Files, propose_commands
from shiftboss.config.file import section
from shiftboss.config.project import Project, name_in_url
from shiftboss.fleet.core import Fleet
from shiftboss.git.command import Git, GitError
from shiftboss.git.mirror import Mirror
from shiftboss.git.repository import Base, Repository, Settings
from shiftboss.model.errors import InvalidInput, Unavailable, UnknownTarget
from shiftboss.model.files import locked, remove_tree
from shiftboss.model.text import slug
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import threads

# The uid of a gate's checkout for the operator is this, and then the proposal's.
TRYOUT = "try-"
_ORIGIN_IS_FRESH_FOR = 10
_CLONE_TIMEOUT = 3_600


class _Fetched(dict[tuple[Path, str | None], tuple[float, Base]]):
    pass


def project_named(fleet: Fleet, name: str) -> Project:
    if project := fleet.config.projects.get(name):
        return project
    raise UnknownTarget(
        f"There is no project {name!r}. Projects: {', '.join(fleet.config.projects) or 'none'}."
    )


def repository_of(fleet: Fleet, project: Project) -> Repository:
    if not Path(project.path, ".git").exists():
        if project.url:
            raise Unavailable(f"{project.name} has not been cloned from {project.url} yet.")
        raise Unavailable(f"{project.path} is not a git repository. Correct projects.{project.name}.path.")
    return Repository(Path(project.path))


def clone_if_missing(project: Project) -> None:
    """For a project that has a `url`. A half-made clone never has the real name."""
    path = Path(project.path)
    if not project.url or path.exists():
        return
    draft = path.with_name(f".{path.name}.cloning")
    with locked(draft.with_suffix(".lock")):
        if path.exists():
            return
        remove_tree(draft)
        try:
            Git(path.parent)(
                *("clone", "--quiet", "--no-local", "--origin=origin", "--", project.url, str(draft)),
                timeout=_CLONE_TIMEOUT,
            )
        except GitError as error:
            raise Unavailable(f"{project.url} could not be cloned. {error}") from None
        draft.rename(path)


def mirror_of(fleet: Fleet, project: str) -> Mirror:
    return Mirror(fleet.home.mirror(project))


def locate(fleet: Fleet, name_or_path: str | None, cwd: str | None) -> tuple[Project | None, Repository]:
    """What `--project` means, or else the repository around `cwd`. It may not be registered yet."""
    if name_or_path in fleet.config.projects:
        project = fleet.config.projects[name_or_path]
        clone_if_missing(project)
        return project, repository_of(fleet, project)
    directory = Path(cwd or "", Path(name_or_path or "").expanduser())
    if not (directory.is_absolute() and directory.is_dir()):
        if name_or_path:
            project_named(fleet, name_or_path)
        raise InvalidInput("Name a project with --project.")
    if owner := _owner_of_checkout(fleet, directory):
        return owner, repository_of(fleet, owner)
    repository = Repository(directory)
    if not ((directory / ".git").is_dir() and registered(fleet, repository)):
        repository = Repository.around(directory)
    return registered(fleet, repository), repository


def _owner_of_checkout(fleet: Fleet, directory: Path) -> Project | None:
    """A checkout of ours stands for its project: it is thrown away, and an agent's is no place to run git."""
    checkouts, real = fleet.home.checkout("").resolve(), directory.resolve()
    if checkouts not in real.parents:
        return None
    uid = real.relative_to(checkouts).parts[0]
    with fleet.store.read() as tx:
        owner = tx.find(threads, uid=uid) or tx.find(proposals, uid=uid.removeprefix(TRYOUT))
    if not (owner and owner.project):
        raise InvalidInput(f"{checkouts / uid} is a checkout of no project. Name one with --project.")
    return project_named(fleet, owner.project)


def suggested_commands(repository: Repository, commit: str) -> Commands:
    """The set-up and check commands that its files at this commit suggest."""
    git = repository.git
    names = git("ls-tree", "-z", "--name-only", commit).split("\0")
    return propose_commands(
        Files(
            names, lambda name: git.read_files(commit, [name]).get(name, b"").decode("utf-8-sig", "replace")
        )
    )


def register(
    fleet: Fleet,
    repository: Repository,
    commit: str,
    *,
    name: str | None = None,
    settings: Mapping[str, object] | None = None,
) -> Project:
    """Add it to fleet.toml, with the suggested commands."""
    commands, settings = suggested_commands(repository, commit), settings or {}
    url = str(settings.get("url") or "")
    with fleet.config_file.edit() as document:
        fleet.refresh_config()
        if not registered(fleet, repository):
            if name in fleet.config.projects:
                raise InvalidInput(f"There is a project called {name} already. Choose another name.")
            name = stem = name or (name_in_url(url) if url else slug(repository.path.name) or "project")
            number = 1
            while name in fleet.config.projects:
                number += 1
                name = f"{stem}-{number}"
            place = {"url": url} if url else {"path": str(repository.path)}
            values = {**place, **commands._asdict(), **settings}
            section(document, "projects", name).update({key: value for key, value in values.items() if value})
    project = registered(fleet, repository)
    assert project
    with fleet.store.write() as tx:
        tx.record(
            "project.added", f"Added the project {project.name}", project=project.name, path=project.path
        )
    return project


def newest_base(
    fleet: Fleet, repository: Repository, settings: Settings, branch: str | None, *, fresh: bool = False
) -> Base:
    """Runs that start within moments of each other share one fetch."""
    fetched, now = fleet.memory(_Fetched), fleet.clock()
    when, base = fetched.get((repository.path, branch), (0, None))
    if fresh or not base or not settings.has_origin or not 0 <= now - when < _ORIGIN_IS_FRESH_FOR:
        project = registered(fleet, repository)
        base = repository.newest_default(settings, branch, (project and project.upstream) or "origin")
        fetched[repository.path, branch] = (now, base)
    return base


def registered(fleet: Fleet, repository: Repository) -> Project | None:
    return next((p for p in fleet.config.projects.values() if p.path == str(repository.path)), None)
