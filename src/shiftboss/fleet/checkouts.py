"""A thread's checkout: putting what it holds into a ref, and removing it."""

from contextlib import AbstractContextManager, suppress

from shiftboss.fleet.core import Fleet
from shiftboss.fleet.workspaces import empty_workspace
from shiftboss.git.command import GitError
from shiftboss.git.mirror import Mirror
from shiftboss.git.side_work import GATHER_SIDE_WORK, may_have_side_work
from shiftboss.model.files import locked, remove_tree
from shiftboss.model.specs import Source, Workspace
from shiftboss.model.values import new_uid
from shiftboss.providers import PROVIDERS
from shiftboss.runner.workspace import save_work
from shiftboss.store.database import Row

_SCRIPT_TIMEOUT = 600
_LITTER = tuple(name for provider in PROVIDERS.values() for name in provider.litter)


def snapshot_ref(thread: Row) -> str:
    return f"refs/shiftboss/snapshots/{thread.uid}"


def has_checkout(fleet: Fleet, thread: Row) -> bool:
    return bool(thread.project) and (fleet.home.checkout(thread.uid) / ".git").exists()


def checkout_lock(fleet: Fleet, thread: Row) -> AbstractContextManager[int]:
    """For whatever we do to a checkout between its runs."""
    return locked(fleet.home.checkout(thread.uid).with_suffix(".lock"))


def bare_workspace(fleet: Fleet, thread: Row) -> Workspace:
    """Enough to run git in the checkout, confined, even after its project has been removed."""
    source = Source(
        project=thread.project,
        commit=thread.base or "",
        branch="",
        author_name="",
        author_email="",
        setup_timeout=0,
    )
    return empty_workspace(fleet, thread.uid).model_copy(update={"source": source})


def snapshot(fleet: Fleet, thread: Row) -> str:
    """Commit whatever is uncommitted or untracked, and return the commit, which the mirror then has."""
    workspace = bare_workspace(fleet, thread)
    return save_work(fleet.home, workspace, snapshot_ref(thread), "Uncommitted work", litter=_LITTER)


def run_in_checkout(fleet: Fleet, thread: Row, script: str, purpose: str, **env: str) -> None:
    folder = fleet.home.job(new_uid())
    done = fleet.jobs.run(folder, bare_workspace(fleet, thread), script, timeout=_SCRIPT_TIMEOUT, env=env)
    remove_tree(folder)
    if not done.passed:
        raise GitError(f"The checkout of t{thread.id} could not be {purpose}: {done.log}")


def remove_checkout(fleet: Fleet, thread: Row) -> None:
    """Raises, and keeps it, if its contents cannot be put in a ref. A plain folder goes only when empty."""
    path = fleet.home.checkout(thread.uid)
    # Under another name first, so that a half-removed checkout is never taken for a whole one.
    doomed = path.with_suffix(".removed")
    if has_checkout(fleet, thread):
        with checkout_lock(fleet, thread):
            if may_have_side_work(path):
                run_in_checkout(fleet, thread, GATHER_SIDE_WORK, "saved with its stashes and side branches")
            _refuse_nested_repositories(fleet, thread, snapshot(fleet, thread))
            path.rename(doomed)
    with suppress(OSError):
        path.rmdir()
    remove_tree(doomed)
    if not path.exists():
        for suffix in (".ready", ".lock"):
            path.with_suffix(suffix).unlink(missing_ok=True)


def _refuse_nested_repositories(fleet: Fleet, thread: Row, commit: str) -> None:
    """Of a repository made inside the checkout, a commit holds the name and none of the files."""
    if not thread.base or commit == thread.base:
        return
    git = Mirror(fleet.home.mirror(thread.project)).git
    fields = git("diff-tree", "-r", "-z", "--diff-filter=AT", thread.base, commit).split("\0")[:-1]
    for about, name in zip(fields[::2], fields[1::2], strict=True):
        if about.split()[1] == "160000" and (fleet.home.checkout(thread.uid) / name / ".git").exists():
            raise GitError(f"{name} is a git repository of its own, whose files no snapshot holds")
