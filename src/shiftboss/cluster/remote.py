"""A worker, as the coordinator sees it. An assignment and its report are files, so both outlive a restart."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from pydantic import TypeAdapter

from shiftboss.cluster import queue
from shiftboss.cluster.messages import Assignment, Report
from shiftboss.fleet.checkouts import remove_checkout
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of
from shiftboss.git.command import GitError
from shiftboss.git.mirror import thread_ref
from shiftboss.model.errors import TimedOut, Unavailable
from shiftboss.model.files import is_locked, remove_tree, write_atomically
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
_ASSIGNMENT, _REPORT = "assignment.json", "report.json"


class _Bell(threading.Condition):
    """Rung when an assignment, some output or a report arrives."""


class Docket:
    """The coordinator's files for one assignment. A run's lie in its own folder, beside its transcript."""

    def __init__(self, fleet: Fleet, uid: str) -> None:
        self.folder = fleet.home.run(uid) if fleet.home.run(uid).exists() else fleet.home.job(uid)
        self._bell = fleet.memory(_Bell)
        self._assignment = self.folder / _ASSIGNMENT
        self._report = self.folder / _REPORT
        self._disowned = self.folder / "disowned"

    def assignment(self) -> Assignment | None:
        return (
            Assignment.model_validate_json(self._assignment.read_bytes())
            if self._assignment.exists()
            else None
        )

    def report(self) -> Report | None:
        return Report.model_validate_json(self._report.read_bytes()) if self._report.exists() else None

    @property
    def disowned(self) -> bool:
        return self._disowned.exists()

    def assign(self, assignment: Assignment) -> None:
        self._write_once(self._assignment, assignment.model_dump_json())

    def file(self, report: Report) -> None:
        self._write_once(self._report, report.model_dump_json())

    def disown(self, report: Report) -> None:
        """Answer in the worker's place, unless it has answered."""
        with self._bell:
            if not self._report.exists():
                self._write_once(self._disowned, "")
                self.file(report)

    def ring(self) -> None:
        with self._bell:
            self._bell.notify_all()

    def wait_for(self, answer: Callable[[], T | None], timeout: float) -> T | None:
        with self._bell:
            return self._bell.wait_for(answer, timeout)

    def _write_once(self, path: Path, text: str) -> None:
        with self._bell:
            if not path.exists():
                write_atomically(path, text, durable=True)
            self._bell.notify_all()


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


def unanswered_checks(fleet: Fleet) -> Iterator[Assignment]:
    """Those of a project itself, which someone is still waiting for."""
    for lock in filter(is_locked, fleet.home.root.glob("jobs/scratch-*.lock")):
        docket = Docket(fleet, lock.stem)
        with suppress(FileNotFoundError):
            if (assignment := docket.assignment()) and not docket.report():
                yield assignment


def end_if_unknown(folder: Path, reason: str) -> None:
    """Without its assignment, a live run's worker cannot report it, and must not be sent it again."""
    if not (folder / _ASSIGNMENT).exists():
        report = Report(result=Outcome(status="interrupted", detail=reason).model_dump())
        write_atomically(folder / _REPORT, report.model_dump_json(), durable=True)


def enqueue_run(fleet: Fleet, tx: Tx, run: Row) -> None:
    if run.machine:
        queue.enqueue(tx, run.machine, run.uid)
