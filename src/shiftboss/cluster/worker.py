"""`shiftboss worker`: a Procrastinate worker whose one task hands an assignment to the runner."""

import asyncio
import logging
import re
import time
from contextlib import suppress

import psycopg
from procrastinate import App, PsycopgConnector
from procrastinate.exceptions import ProcrastinateException
from procrastinate.worker import Worker

from shiftboss.cluster.assignments import Assignments
from shiftboss.cluster.link import Link
from shiftboss.cluster.messages import UID, Hello, Invitation, Welcome
from shiftboss.cluster.queue import TASK, queue_of
from shiftboss.model.clock import DAY, MINUTE
from shiftboss.model.errors import HostUnavailable, InvalidInput, Unavailable
from shiftboss.model.files import try_lock, write_atomically
from shiftboss.model.findings import Finding
from shiftboss.model.home import Home
from shiftboss.model.text import first_line
from shiftboss.sandbox.confine import sandbox_fix

log = logging.getLogger(__name__)

_TIDY_EVERY = 5 * MINUTE


def join(home: Home, code: str) -> Invitation:
    invitation = Invitation.from_code(code)
    link = Link(invitation)
    try:
        link.send_once("/hello", Hello().model_dump_json().encode())
    except HostUnavailable as error:
        raise link.dismissal or error from None
    try:
        psycopg.connect(invitation.database, connect_timeout=10).close()
    except psycopg.Error as error:
        raise HostUnavailable(
            "The coordinator answers, but its PostgreSQL does not let this machine in. "
            f"See listen_addresses and pg_hba.conf there: {first_line(str(error), 300)}"
        ) from None
    home.create()
    write_atomically(home.root / "worker.json", invitation.model_dump_json(), durable=True)
    return invitation


def work(home: Home) -> None:
    """Until interrupted, or refused by the coordinator. Live runs go on either way, and are adopted."""
    stored = home.root / "worker.json"
    if not stored.exists():
        raise InvalidInput("This machine has not joined a fleet. Run: shiftboss worker --join")
    if try_lock(home.root / "worker.lock") is None:
        raise Unavailable(f"A worker is already running on {home.root}.")
    _Shift(home, Invitation.model_validate_json(stored.read_bytes())).run()


class _Shift:
    def __init__(self, home: Home, invitation: Invitation) -> None:
        self.invitation = invitation
        self.queue = queue_of(invitation.machine)
        self.link = Link(invitation)
        self.assignments = Assignments(home, invitation, self.link)

    def run(self) -> None:
        last_complaint = ""
        while not self.link.dismissal:
            self.assignments.adopt()
            try:
                asyncio.run(self._take_jobs(self._say_hello(None)))
            except (HostUnavailable, ProcrastinateException) as error:
                if (complaint := first_line(str(error.__cause__ or error), 300)) != last_complaint:
                    log.warning("Waiting to reconnect: %s", last_complaint := complaint)
            self.link.dismissed.wait(1)
        raise self.link.dismissal

    async def _take_jobs(self, welcome: Welcome) -> None:
        """Until the database or the coordinator is lost. Leaving shows as silence, so no more work is sent."""
        connector = PsycopgConnector(conninfo=self.invitation.database, min_size=1, max_size=2, timeout=5)
        app = App(connector=connector)

        @app.task(name=TASK)
        async def carry_out(uid: str) -> None:
            if re.fullmatch(UID, uid):
                self.assignments.accept(uid)

        async with app.open_async():
            worker = Worker(
                app,
                queues=[self.queue],
                delete_jobs="always",
                install_signal_handlers=False,
                update_heartbeat_interval=welcome.heartbeat,
                fetch_job_polling_interval=welcome.heartbeat,
                # Another worker may only be asleep, and without its row its heartbeats would count for nothing.
                stalled_worker_timeout=365 * DAY,
            )
            running = asyncio.create_task(worker.run())  # type: ignore[no-untyped-call]
            try:
                await self._attend(app, worker, running, welcome.heartbeat)
            finally:
                worker.stop()  # type: ignore[no-untyped-call]
                await running

    async def _attend(
        self, app: App, worker: Worker, running: "asyncio.Task[None]", heartbeat: float
    ) -> None:
        greeted_at = None
        while not running.done() and not self.link.dismissal:
            if self.link.down_since and time.monotonic() - self.link.down_since > 3 * heartbeat:
                return
            if worker.worker_id is None:
                await asyncio.wait([running], timeout=0.02)
                continue
            if greeted_at is None or time.monotonic() - greeted_at > _TIDY_EVERY:
                await asyncio.to_thread(self._say_hello, worker.worker_id)
                log.info("Working for %s as %s", self.invitation.url, self.invitation.machine)
                greeted_at = time.monotonic()
            # Taken by a worker that died before accepting it. Accepting twice starts nothing twice.
            for job in await app.job_manager.get_stalled_jobs(
                queue=self.queue, seconds_since_heartbeat=3 * heartbeat
            ):
                with suppress(ProcrastinateException):
                    await app.job_manager.retry_job(job)
            self.assignments.adopt()
            await asyncio.wait([running], timeout=heartbeat)

    def _say_hello(self, worker_id: int | None) -> Welcome:
        fix = sandbox_fix()
        findings = [Finding.of("sandbox", "none can start" if fix else "starts", fix)]
        hello = Hello(worker_id=worker_id, findings=findings, checkouts=self.assignments.checkouts())
        welcome = Welcome.model_validate_json(self.link.send_once("/hello", hello.model_dump_json().encode()))
        self.assignments.max_jobs = welcome.max_jobs
        for uid in set(welcome.finished) & set(hello.checkouts):
            self.assignments.discard_checkout(uid)
        return welcome
