"""Fill a mirror that was deleted again, from the operator's repository and the threads' checkouts."""

from contextlib import suppress
from dataclasses import dataclass, field

import sqlalchemy as sa

from shiftboss.config.project import Project
from shiftboss.delivery.proposals import UNDECIDED, proposals_of
from shiftboss.fleet.checkouts import bare_workspace, checkout_lock, has_checkout, snapshot_ref
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of, newest_base, repository_of
from shiftboss.fleet.takeover import is_taken_over
from shiftboss.fleet.threads import leave_to_operator, live_run, update_thread
from shiftboss.git.command import GitError
from shiftboss.git.mirror import Mirror, kept_ref
from shiftboss.model.files import fingerprint
from shiftboss.runner.workspace import save_work
from shiftboss.store.database import Row
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import threads, wakes

_STARTED = threads.select().where(threads.c.state.in_(("active", "stuck")), threads.c.base.is_not(None))


@dataclass
class _Mirrors:
    seen: object = False
    unchecked: set[str] = field(default_factory=set)


def mirrors_folder(fleet: Fleet) -> object:
    """Changes when a mirror comes or goes."""
    return fingerprint(fleet.home.root / "mirrors")


def restore_mirrors(fleet: Fleet) -> None:
    mirrors = fleet.memory(_Mirrors)
    if (folder := mirrors_folder(fleet)) != mirrors.seen:
        with fleet.store.read() as tx:
            started = tx.all(_STARTED.with_only_columns(threads.c.project).distinct())
        mirrors.unchecked |= {row.project for row in started}
        mirrors.seen = folder
    for name in mirrors.unchecked & fleet.config.projects.keys():
        fleet.tasks.spawn(f"restoring the mirror of {name}", _restore, fleet, fleet.config.projects[name])


def _restore(fleet: Fleet, project: Project) -> None:
    unchecked, mirror = fleet.memory(_Mirrors).unchecked, mirror_of(fleet, project.name)
    # First, so that a deletion that happens meanwhile asks for another look.
    unchecked.discard(project.name)
    try:
        with fleet.store.read() as tx:
            # Oldest first, since a later thread may stand on an earlier one's commit.
            started = tx.all(_STARTED.where(threads.c.project == project.name).order_by(threads.c.id))
        for thread in started:
            if _lacks(mirror, thread) and not _recover(fleet, project, mirror, thread):
                _start_over(fleet, mirror, thread)
    except Exception:
        unchecked.add(project.name)
        raise


def _lacks(mirror: Mirror, thread: Row) -> list[str]:
    return [
        commit
        for commit in filter(None, (thread.base, thread.head))
        if not (mirror.path / kept_ref(commit)).exists() and not mirror.has(commit)
    ]


def _recover(fleet: Fleet, project: Project, mirror: Mirror, thread: Row) -> bool:
    repository = repository_of(fleet, project)
    for commit in filter(repository.git.resolve, _lacks(mirror, thread)):
        mirror.take(repository.path, commit)
    if not _lacks(mirror, thread):
        return True
    # The checkout borrows from it too, if its agent has merged the default branch.
    mirror.take(repository.path, newest_base(fleet, repository, repository.settings(), project.branch).commit)
    if has_checkout(fleet, thread):
        with checkout_lock(fleet, thread), suppress(GitError):
            save_work(fleet.home, bare_workspace(fleet, thread), snapshot_ref(thread), "Snapshot", live=True)
    for commit in filter(mirror.git.resolve, _lacks(mirror, thread)):
        mirror.keep(commit)
    return not _lacks(mirror, thread)


def _start_over(fleet: Fleet, mirror: Mirror, thread: Row) -> None:
    checkout = fleet.home.checkout(thread.uid)
    with fleet.store.write() as tx:
        unchanged = tx.first(_STARTED.filter_by(id=thread.id, base=thread.base, head=thread.head))
        if not unchanged or live_run(tx, thread.id) or is_taken_over(unchanged):
            return
        detail = f"Its commits were deleted with {mirror.path}. A retry starts it afresh."
        if checkout.exists():
            detail += f" Its files are in {checkout.rename(checkout.with_suffix('.kept'))}."
        for proposal in proposals_of(tx, thread.id, *UNDECIDED, "approved"):
            if "commit" in proposal.payload:
                tx.update(proposals, proposal.id, state="superseded")
        tx.change(sa.delete(wakes).where(wakes.c.thread_id == thread.id))
        update_thread(tx, thread.id, base=None, head=None, session=None, session_totals=None, briefed=False)
        leave_to_operator(tx, thread, "lost", detail)
