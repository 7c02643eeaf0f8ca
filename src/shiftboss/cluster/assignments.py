"""On a worker: carry each assignment through to its report, with the runner that a daemon uses."""

import json
import logging
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from shiftboss.cluster import parcels
from shiftboss.cluster.link import Link
from shiftboss.cluster.messages import Assignment, Invitation, Receipt, Received, Report
from shiftboss.fleet.tasks import Tasks
from shiftboss.git.mirror import Mirror, thread_ref
from shiftboss.model.errors import Refusal
from shiftboss.model.files import remove_tree, write_atomically
from shiftboss.model.home import Home
from shiftboss.model.runs import Outcome, Tally
from shiftboss.model.specs import RunSpec, Workspace
from shiftboss.providers.probes import probe_named
from shiftboss.runner.jobs import Jobs
from shiftboss.runner.machine import ThisMachine
from shiftboss.runner.runner import Runner

log = logging.getLogger(__name__)

_OUTPUT_PIECE = 1024 * 1024
_STREAM_EVERY = 0.5
_STORED = "assignment.json"


class Assignments:
    """One that is not yet reported has a folder here, which is all that a restarted worker needs."""

    def __init__(self, home: Home, invitation: Invitation, link: Link) -> None:
        self.home = home
        self.max_jobs = 2
        self._url = invitation.url.rstrip("/")
        self._link = link
        self._folders = home.root / "assignments"
        self._machine = ThisMachine(Runner(Jobs(home, lambda: self.max_jobs)))
        self._tasks = Tasks(time.time, lambda: None)

    def accept(self, uid: str) -> None:
        (self._folders / uid).mkdir(parents=True, exist_ok=True)
        self._tasks.spawn(uid, self._carry_out, uid)

    def adopt(self) -> None:
        for folder in self._folders.glob("*"):
            self._tasks.spawn(folder.name, self._carry_out, folder.name)

    def checkouts(self) -> list[str]:
        return [ready.stem for ready in self.home.checkout("").glob("*.ready")]

    def discard_checkout(self, uid: str) -> None:
        self.home.checkout(uid).with_suffix(".ready").unlink(missing_ok=True)
        remove_tree(self.home.checkout(uid))

    def _carry_out(self, uid: str) -> None:
        folder = self._folders / uid
        stored, answer = folder / _STORED, folder / "report.json"
        try:
            if not stored.exists():
                write_atomically(stored, self._link.send(f"/{uid}/assignment").decode())
            assignment = Assignment.model_validate_json(stored.read_bytes())
            if not answer.exists():
                write_atomically(answer, self._attempt(uid, assignment).model_dump_json(), durable=True)
            self._deliver(uid, assignment, Report.model_validate_json(answer.read_bytes()))
        except Refusal as refusal:
            # Otherwise this is a second job for something that is over.
            if refusal.outcome != "unknownTarget":
                raise
        self._machine.discard_check(uid)
        remove_tree(self.home.run(uid))
        remove_tree(folder)

    def _attempt(self, uid: str, assignment: Assignment) -> Report:
        try:
            return Report(result=to_jsonable_python(self._perform(uid, assignment), by_alias=True))
        except Exception as error:
            # Once the CLI has started, only its own end is a report.
            if self._machine.has_begun(uid):
                raise
            log.error("%s: %s", uid, error, exc_info=not isinstance(error, Refusal | OSError))
            return Report(error=str(error) or repr(error))

    def _perform(self, uid: str, assignment: Assignment) -> Any:
        if source := assignment.source:
            mirror, parcel = Mirror(self.home.mirror(source.project)), self._folders / uid / "source.tar"
            if not all(map(mirror.has, assignment.commits)):
                self._link.send(
                    f"/{uid}/source", json.dumps(parcels.newest_commits(mirror)).encode(), save_as=parcel
                )
                parcels.unpack(mirror, parcel, from_agent=False)
        if assignment.run:
            return self._run(assignment.run)
        if assignment.check:
            return self._machine.check(assignment.check)
        assert assignment.probe and assignment.login
        return self._machine.probe(probe_named(assignment.probe), assignment.login)

    def _run(self, spec: RunSpec) -> Outcome:
        if spec.tools:
            spec.tools.url = f"{self._url}/mcp"
        if not self._machine.has_begun(spec.uid):
            self._await_earlier_runs(spec)
            # It may have been stopped or moved while it waited.
            self._send_output(spec.uid, 0)
            self._drop_outdated_checkout(spec.workspace)
        ended = threading.Event()

        def stream() -> None:
            offset = 0
            while not ended.wait(_STREAM_EVERY):
                with suppress(Refusal):
                    offset = self._send_output(spec.uid, offset)

        threading.Thread(target=stream, daemon=True).start()
        try:
            return self._machine.execute(spec, Tally(), lambda tally: None)
        finally:
            ended.set()
            if not spec.workspace.source:
                # A plain folder, such as a ping's, goes only when it is empty.
                with suppress(OSError):
                    self.home.checkout(spec.workspace.uid).rmdir()

    def _await_earlier_runs(self, spec: RunSpec) -> None:
        """A moved thread can come back here while its old run still has the checkout."""
        ours = (self._folders / spec.uid / _STORED).stat().st_mtime_ns
        for stored in self._folders.glob(f"*/{_STORED}"):
            with suppress(FileNotFoundError):
                other = Assignment.model_validate_json(stored.read_bytes()).run
                while (
                    other and other.workspace.uid == spec.workspace.uid and stored.stat().st_mtime_ns < ours
                ):
                    time.sleep(0.05)

    def _drop_outdated_checkout(self, workspace: Workspace) -> None:
        """The thread may have gone on elsewhere since its last run here."""
        if not (source := workspace.source) or not source.head:
            return
        git, ref = Mirror(self.home.mirror(source.project)).git, thread_ref(workspace.uid)
        if (ours := git.resolve(ref)) and git.attempt(
            "merge-base", "--is-ancestor", source.head, ours
        ) is None:
            self._forget(workspace)

    def _forget(self, workspace: Workspace) -> None:
        """The thread's next run here starts from what the coordinator has. The commits stay in the mirror."""
        assert workspace.source
        self.discard_checkout(workspace.uid)
        Mirror(self.home.mirror(workspace.source.project)).git("update-ref", "-d", thread_ref(workspace.uid))

    def _send_output(self, uid: str, offset: int) -> int:
        """Until the coordinator has it all. Its answer also says whether to stop."""
        output = self._machine.runner.output(uid)
        while True:
            piece = _read_at(output, offset)
            received = Received.model_validate_json(self._link.send(f"/{uid}/output", piece, offset=offset))
            if received.stop:
                self._machine.runner.stop(uid)
            offset = received.offset
            if not _read_at(output, offset):
                return offset

    def _deliver(self, uid: str, assignment: Assignment, report: Report) -> None:
        exported = False
        if assignment.run and not report.error:
            self._send_output(uid, 0)
            outcome = Outcome.model_validate(report.result)
            if outcome.head and (source := assignment.source):
                parcel = self._folders / uid / "commits.tar"
                mirror = Mirror(self.home.mirror(source.project))
                parcels.pack(
                    mirror, [outcome.head], list(parcels.with_submodules(mirror, assignment.commits)), parcel
                )
                try:
                    self._link.send(f"/{uid}/commits", parcel)
                    exported = True
                except Refusal as refusal:
                    outcome.head, outcome.status, outcome.failure = None, "failed", "export"
                    outcome.detail = f"The coordinator refused the commits: {refusal}"
                    report = Report(result=outcome.model_dump())
        receipt = Receipt.model_validate_json(
            self._link.send(f"/{uid}/report", report.model_dump_json().encode())
        )
        if receipt.disowned and exported and assignment.run:
            self._forget(assignment.run.workspace)


def _read_at(path: Path, offset: int) -> bytes:
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(offset)
        return file.read(_OUTPUT_PIECE)
    return b""
