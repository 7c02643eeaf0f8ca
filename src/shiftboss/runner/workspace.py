"""Make a thread's directory ready for its first run."""

from pathlib import Path

from shiftboss.git.checkout import FORGET_SETUP_OUTPUT, create_checkout
from shiftboss.git.mirror import Mirror
from shiftboss.model.errors import Refusal
from shiftboss.model.files import remove_tree, write_atomically
from shiftboss.model.specs import Workspace
from shiftboss.runner.jobs import Jobs
from shiftboss.runner.process import Process


class SetupFailed(Refusal):
    pass


def make_ready(jobs: Jobs, workspace: Workspace, run_folder: Path) -> None:
    """Check out and set up, once per thread. Set-up has the network, because no agent has been here yet."""
    directory, source = jobs.home.checkout(workspace.uid), workspace.source
    if not source:
        directory.mkdir(parents=True, exist_ok=True)
        return
    ready = directory.with_suffix(".ready")
    if ready.exists() and directory.exists():
        return
    create_checkout(directory, Mirror(jobs.home.mirror(source.project)), source)
    if source.setup:
        result = jobs.run(
            run_folder / "setup", workspace, source.setup, timeout=source.setup_timeout, network=True
        )
        if result.passed:
            result = jobs.run(
                run_folder / "tidy", workspace, FORGET_SETUP_OUTPUT, timeout=source.setup_timeout
            )
        if not result.passed:
            remove_tree(directory)
            raise SetupFailed(f"$ {source.setup}\n{result.log}")
    write_atomically(ready, "")


def stop_setup(run_folder: Path) -> None:
    Process(run_folder / "setup").stop()
