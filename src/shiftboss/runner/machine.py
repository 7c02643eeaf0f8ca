"""A machine carries out runs, checks and probes. This one does so directly; a worker, on request."""

from collections.abc import Callable
from typing import Protocol, TypeVar

from shiftboss.model.runs import Outcome, Tally
from shiftboss.model.specs import Login, RunSpec
from shiftboss.runner.checks import CheckResult, CheckSpec, discard_check, run_check
from shiftboss.runner.process import Process
from shiftboss.runner.runner import Runner

T = TypeVar("T")


class Machine(Protocol):
    """Every call blocks. `execute` and `check` go on where they left off when they are called again."""

    def execute(self, spec: RunSpec, tally: Tally, progress: Callable[[Tally], None]) -> Outcome: ...

    def has_begun(self, uid: str) -> bool:
        """Whether the run's CLI may have started."""

    def stop(self, uid: str) -> None: ...

    def check(self, spec: CheckSpec) -> CheckResult: ...

    def discard_check(self, uid: str) -> None: ...

    def probe(self, question: Callable[[Login], T], login: Login) -> T:
        """`question` is marked with `providers.probes.probe`."""


class ThisMachine:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner

    def execute(self, spec: RunSpec, tally: Tally, progress: Callable[[Tally], None]) -> Outcome:
        return self.runner.execute(spec, tally, progress)

    def has_begun(self, uid: str) -> bool:
        return Process(self.runner.home.run(uid)).begun

    def stop(self, uid: str) -> None:
        self.runner.stop(uid)

    def check(self, spec: CheckSpec) -> CheckResult:
        return run_check(self.runner.jobs, spec)

    def discard_check(self, uid: str) -> None:
        discard_check(self.runner.jobs, uid)

    def probe(self, question: Callable[[Login], T], login: Login) -> T:
        return question(login)
