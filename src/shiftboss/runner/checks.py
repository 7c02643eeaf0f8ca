"""Run a project's hooks and its check on a clean checkout of one commit."""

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
from shiftboss.sandbox.confine import sandbox_fix

COMMIT_BREAKS_SETUP = "Set-up failed on this commit."
NO_SANDBOX = "noSandbox"
HOOK_FAILED = "[a git hook failed:"
HOOKS = ("pre-commit", "commit-msg")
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


class CheckSpec(Value):
    # Its source is the commit to check.
    workspace: Workspace
    base: str
    command: str | None
    timeout: float
    network: bool = False
    hooks: Hooks | None = None
    services: list[Service] = []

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
    note = Setup(jobs, workspace, folder).run(network=spec.network)
    result = JobResult(True, "")
    # Services have stopped once the result is in, and an adopting daemon must not start them again.
    wanted = [] if (folder / "checked").exists() else spec.services
    with serving(jobs.home, wanted, folder / "services", 3 * spec.timeout) as reach:
        if hooks := spec.hooks:
            # Husky's hooks are in a folder "_", and call the scripts beside it.
            shown = Path(hooks.folder.removesuffix("/_"))
            told = {"HOOKS": hooks.folder, "OWN": hooks.own or "", "MESSAGES": "yes" * hooks.messages}
            result = jobs.run(
                folder / "hooks",
                workspace,
                _RUN_HOOKS,
                timeout=spec.timeout,
                network=spec.network,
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


def _with_targets(folder: Path) -> list[Path]:
    """A hook is often a link to a script in the operator's checkout."""
    links = (folder / name for name in HOOKS)
    return [
        path for path in (folder, *(link.resolve() for link in links if link.is_symlink())) if path.exists()
    ]
