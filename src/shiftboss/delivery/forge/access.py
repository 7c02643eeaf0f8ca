"""Where a project is on GitHub, and the one client through which the fleet reaches it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from shiftboss.config.project import Project
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import repository_of
from shiftboss.github.ci import ChecksUnreadable, read_checks
from shiftboss.github.client import Client
from shiftboss.github.errors import Declined, NotNow
from shiftboss.github.remotes import parse_remote
from shiftboss.github.repo import Repo
from shiftboss.model.clock import MINUTE
from shiftboss.model.errors import Refusal, Unavailable
from shiftboss.model.files import fingerprint
from shiftboss.model.findings import Finding
from shiftboss.model.signals import Signal
from shiftboss.store.database import Tx


class Place(NamedTuple):
    # The address of each remote, by name.
    remotes: dict[str, str]
    # owner/name of origin, where branches are pushed. None if that is not on GitHub.
    origin: str | None
    # Where the issues and pull requests are. For a fork, that is its upstream.
    repository: str | None
    # Where `git push origin` goes, without the credentials that an address may hold.
    pushes_to: str

    @property
    def is_fork(self) -> bool:
        return self.repository != self.origin


class _Clients(dict[str, Client]):
    pass


class _Remotes(dict[str, tuple[object, dict[str, list[str]]]]):
    pass


def client_of(fleet: Fleet) -> Client:
    clients, settings = fleet.memory(_Clients), fleet.config.github
    if settings.api_url not in clients:
        clients.setdefault(settings.api_url, Client(settings.api_url, settings.host, fleet.home, fleet.clock))
    return clients[settings.api_url]


def place_of(fleet: Fleet, project: Project) -> Place:
    settings = _remote_settings(fleet, project)
    remotes = {key.removesuffix(".url"): urls[0] for key, urls in settings.items() if key.endswith(".url")}
    pushed = settings.get("origin.pushurl") or settings.get("origin.url", [])

    def on_github(name: str) -> str | None:
        remote = parse_remote(remotes.get(name, ""))
        return remote.repository_on(fleet.config.github.host) if remote else None

    origin = project.github or on_github("origin")
    repository = origin and (on_github(project.upstream) if project.upstream else origin)
    pushes_to = " and ".join(dict.fromkeys("/".join(parse_remote(url) or [url]) for url in pushed))
    return Place(remotes, origin, repository, pushes_to)


def repo_named(fleet: Fleet, name: str) -> Repo:
    return Repo(client_of(fleet), name)


def repo_of(fleet: Fleet, project: Project) -> Repo:
    if name := place_of(fleet, project).repository:
        return repo_named(fleet, name)
    raise Unavailable(
        f"No remote of {project.name} is on {fleet.config.github.host}. "
        f'If origin is, set projects.{project.name}.github = "owner/name".'
    )


def fork_hint(project: Project, place: Place) -> str | None:
    if project.upstream or "upstream" not in place.remotes:
        return None
    return (
        "This looks like a fork. To start from its upstream and send pull requests there, "
        f'set upstream = "upstream" under [projects.{project.name}].'
    )


def trouble_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    trouble = client_of(fleet).trouble
    # Long past its time means that nothing has wanted GitHub since.
    if trouble and trouble.until + 2 * max(fleet.config.github.poll_every, MINUTE) > tx.now:
        yield Signal(
            kind=f"github_{trouble.cause}",
            group="needs_you" if trouble.cause == "login" else "watching",
            subject="github",
            headline=str(trouble),
            detail="Approved writes and the watch over pull requests wait, and go on by themselves.",
        )


def examine_github(fleet: Fleet) -> Iterator[Finding]:
    for project in fleet.config.projects.values():
        try:
            place = place_of(fleet, project)
        except Refusal:
            continue
        name = f"GitHub for {project.name}"
        if hint := fork_hint(project, place):
            yield Finding(name=name, status="note", detail=hint)
        if not place.repository or project.delivery in ("branch", "push"):
            continue
        try:
            repo = repo_named(fleet, place.repository)
            about = repo.about()
            read_checks(repo, repo.tip(about["default_branch"]), fleet.clock())
        except ChecksUnreadable as refusal:
            yield Finding.of(name, "CI cannot be watched", str(refusal))
            continue
        except (NotNow, Declined) as refusal:
            yield Finding(name=name, status="note", detail=str(refusal))
            continue
        may_push = place.is_fork or about.get("permissions", {}).get("push", True)
        fix = None if may_push else "Use a token that can write to it, or work from a fork."
        yield Finding.of(name, f"Pull requests go to {place.repository}", fix)


def _remote_settings(fleet: Fleet, project: Project) -> dict[str, list[str]]:
    """Addresses by keys such as `origin.url`."""
    known, stamp = fleet.memory(_Remotes), fingerprint(Path(project.path, ".git/config"))
    if not stamp or known.get(project.path, (None,))[0] != stamp:
        git, settings = repository_of(fleet, project).git, dict[str, list[str]]()
        listed = git.attempt("config", "-z", "--get-regexp", r"^remote\..*\.(push)?url$")
        for key, _, url in (entry.partition("\n") for entry in (listed or "").split("\0") if entry):
            settings.setdefault(key.removeprefix("remote."), []).append(url)
        known[project.path] = stamp, settings
    return known[project.path][1]
