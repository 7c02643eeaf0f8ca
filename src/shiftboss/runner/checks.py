"""Run a project's hooks and its check on a clean checkout of one commit."""

import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from shiftboss.model.errors import Unavailable
from shiftboss.model.files import remove_tree, write_atomically
from shiftboss.model.specs import Service, Workspace
from shiftboss.model.values import Value
from shiftboss.runner.jobs import JobResult, Jobs, stop_jobs
from shiftboss.runner.process import Process
from shiftboss.runner.services import ServiceFailed, serving, stop_services
from shiftboss.runner.setup import PROBE, CommitBreaksSetup, Setup, SetupFailed
from shiftboss.runner.workspace import save_work
from shiftboss.sandbox.confine import sandbox_fix

COMMIT_BREAKS_SETUP = "Set-up failed on this commit."
NO_SANDBOX = "noSandbox"
HOOK_FAILED = "[a git hook failed:"
HOOKS = ("pre-commit", "commit-msg")
# Husky's hooks are in a folder of this name, and call the scripts beside it.
_HUSKY = "_"
# The hooks see the whole change staged, as if the operator were about to commit it.
_RUN_HOOKS = f"""
refuse() {{ echo "{HOOK_FAILED} $1]"; exit 1; }}
[ -n "$OWN" ] && [ -d "$OWN" ] && HOOKS=$OWN
commit=$(git rev-parse HEAD) before=$(git diff HEAD | cksum)
if [ -x "$HOOKS/pre-commit" ]; then
  git reset -q --soft "$BASE" && "$HOOKS/pre-commit" || refuse pre-commit
  git reset -q --soft "$commit"
  [ "$(git diff HEAD | cksum)" = "$before" ] || {{ git diff HEAD; refuse "pre-commit changed files"; }}
fi
if [ -n "$MESSAGES" ] && [ -x "$HOOKS/commit-msg" ]; then
  for each in $(git rev-list --first-parent --no-merges "$BASE..$commit"); do
    git log -1 --format=%B "$each" > .git/COMMIT_EDITMSG
    "$HOOKS/commit-msg" .git/COMMIT_EDITMSG || refuse "commit-msg, on $each"
  done
fi
"""


class Hooks(Value):
    # The operator's folder of hooks, and its path in a checkout if it is part of the repository.
    folder: str
    own: str | None = None
    # Whether commit-msg runs too.
    messages: bool = True
    # For a machine that lacks the folder: their bytes as Latin-1, by path from the folder.
    scripts: dict[str, str] = {}

    @classmethod
    def read(cls, folder: Path, own: str | None) -> "Hooks":
        names = [name for name in HOOKS if os.access(folder / name, os.X_OK)]
        if folder.name == _HUSKY:
            names += ["h", "husky.sh", *(f"../{name}" for name in HOOKS)]
        scripts = {
            name: (folder / name).read_bytes().decode("latin-1")
            for name in names
            if (folder / name).is_file()
        }
        return cls(folder=str(folder), own=own, scripts=scripts)


class Live(Value):
    """The checkout of a run that is still at work."""

    workspace: Workspace
    litter: list[str]


class CheckSpec(Value):
    # Its source is the commit to check.
    workspace: Workspace
    base: str
    command: str | None
    timeout: float
    network: bool = False
    hooks: Hooks | None = None
    services: list[Service] = []
    # Check a snapshot of this instead, which descends from the workspace's commit.
    live: Live | None = None

    @property
    def title(self) -> str | None:
        return self.command or ("git hooks" if self.hooks else None)


class CheckResult(NamedTuple):
    passed: bool
    log: str
    note: str | None = None
    # The environment failed, which says nothing about the commit.
    broken: bool = False


