"""Close a delivered ticket once its work is on the default branch."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field

from shiftboss.backlog import tickets
from shiftboss.backlog.document import Document
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.config.project import Project
from shiftboss.delivery.tickets.backlogs import branch_of, known_branch, remembered, with_deliveries
from shiftboss.delivery.tickets.index import index_of
from shiftboss.delivery.tickets.readiness import COLUMNS, Readiness
from shiftboss.delivery.tickets.sync import change_backlog
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of, newest_base
from shiftboss.git.command import GitError
from shiftboss.git.merged import merged
from shiftboss.git.repository import Repository
from shiftboss.model.clock import MINUTE

_FETCH_EVERY = 5 * MINUTE


@dataclass
class _Lookout:
    # The local default branch first, then what we know of the remote's.
    refs: tuple[str, ...] = ()
    seen: object = None
    fetched_at: float | None = None
    # For each commit that is not merged, the tips that it was compared with.
    unmerged: dict[str, frozenset[str]] = field(default_factory=dict)


class _Lookouts(dict[str, _Lookout]):
    pass


def default_branches(fleet: Fleet) -> dict[str, object]:
    """A watch. It costs nothing for a project with nothing delivered."""
    projects = fleet.config.projects
    return {name: _view(fleet, projects[name]) for name in with_deliveries(fleet) if name in projects}


def close_merged_tickets(fleet: Fleet) -> float | None:
    now, due = fleet.clock(), []
    for name, project in fleet.config.projects.items():
        if view := _view(fleet, project):
            lookout = _lookout(fleet, project)
            must_fetch = lookout.fetched_at is not None and not 0 <= now - lookout.fetched_at < _FETCH_EVERY
            if lookout.seen != view or must_fetch:
                fleet.tasks.spawn(f"looking for merges in {name}", _look, fleet, project)
            elif lookout.fetched_at is not None:
                due.append(lookout.fetched_at + _FETCH_EVERY)
    return min(due, default=None)


def _lookout(fleet: Fleet, project: Project) -> _Lookout:
    return fleet.memory(_Lookouts).setdefault(project.path, _Lookout())


def _view(fleet: Fleet, project: Project) -> object:
    delivered = remembered(fleet, project.name).delivered
    if not delivered or not (branch := known_branch(fleet, project)):
        return None
    return delivered, branch.repository.fingerprint(*_lookout(fleet, project).refs)


def _look(fleet: Fleet, project: Project) -> None:
    repository, lookout = branch_of(fleet, project).repository, _lookout(fleet, project)
    settings, now = repository.settings(), fleet.clock()
    if not lookout.refs or lookout.fetched_at is None or not 0 <= now - lookout.fetched_at < _FETCH_EVERY:
        remote = project.upstream or "origin"
        name = project.branch or repository.default_branch(settings, remote)
        ours = f"refs/shiftboss/{'origin' if remote == 'origin' else 'upstream'}/{name}"
        lookout.refs = (f"refs/heads/{name}", f"refs/remotes/{remote}/{name}", ours)
        if settings.has_origin or project.upstream:
            newest_base(fleet, repository, settings, project.branch, fresh=True)
            lookout.fetched_at = now
    view, delivered = _view(fleet, project), remembered(fleet, project.name).delivered
    tips = repository.tips(*lookout.refs)
    remote_tips = frozenset(tip for ref, tip in tips.items() if ref != lookout.refs[0])
    targets = frozenset(tips.values())
    fresh = {
        path: delivery
        for path, delivery in delivered.items()
        if lookout.unmerged.get(delivery.commit) != targets
        and _obtain(fleet, project, repository, delivery.commit)
    }
    closed: set[str] = set()
    for some in (remote_tips, targets - remote_tips):
        found = _merged_into(repository, {p: d for p, d in fresh.items() if p not in closed}, some)
        for path in found:
            _close(
                fleet, project, path, fresh[path], is_only_here=bool(remote_tips) and some is not remote_tips
            )
        closed |= found
    lookout.unmerged = {
        delivery.commit: targets for path, delivery in delivered.items() if path not in closed
    }
    lookout.seen = view


def _obtain(fleet: Fleet, project: Project, repository: Repository, commit: str) -> bool:
    """A commit that was pushed, or whose branch was deleted, may be in the mirror alone."""
    if repository.git.resolve(commit):
        return True
    with suppress(GitError):
        repository.fetch(str(mirror_of(fleet, project.name).path), commit)
        return True
    return False


def _merged_into(
    repository: Repository, delivered: dict[str, tickets.Delivery], targets: Collection[str]
) -> set[str]:
    how = {
        path: {merged(repository.git, delivery.commit, delivery.base, target) for target in targets} - {None}
        for path, delivery in delivered.items()
    }
    # The top of a stack, squashed whole, brings all that it stands on.
    tops = [delivered[path].commit for path, ways in how.items() if "whole" in ways]
    return {
        p for p, d in delivered.items() if how[p] or any(repository.contains(top, d.commit) for top in tops)
    }


def _close(
    fleet: Fleet, project: Project, path: str, delivery: tickets.Delivery, *, is_only_here: bool
) -> None:
    index = index_of(fleet, branch_of(fleet, project))
    with fleet.store.read() as tx:
        rows = index.rows(tx, *COLUMNS)
    ready = Readiness(index, rows, tx.now)
    children = (
        [row.path for row in rows if row.after and path in ready.open_parents(row)] if is_only_here else []
    )

    def close(snapshot: Snapshot) -> str | None:
        ticket = Document(snapshot.read(path) or "")
        if ticket.get("delivered") != str(delivery):
            return None
        tickets.close(snapshot, path)
        # Work starts from origin, which does not have this merge yet.
        for child in children:
            if (text := snapshot.read(child)) and not Document(text).get("base"):
                tickets.edit(snapshot, child, fields={"Base": delivery.commit})
        return ticket.title

    subject = f"close {path.removesuffix('.md')} (merged)"
    if title := change_backlog(fleet, project, subject, close, automatic=True, push="later"):
        with fleet.store.write() as tx:
            tx.record("ticket.closed", f"Merged, and so closed: {title}", project=project.name, ticket=path)
