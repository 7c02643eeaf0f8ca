"""Turn a project's configuration into the values from which the runner makes and confines a checkout."""

from pathlib import Path

from shiftboss.config.project import Project
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of, newest_base, repository_of
from shiftboss.git.provenance import hooks_folder, newest_own_ancestor, uses_conventional_commits
from shiftboss.git.repository import Repository, Settings
from shiftboss.model.errors import Unavailable
from shiftboss.model.specs import Access, RunSpec, Secrets, Service, Source, Workspace
from shiftboss.providers import PROVIDERS
from shiftboss.runner.checks import HOOKS, CheckSpec, Hooks
from shiftboss.sandbox.toolchains import is_within
from shiftboss.store.database import Row
from shiftboss.store.tables.work import threads

CONVENTIONAL_PREFIX = "chore: "


class _MessagePrefixes(dict[str, str]):
    pass


def project_workspace(
    fleet: Fleet, project: Project, uid: str, commit: str, branch: str, settings: Settings | None = None
) -> Workspace:
    """Also sees to it that the mirror has the commit, which may be the operator's or an agent's."""
    repository, mirror = repository_of(fleet, project), mirror_of(fleet, project.name)
    settings = settings or repository.settings()
    mirror.take(repository.path, commit)
    prefixes = fleet.memory(_MessagePrefixes)
    if project.name not in prefixes:
        prefixes[project.name] = CONVENTIONAL_PREFIX if uses_conventional_commits(mirror, commit) else ""
    # A file that the repository tracks needs no copying, and belongs in diffs.
    tracked = project.copies and mirror.git("ls-tree", "-z", "--name-only", commit, "--", *project.copies)
    source = Source(
        project=project.name,
        commit=commit,
        branch=branch,
        author_name=settings.author_name,
        author_email=settings.author_email,
        ignore=repository.ignore_rules(settings),
        setup=project.setup,
        setup_timeout=project.setup_timeout,
        trusted=_trusted_instead(fleet, project, repository, settings, commit) if project.setup else None,
        secrets=Secrets(variables=project.setup_env, files=project.setup_files),
        origin=project.path,
        copies=[name for name in project.copies if name not in (tracked or "").split("\0")],
        message_prefix=prefixes[project.name],
    )
    _refuse_exposure(fleet, project)
    access = Access(
        readable=project.readable,
        writable=project.writable,
        hidden=_private_paths(fleet),
        domains=project.domains,
        env=project.env,
    )
    return Workspace(uid=uid, source=source, access=access, servers=project.mcp_servers)


def empty_workspace(fleet: Fleet, uid: str) -> Workspace:
    return Workspace(uid=uid, access=Access(hidden=_private_paths(fleet)))


def go_on_from_head(fleet: Fleet, thread: Row, run: Row, spec: RunSpec) -> None:
    """A checkout that was evicted, lost or left on another machine is made again with the thread's work."""
    if source := spec.workspace.source:
        with fleet.store.read() as tx:
            source.head = source.head or tx.get(threads, thread.id).head


def begun_checks(fleet: Fleet, proposal: Row) -> list[str]:
    """Their uids. There is one for each command, so that one's result is never taken for another's."""
    return [folder.name for folder in fleet.home.root.glob(f"jobs/{proposal.uid}*")]


def check_spec(fleet: Fleet, project: Project, uid: str, commit: str, base: str) -> CheckSpec:
    return CheckSpec(
        workspace=project_workspace(fleet, project, uid, commit, "check"),
        base=base,
        command=project.check,
        timeout=project.check_timeout,
        network=project.check_network,
        hooks=hooks_of(fleet, project),
        services=[Service(name=name, **dict(table)) for name, table in project.services.items()],
    )


def hooks_of(fleet: Fleet, project: Project) -> Hooks | None:
    folder = hooks_folder(repository_of(fleet, project).git, HOOKS) if project.hooks else None
    if not folder:
        return None
    inside = folder.is_relative_to(project.path) and not folder.is_relative_to(Path(project.path, ".git"))
    return Hooks.read(folder, str(folder.relative_to(project.path)) if inside else None)


def _trusted_instead(
    fleet: Fleet, project: Project, repository: Repository, settings: Settings, commit: str
) -> str | None:
    mirror = mirror_of(fleet, project.name)
    trusted = (
        newest_own_ancestor(repository.git, mirror, commit)
        or newest_base(fleet, repository, settings, project.branch).commit
    )
    mirror.take(repository.path, trusted)
    return None if trusted == commit else trusted


def _refuse_exposure(fleet: Fleet, project: Project) -> None:
    for key, paths in (("readable", project.readable), ("writable", project.writable)):
        for private in (str(fleet.home.root), *_account_homes(fleet)) if paths else ():
            if is_within(private, paths):
                raise Unavailable(
                    f"projects.{project.name}.{key} would show {private} to agents. Name a narrower path."
                )


def _private_paths(fleet: Fleet) -> list[str]:
    """Account homes and the operator's own checkouts may lie outside HOME, which is always hidden."""
    paths = (project.path for project in fleet.config.projects.values())
    roots = (root.path for root in fleet.config.documents.values() if root.path)
    return list(dict.fromkeys((*_account_homes(fleet), *paths, *roots)))


def _account_homes(fleet: Fleet) -> list[str]:
    return [
        str(PROVIDERS[account.provider].home(account.login)) for account in fleet.config.accounts.values()
    ]
