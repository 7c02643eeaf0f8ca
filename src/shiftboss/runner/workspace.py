"""A thread's directory: made ready for its first run, and again after it was evicted."""

from collections.abc import Callable, Sequence
from pathlib import Path

from shiftboss.git.checkout import FORGET_SETUP_OUTPUT
from shiftboss.git.export import export
from shiftboss.git.mirror import Mirror
from shiftboss.model.files import locked, remove_tree, write_atomically
from shiftboss.model.home import Home
from shiftboss.model.specs import Workspace
from shiftboss.model.values import new_uid
from shiftboss.runner.jobs import Jobs
from shiftboss.runner.setup import CommitBreaksSetup, Setup, SetupFailed
from shiftboss.sandbox.policy import policy_for, private_temp


def make_ready(jobs: Jobs, workspace: Workspace, folder: Path, *, for_operator: bool = False) -> None:
    """`for_operator`: they will use it unconfined, so no code of an agent's may run to make it."""
    directory, source = jobs.home.checkout(workspace.uid), workspace.source
    if not source:
        directory.mkdir(parents=True, exist_ok=True)
        return
    # Waits for an eviction that began before this run did.
    with locked(_eviction_lock(jobs.home)):
        if directory.with_suffix(".ready").exists() and directory.exists():
            return
        directory.with_suffix(".ready").unlink(missing_ok=True)
    if source.head:
        workspace = workspace.at(source.head)
    setup = Setup(jobs, workspace, folder)
    try:
        setup.run_on_base() if for_operator else setup.run()
    except CommitBreaksSetup:
        # The agent has to get in to repair it.
        setup.run_on_base()
    if source.setup:
        tidied = jobs.run(folder / "tidy", workspace, FORGET_SETUP_OUTPUT, timeout=source.setup_timeout)
        if not tidied.passed:
            raise SetupFailed(tidied.log)
    write_atomically(directory.with_suffix(".ready"), "")


def save_work(
    home: Home,
    workspace: Workspace,
    ref: str,
    message: str,
    *,
    litter: Sequence[str] = (),
    live: bool = False,
) -> str:
    """Put a checkout's contents in a ref of the mirror. With `live`, its HEAD and index stay as they are."""
    assert workspace.source
    with private_temp(new_uid()) as temp:
        mirror, policy = Mirror(home.mirror(workspace.source.project)), policy_for(home, workspace, temp)
        return export(policy, mirror, workspace.source, ref, message, litter=litter, snapshot=live)


def evict(home: Home, uid: str, may_go: Callable[[], bool]) -> None:
    """Remove a checkout whose work is in the mirror. The thread's next run makes it again."""
    directory = home.checkout(uid)
    doomed = directory.with_suffix(".evicted")
    remove_tree(doomed)
    with locked(_eviction_lock(home)):
        if directory.exists() and may_go():
            directory.rename(doomed)
            directory.with_suffix(".ready").unlink(missing_ok=True)
    remove_tree(doomed)


def _eviction_lock(home: Home) -> Path:
    return home.root / "locks" / "eviction"
