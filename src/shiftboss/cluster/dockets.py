"""An assignment and its report, as files on the coordinator, so that both outlive a restart."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from shiftboss.cluster.messages import Assignment, Report
from shiftboss.fleet.core import Fleet
from shiftboss.model.files import is_locked, write_atomically
from shiftboss.model.runs import Outcome

T = TypeVar("T")

_ASSIGNMENT, _REPORT = "assignment.json", "report.json"


class _Bell(threading.Condition):
    """Rung when an assignment or a report arrives."""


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

    def wait_for(self, answer: Callable[[], T | None], timeout: float) -> T | None:
        with self._bell:
            return self._bell.wait_for(answer, timeout)

    def _write_once(self, path: Path, text: str) -> None:
        with self._bell:
            if not path.exists():
                write_atomically(path, text, durable=True)
            self._bell.notify_all()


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
