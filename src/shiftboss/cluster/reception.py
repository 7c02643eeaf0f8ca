"""What the coordinator does with each request of an authenticated worker."""

import os
import re
from pathlib import Path

import sqlalchemy as sa

from shiftboss import __version__
from shiftboss.cluster import parcels
from shiftboss.cluster.dockets import Docket
from shiftboss.cluster.machines import LastWord, set_online
from shiftboss.cluster.messages import UID, Assignment, Hello, Receipt, Received, Report, Welcome
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of
from shiftboss.git.mirror import Mirror
from shiftboss.model.errors import Forbidden, InvalidInput, ProtocolIncompatible, TimedOut, UnknownTarget
from shiftboss.model.runs import Outcome
from shiftboss.model.values import secret_hash
from shiftboss.runner.process import Process
from shiftboss.store.tables.machines import machines
from shiftboss.store.tables.work import runs, threads

_LONG_POLL = 5


class Reception:
    def __init__(self, fleet: Fleet, token: str, version: str) -> None:
        self.fleet = fleet
        with fleet.store.read() as tx:
            machine = tx.find(machines, token_hash=secret_hash(token))
        if not machine or machine.name not in fleet.config.cluster.machines:
            raise Forbidden(
                "The coordinator does not know this worker. Run `shiftboss machine add` there, and join again."
            )
        self.machine = machine
        if machine.version != version[:40]:
            with fleet.store.write() as tx:
                tx.update(machines, machine.id, version=version[:40])
        if version != __version__:
            raise ProtocolIncompatible(
                f"This worker has Shiftboss {version[:40]}, and its coordinator {__version__}. Install the same on both."
            )

    def hello(self, hello: Hello) -> Welcome:
        launched = sa.select(runs.c.head).where(
            runs.c.thread_id == threads.c.id,
            runs.c.machine == self.machine.name,
            runs.c.launched_at.is_not(None),
        )
        last_head = launched.order_by(runs.c.id.desc()).limit(1).scalar_subquery()
        safe = (threads.c.uid.in_(hello.checkouts), threads.c.state == "closed", last_head.is_not(None))
        with self.fleet.store.write() as tx:
            findings = [finding.model_dump() for finding in hello.findings]
            tx.update(machines, self.machine.id, worker_id=hello.worker_id, findings=findings)
            set_online(tx, tx.get(machines, self.machine.id), hello.worker_id is not None)
            finished = [thread.uid for thread in tx.all(sa.select(threads.c.uid).where(*safe))]
        config = self.fleet.config
        return Welcome(
            heartbeat=config.cluster.silent_after / 3.5, max_jobs=config.max_jobs, finished=finished
        )

    def assignment(self, uid: str) -> Assignment:
        """A run's job can arrive before its spec is ready."""
        with self.fleet.store.read() as tx:
            admitted = tx.find(runs, uid=uid, machine=self.machine.name, status="running")
        if admitted and not Docket(self.fleet, uid).wait_for(
            lambda: Docket(self.fleet, uid).assignment(), _LONG_POLL
        ):
            raise TimedOut("It is not ready yet.")
        docket, assignment = self._own(uid)
        if docket.report():
            raise UnknownTarget("It is over.")
        return assignment

    def source(self, uid: str, theirs: list[str], parcel: Path) -> None:
        _, assignment = self._own(uid)
        parcels.pack(self._mirror(assignment), assignment.commits, theirs, parcel)

    def output(self, uid: str, offset: int, content: bytes) -> Received:
        """Written at its offset, so sending a piece twice does no harm."""
        docket, _ = self._own(uid)
        process = Process(docket.folder)
        descriptor = os.open(process.output, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            if 0 <= offset <= os.fstat(descriptor).st_size:
                os.pwrite(descriptor, content, offset)
            return Received(
                offset=os.fstat(descriptor).st_size, stop=process.stop_requested or docket.disowned
            )
        finally:
            os.close(descriptor)

    def commits(self, uid: str, parcel: Path) -> None:
        parcels.unpack(self._mirror(self._own(uid)[1]), parcel, from_agent=True)

    def report(self, uid: str, report: Report) -> Receipt:
        docket, assignment = self._own(uid)
        outcome = Outcome.model_validate(report.result) if assignment.run and not report.error else None
        if outcome and outcome.head and not self._mirror(assignment).has(outcome.head):
            raise InvalidInput(f"The commit {outcome.head[:64]} has not been sent.")
        docket.file(report)
        if docket.disowned and outcome:
            self._keep_late_result(uid, outcome)
        return Receipt(disowned=docket.disowned)

    def _keep_late_result(self, uid: str, outcome: Outcome) -> None:
        """On the run alone. Its thread never hears of it, so no proposal can come of it."""
        with self.fleet.store.write() as tx:
            if (run := tx.find(runs, uid=uid)) and (not outcome.head or run.head != outcome.head):
                tx.update(runs, run.id, head=outcome.head, **outcome.spend.model_dump(by_alias=False))
                headline = f"{self.machine.name} reported r{run.id} after its thread had moved. It is kept, not delivered."
                tx.record(
                    "run.late", headline, tx.get(threads, run.thread_id), run_id=run.id, commit=outcome.head
                )

    def _own(self, uid: str) -> tuple[Docket, Assignment]:
        docket = Docket(self.fleet, uid) if re.fullmatch(UID, uid) else None
        if not docket or not (assignment := docket.assignment()) or assignment.machine != self.machine.name:
            raise UnknownTarget("This machine has no such assignment.")
        if assignment.run:
            self.fleet.memory(LastWord)[uid] = self.fleet.clock()
        return docket, assignment

    def _mirror(self, assignment: Assignment) -> Mirror:
        if not assignment.source:
            raise InvalidInput("This assignment has no repository.")
        return mirror_of(self.fleet, assignment.source.project)
