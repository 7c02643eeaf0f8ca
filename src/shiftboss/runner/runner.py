"""Carry a spec to its outcome. Every step sees what is already done, so adopting is executing again."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from shiftboss.git.command import GitError
from shiftboss.git.export import export
from shiftboss.git.mirror import Mirror, thread_ref
from shiftboss.model.errors import Refusal
from shiftboss.model.files import read_tail
from shiftboss.model.results import Result
from shiftboss.model.runs import Failure, Outcome, Spend, Status, Tally
from shiftboss.model.specs import RunSpec
from shiftboss.model.text import first_line
from shiftboss.providers import PROVIDERS, errands
from shiftboss.providers.base import Provider
from shiftboss.runner.jobs import Jobs, stop_jobs
from shiftboss.runner.process import Exit, Process
from shiftboss.runner.setup import SetupFailed
from shiftboss.runner.transcript import read_events
from shiftboss.runner.workspace import make_ready
from shiftboss.sandbox.confine import sandbox_fix
from shiftboss.sandbox.policy import Policy, network_variables, policy_for, private_temp, read_only


class Runner:
    def __init__(self, jobs: Jobs) -> None:
        self.jobs = jobs
        self.home = jobs.home
        self._sandbox_works = False

    def execute(self, spec: RunSpec, tally: Tally, progress: Callable[[Tally], None]) -> Outcome:
        """`progress` is called once the CLI has started, and whenever it has written more."""
        provider, process = PROVIDERS[spec.login.provider], Process(self.home.run(spec.uid))
        if not process.begun and (refusal := self._prepare(spec, process)):
            return refusal
        with private_temp(spec.uid) as temp:
            policy = policy_for(self.home, spec.workspace, temp)
            policy = replace(policy, env=network_variables(policy) | policy.env)
            if not process.begun:
                launcher = partial(errands.launch, provider) if spec.errand else provider.launch
                launch = launcher(spec, read_only(policy) if spec.read_only else policy, process.folder)
                process.start(
                    *launch,
                    policy.directory,
                    spec.limits,
                    stdin=spec.prompt,
                    result_line=provider.result_line,
                    offline_line=provider.offline_line,
                )
            outcome = _judge(spec, provider, process, tally, _follow(process, provider, tally, progress))
            if outcome.failure == "crash" and (fix := self._sandbox_fix(again=True)):
                outcome.failure, outcome.detail = "sandbox", fix
            self._collect(spec, provider, policy, outcome)
        return outcome

    def stop(self, uid: str) -> None:
        Process(self.home.run(uid)).stop()
        stop_jobs(self.home.run(uid) / "setup")

    def output(self, uid: str) -> Path:
        return Process(self.home.run(uid)).output

    def _prepare(self, spec: RunSpec, process: Process) -> Outcome | None:
        refusal = None
        if fix := self._sandbox_fix():
            return Outcome(status="failed", failure="sandbox", detail=fix)
        try:
            make_ready(self.jobs, spec.workspace, process.folder / "setup")
        except SetupFailed as error:
            fix = self._sandbox_fix(again=True)
            refusal = Outcome(
                status="failed", failure="sandbox" if fix else "setup", detail=fix or str(error)
            )
        return Outcome(status="stopped") if process.stop_requested else refusal

    def _sandbox_fix(self, *, again: bool = False) -> str | None:
        fix = sandbox_fix() if again or not self._sandbox_works else None
        self._sandbox_works = fix is None
        return fix

    def _collect(self, spec: RunSpec, provider: Provider, policy: Policy, outcome: Outcome) -> None:
        """However the run ended, its work goes into a ref."""
        if not (source := spec.workspace.source):
            return
        mirror, result = Mirror(self.home.mirror(source.project)), Result.of(outcome.tally)
        message = first_line(result.summary, 72) if result.status == "done" else "Work in progress"
        ref = thread_ref(spec.workspace.uid)
        if not policy.directory.exists():
            # As after restoring a backup in which this run was live. The thread goes on from what was saved.
            outcome.head = mirror.git.resolve(ref) if mirror.path.exists() else None
            if outcome.status == "succeeded":
                outcome.status, outcome.detail = "interrupted", "Its checkout no longer exists."
            return
        try:
            outcome.head = export(
                policy, mirror, source, ref, message or "Work in progress", litter=provider.litter
            )
            outcome.changed = not mirror.same_files(source.commit, outcome.head)
        except GitError as error:
            if outcome.status == "succeeded":
                outcome.status, outcome.failure, outcome.detail = "failed", "export", str(error)


def _follow(process: Process, provider: Provider, tally: Tally, progress: Callable[[Tally], None]) -> Exit:
    def catch_up(ended: bool = False) -> None:
        lines = sum(1 for _ in read_events(process.output, provider, tally, ended=ended))
        if lines and not ended:
            progress(tally)

    progress(tally)
    ending = process.wait(catch_up)
    catch_up(ended=True)
    return ending


def _judge(spec: RunSpec, provider: Provider, process: Process, tally: Tally, ending: Exit) -> Outcome:
    status, failure, detail = _verdict(spec, provider, process, tally, ending)
    if failure == "plan_limit" and tally.resets_at is None:
        with suppress(Refusal):
            tally.resets_at = provider.limit_reset(spec.login)
    spend = tally.spend or (tally.session_totals or Spend()).since(spec.session_totals)
    return Outcome(status=status, failure=failure, detail=detail, tally=tally, spend=spend)


def _verdict(
    spec: RunSpec, provider: Provider, process: Process, tally: Tally, ending: Exit
) -> tuple[Status, Failure | None, str]:
    if ending.reason == "stopped":
        return "stopped", None, ""
    if tally.finished and tally.failure:
        return "limited" if tally.failure == "plan_limit" else "failed", tally.failure, tally.detail
    if tally.finished:
        return "succeeded", None, ""
    if ending.reason == "silence":
        return "failed", "timeout", f"It wrote nothing for {spec.limits.silence:.0f} s."
    if ending.reason == "total":
        return "failed", "timeout", f"It reached its time limit of {spec.limits.total:.0f} s."
    if ending.reason == "output":
        return "failed", "crash", "It wrote more than 1 GiB of output."
    if ending.reason != "exited" or tally.session or ending.code in (-15, -9, -2, 130, 137, 143):
        return "interrupted", None, "Its process ended before the result."
    stderr = read_tail(process.errors, 2_000).strip()
    detail = stderr or f"{provider.title} ended with status {ending.code} and no result."
    return "failed", provider.classify_silent_exit(stderr) or "crash", detail
