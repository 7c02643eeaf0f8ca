"""Run a project's check on a clean checkout of one commit."""

from typing import NamedTuple

from shiftboss.git.checkout import create_checkout
from shiftboss.git.mirror import Mirror
from shiftboss.model.files import remove_tree
from shiftboss.model.specs import Source, Workspace
from shiftboss.model.values import Value
from shiftboss.runner.jobs import JobResult, Jobs

_SETUP_NEEDS_NETWORK = (
    "Set-up cannot run offline, so it ran on the base commit. "
    "Set check_network = true to let it run on the agent's commit."
)


class CheckSpec(Value):
    # Its source is the agent's commit.
    workspace: Workspace
    base: str
    command: str
    timeout: float
    network: bool = False


class CheckResult(NamedTuple):
    passed: bool
    log: str
    note: str | None = None


def run_check(jobs: Jobs, spec: CheckSpec) -> CheckResult:
    """Each step has a folder of its own, so a second call goes on where a dead daemon left off."""
    source = spec.workspace.source
    assert source
    workspace, note = _checkout(jobs, spec, source, "commit", source.commit), None
    if source.setup and not (first := _set_up(jobs, workspace, source, spec.network)).passed:
        # Either the commit broke set-up, or set-up never works offline. The base tells which.
        broken = CheckResult(False, f"$ {source.setup}\n{first.log}", "Set-up failed on this commit.")
        if (
            spec.network
            or _set_up(jobs, _checkout(jobs, spec, source, "probe", spec.base), source, False).passed
        ):
            return broken
        workspace, note = _checkout(jobs, spec, source, "base", spec.base), _SETUP_NEEDS_NETWORK
        if not _set_up(jobs, workspace, source, True).passed:
            return broken._replace(note="Set-up fails on the base commit too.")
        switch = 'git checkout -q --force "$COMMIT"'
        folder = jobs.home.job(workspace.uid) / "switch"
        moved = jobs.run(folder, workspace, switch, timeout=spec.timeout, env={"COMMIT": source.commit})
        if not moved.passed:
            return CheckResult(False, moved.log, note)
    folder = jobs.home.job(workspace.uid) / "check"
    return CheckResult(
        *jobs.run(folder, workspace, spec.command, timeout=spec.timeout, network=spec.network), note
    )


def discard_check(jobs: Jobs, uid: str) -> None:
    """Once the result is stored. The checkouts hold nothing but a commit of the mirror and build output."""
    for stage in ("commit", "probe", "base"):
        remove_tree(jobs.home.checkout(f"{uid}-{stage}"))
        remove_tree(jobs.home.job(f"{uid}-{stage}"))


def _checkout(jobs: Jobs, spec: CheckSpec, source: Source, stage: str, commit: str) -> Workspace:
    source = source.model_copy(update={"commit": commit})
    workspace = spec.workspace.model_copy(update={"uid": f"{spec.workspace.uid}-{stage}", "source": source})
    create_checkout(jobs.home.checkout(workspace.uid), Mirror(jobs.home.mirror(source.project)), source)
    return workspace


def _set_up(jobs: Jobs, workspace: Workspace, source: Source, network: bool) -> JobResult:
    folder = jobs.home.job(workspace.uid) / "setup"
    return jobs.run(folder, workspace, source.setup or ":", timeout=source.setup_timeout, network=network)
