"""Turn a project's configuration into the value from which the runner makes and confines a checkout."""

from shiftboss.config.project import Project
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of, repository_of
from shiftboss.git.repository import Settings
from shiftboss.model.specs import Access, Source, Workspace
from shiftboss.providers import PROVIDERS


def project_workspace(
    fleet: Fleet, project: Project, uid: str, commit: str, branch: str, settings: Settings | None = None
) -> Workspace:
    """Also sees to it that the mirror has the commit."""
    repository = repository_of(fleet, project)
    settings = settings or repository.settings()
    mirror_of(fleet, project.name).take(repository.path, commit)
    source = Source(
        project=project.name,
        commit=commit,
        branch=branch,
        author_name=settings.author_name,
        author_email=settings.author_email,
        ignore=repository.ignore_rules(settings),
        setup=project.setup,
        setup_timeout=project.setup_timeout,
    )
    access = Access(
        readable=project.readable,
        writable=project.writable,
        hidden=_private_paths(fleet),
        domains=project.domains,
        env=project.env,
    )
    return Workspace(uid=uid, source=source, access=access)


def empty_workspace(fleet: Fleet, uid: str) -> Workspace:
    return Workspace(uid=uid, access=Access(hidden=_private_paths(fleet)))


def _private_paths(fleet: Fleet) -> list[str]:
    """Account homes and the operator's own checkouts may lie outside HOME, which is always hidden."""
    homes = (PROVIDERS[account.provider].home(account.login) for account in fleet.config.accounts.values())
    return list(
        dict.fromkeys((*map(str, homes), *(project.path for project in fleet.config.projects.values())))
    )
