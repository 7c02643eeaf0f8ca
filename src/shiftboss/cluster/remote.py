"""A worker, as the coordinator sees it."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, get_type_hints

from pydantic import TypeAdapter

from shiftboss.cluster import queue
from shiftboss.cluster.dockets import Docket
from shiftboss.cluster.messages import Assignment
from shiftboss.fleet.checkouts import remove_checkout
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of
from shiftboss.git.command import GitError
from shiftboss.git.mirror import thread_ref
from shiftboss.model.errors import TimedOut, Unavailable
from shiftboss.model.files import remove_tree
from shiftboss.model.runs import Outcome, Tally
from shiftboss.model.specs import Login, RunSpec
from shiftboss.model.values import new_uid
from shiftboss.providers import PROVIDERS
from shiftboss.runner.checks import CheckResult, CheckSpec
from shiftboss.runner.transcript import read_events
from shiftboss.store.database import Row, StoreUnavailable, Tx
from shiftboss.store.tables.machines import machines
from shiftboss.store.tables.work import threads

T = TypeVar("T")

_PROBE_TIMEOUT = 90


class RemoteMachine:
    def __init__(self, fleet: Fleet, name: str) -> None:
        self.fleet = fleet
        self.name = name

    def execute(self, spec: RunSpec, tally: Tally, progress: Callable[[Tally], None]) -> Outcome:
        """Its job was enqueued when the run was admitted."""
        docket, output = Docket(self.fleet, spec.uid), self.fleet.runner.output(spec.uid)
        if source := spec.workspace.source:
            # The thread may have begun on another machine.
            mirror = mirror_of(self.fleet, source.project)
            source.head = source.head or mirror.git.resolve(thread_ref(spec.workspace.uid))
        docket.assign(Assignment(machine=self.name, run=spec))
        while not (report := docket.wait_for(docket.report, 0.25)):
            if sum(1 for _ in read_events(output, PROVIDERS[spec.login.provider], tally, ended=False)):
                progress(tally)
        if report.error:
            return Outcome(status="failed", failure="environment", detail=f"On {self.name}: {report.error}")
        outcome = Outcome.model_validate(report.result)
        if outcome.head and source:
            # From our own mirror, which took the commit only after fsck.
            mirror.git("update-ref", thread_ref(spec.workspace.uid), outcome.head)
            outcome.changed = not mirror.same_files(source.commit, outcome.head)
            self._drop_outdated_checkout(spec.workspace.uid)
        return outcome

    def has_begun(self, uid: str) -> bool:
        return Docket(self.fleet, uid).assignment() is not None

    def stop(self, uid: str) -> None:
        # The worker hears of it in the answer to its next piece of output.
        self.fleet.runner.stop(uid)

    def check(self, spec: CheckSpec) -> CheckResult:
        self._need_daemon()
        result = self._ask(spec.workspace.uid, Assignment(machine=self.name, check=spec), float("inf"))
        return TypeAdapter(CheckResult).validate_python(result)

    def discard_check(self, uid: str) -> None:
        remove_tree(self.fleet.home.job(uid))

    def probe(self, question: Callable[[Login], T], login: Login) -> T:
        self._need_daemon()
        with self.fleet.store.read() as tx:
            if not tx.find(machines, name=self.name, online=True):
                raise Unavailable(f"The machine {self.name} is not connected.")
        uid = new_uid()
        try:
            result = self._ask(
                uid, Assignment(machine=self.name, probe=question.__name__, login=login), _PROBE_TIMEOUT
            )
        finally:
            remove_tree(self.fleet.home.job(uid))
        answer: T = TypeAdapter(get_type_hints(question)["return"]).validate_python(result)
        return answer

    def _ask(self, uid: str, assignment: Assignment, timeout: float) -> Any:
        docket, deadline = Docket(self.fleet, uid), time.monotonic() + timeout
        docket.assign(assignment)
        if not docket.report():
            # After a restart this makes a second job, which the worker recognises by its uid.
            with self.fleet.store.write(quiet=True) as tx:
                self._need_invitation(tx)
                queue.enqueue(tx, self.name, uid)
        while not (report := docket.wait_for(docket.report, 5)):
            with suppress(StoreUnavailable), self.fleet.store.read() as tx:
                self._need_invitation(tx)
            if time.monotonic() > deadline:
                raise TimedOut(f"The machine {self.name} did not answer within {timeout:.0f} s.")
        if report.error:
            remove_tree(docket.folder)
            raise Unavailable(f"On {self.name}: {report.error}")
        return report.result

    def _need_daemon(self) -> None:
        if not self.fleet.url:
            raise Unavailable(f"Only the daemon can reach the machine {self.name}. Run: shiftboss up")

    def _need_invitation(self, tx: Tx) -> None:
        if self.name not in self.fleet.config.cluster.machines or not tx.find(machines, name=self.name):
            raise Unavailable(
                f"There is no machine {self.name}. Run `shiftboss machine add {self.name}`, "
                "or `shiftboss move` for its thread."
            )

    def _drop_outdated_checkout(self, uid: str) -> None:
        """Should the thread come back here, it must go on from the worker's commit."""
        if self.fleet.home.checkout(uid).exists():
            with self.fleet.store.read() as tx:
                thread = tx.find(threads, uid=uid)
            if thread:
                with suppress(GitError):
                    remove_checkout(self.fleet, thread)


def enqueue_run(fleet: Fleet, tx: Tx, run: Row) -> None:
    if run.machine:
        queue.enqueue(tx, run.machine, run.uid)
