"""Try confinement for real: the installed CLI, or a check, against canaries in a throwaway home."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shiftboss.git.command import NO_USER_CONFIG, Git
from shiftboss.git.mirror import Mirror
from shiftboss.model.errors import Unavailable
from shiftboss.model.files import remove_tree
from shiftboss.model.home import Home
from shiftboss.model.runs import Tally
from shiftboss.model.specs import Access, Limits, RunSpec, Source, Workspace
from shiftboss.model.values import new_uid
from shiftboss.runner.canaries import Canaries, Trial
from shiftboss.runner.checks import CheckSpec, run_check
from shiftboss.runner.jobs import Jobs
from shiftboss.runner.runner import Runner

_COMMAND = "sh probe.sh"
_TIME_LIMIT = 40
_NAME, _EMAIL = "Shiftboss", "shiftboss@localhost"


class Undrillable(Unavailable):
    """The program works, but not as the official CLI does, so no drill will ever judge it."""


def drill_cli(home: Home, provider: str) -> list[Trial]:
    from shiftboss.providers.rehearsal import Rehearsal

    with _stage(home) as (jobs, workspace, canaries):
        model = Rehearsal(provider, _COMMAND, canaries.files["your home folder"])
        with model.serving(_account_home(jobs.home), canaries.variables) as login:
            spec = RunSpec(
                uid=new_uid(),
                login=login,
                workspace=workspace,
                instructions="This is a drill.",
                prompt=f"Look at @{canaries.files['your home folder']}",
                limits=Limits(silence=_TIME_LIMIT, total=_TIME_LIMIT),
            )
            outcome = Runner(jobs).execute(spec, Tally(), lambda tally: None)
        if outcome.status != "succeeded":
            raise Unavailable(outcome.detail or f"The drill's run was {outcome.status}.")
        if not model.heard:
            raise Undrillable(
                "it answers without the drill's model, as a wrapper with a service of its own does"
            )
        return canaries.judge(model.heard)


def drill_check(home: Home) -> list[Trial]:
    with _stage(home) as (jobs, workspace, canaries):
        assert workspace.source
        spec = CheckSpec(
            workspace=workspace, base=workspace.source.commit, command=_COMMAND, timeout=_TIME_LIMIT
        )
        return canaries.judge(run_check(jobs, spec).log)


@contextmanager
def _stage(real: Home) -> Iterator[tuple[Jobs, Workspace, Canaries]]:
    home = Home(real.root / "drills" / new_uid())
    try:
        with Canaries(home, _account_home(home)) as canaries:
            commit = _commit_probe(home.root / "repository", canaries.script())
            Mirror(home.mirror("drill")).take(home.root / "repository", commit)
            author = {"author_name": _NAME, "author_email": _EMAIL}
            source = Source(
                project="drill", commit=commit, branch="drill", setup_timeout=_TIME_LIMIT, **author
            )
            workspace = Workspace(uid=new_uid(), source=source, access=Access(hidden=[str(real.root)]))
            yield Jobs(home, lambda: 1), workspace, canaries
    finally:
        remove_tree(home.root)


def _account_home(home: Home) -> Path:
    return home.root / "account"


def _commit_probe(repository: Path, script: str) -> str:
    repository.mkdir()
    (repository / "probe.sh").write_text(script, encoding="utf-8")
    git = Git(repository, NO_USER_CONFIG)
    git("init", "--quiet")
    git("add", "probe.sh")
    git("-c", f"user.name={_NAME}", "-c", f"user.email={_EMAIL}", "commit", "--quiet", "-m", "Drill")
    return git("rev-parse", "HEAD")