def run_check(jobs: Jobs, spec: CheckSpec) -> CheckResult:
    """A second call goes on where a dead daemon left off. With no hooks or command, it only gets ready."""
    try:
        result = _run_steps(jobs, spec)
    except CommitBreaksSetup as error:
        result = CheckResult(False, str(error), COMMIT_BREAKS_SETUP)
    except SetupFailed as error:
        result = CheckResult(False, str(error), "Set-up fails on the base commit too.", broken=True)
    except ServiceFailed as error:
        result = CheckResult(False, str(error), "A service did not start.", broken=True)
    if not result.passed and (fix := sandbox_fix()):
        discard_check(jobs, spec.workspace.uid)
        raise Unavailable(fix, category=NO_SANDBOX)
    return result


def _run_steps(jobs: Jobs, spec: CheckSpec) -> CheckResult:
    workspace, folder = spec.workspace, jobs.home.job(spec.workspace.uid)
    folder.mkdir(parents=True, exist_ok=True)
    if spec.live:
        workspace = _at_snapshot(jobs, workspace, spec.live, folder)
    note = Setup(jobs, workspace, folder).run(network=spec.network)
    result = JobResult(True, "")
    # Services have stopped once the result is in, and an adopting daemon must not start them again.
    wanted = [] if (folder / "checked").exists() else spec.services
    with serving(jobs.home, wanted, folder / "services", 3 * spec.timeout) as reach:
        if hooks := spec.hooks:
            found = _hooks_here(hooks, folder / "scripts")
            shown = found.parent if found.name == _HUSKY else found
            told = {"HOOKS": str(found), "OWN": hooks.own or "", "MESSAGES": "yes" * hooks.messages}
            result = jobs.run(
                folder / "hooks",
                workspace,
                _RUN_HOOKS,
                timeout=spec.timeout,
                network=spec.network,
                is_check=True,
                env=reach.env | told | {"BASE": spec.base},
                adjust=lambda policy: replace(policy.showing(*_with_targets(shown)), ports=reach.ports),
            )
        if result.passed and spec.command:
            result = jobs.run(
                folder / "check",
                workspace,
                spec.command,
                timeout=spec.timeout,
                network=spec.network,
                is_check=True,
                env=reach.env,
                adjust=lambda policy: replace(policy, ports=reach.ports),
            )
        if spec.title:
            write_atomically(folder / "checked", "")
    return CheckResult(*result, note)


def discard_check(jobs: Jobs, uid: str) -> None:
    """End whatever is left of it. Its checkout holds nothing but a commit of the mirror and build output."""
    if (folder := jobs.home.job(uid)).exists():
        stop_jobs(folder)
        for started in folder.glob("*/started"):
            if not started.with_name("exit.json").exists():
                Process(started.parent).wait()
        stop_services(folder / "services")
    remove_tree(jobs.home.checkout(uid))
    remove_tree(jobs.home.checkout(uid + PROBE))
    remove_tree(folder)


def _at_snapshot(jobs: Jobs, workspace: Workspace, live: Live, folder: Path) -> Workspace:
    assert workspace.source
    if not (taken := folder / "snapshot").exists():
        ref = f"refs/shiftboss/checked/{live.workspace.uid}"
        write_atomically(
            taken,
            save_work(jobs.home, live.workspace, ref, "Work in progress", litter=live.litter, live=True),
        )
    return workspace.at(taken.read_text())


def _hooks_here(hooks: Hooks, spare: Path) -> Path:
    """The operator's own folder, or on a worker a copy of it."""
    if any(os.access(Path(hooks.folder, name), os.X_OK) for name in HOOKS):
        return Path(hooks.folder)
    copy = spare / Path(hooks.folder).name
    copy.mkdir(parents=True, exist_ok=True)
    for name, script in hooks.scripts.items():
        if not (file := copy / name).exists():
            file.touch(0o700)
            file.write_bytes(script.encode("latin-1"))
    return copy


def _with_targets(folder: Path) -> list[Path]:
    """A hook is often a link to a script in the operator's checkout."""
    links = (folder / name for name in HOOKS)
    return [
        path for path in (folder, *(link.resolve() for link in links if link.is_symlink())) if path.exists()
    ]
