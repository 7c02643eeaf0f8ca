"""Signals about the path itself: stuck threads, live runs, a broken configuration, failing tasks."""

from collections.abc import Iterator

import sqlalchemy as sa

from shiftboss.fleet.core import Fleet
from shiftboss.model.signals import Remedy, Signal
from shiftboss.model.text import first_line
from shiftboss.store.database import Tx
from shiftboss.store.tables.work import runs, threads

_STUCK_HEADLINES = {"failing": "Keeps failing", "gave_up": "Gave up", "no_change": "Changed nothing"}
_SIGNALLED_ELSEWHERE = ("needs_answer", "needs_permission")
_FAULTS_BEFORE_TELLING = 3


def stuck_threads(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    for thread in tx.all(
        threads.select().where(threads.c.state == "stuck", threads.c.reason.not_in(_SIGNALLED_ELSEWHERE))
    ):
        name = f"t{thread.id}"
        yield Signal(
            kind=thread.reason,
            group="watching" if thread.reason == "stopped" else "needs_you",
            subject=name,
            headline=f"{_STUCK_HEADLINES.get(thread.reason, thread.reason.capitalize())}: {thread.title}",
            detail=thread.detail or "",
            agent=thread.agent,
            project=thread.project,
            since=thread.updated_at,
            remedies=[
                Remedy(
                    label=verb.title(),
                    action=f"threads.{verb}",
                    params={"thread": name},
                    command=f"shiftboss {verb} {name}",
                )
                for verb in ("retry", "dismiss")
            ],
        )


def live_runs(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    for run in tx.all(sa.select(runs, threads.c.title).join(threads).where(runs.c.status == "running")):
        name = f"r{run.id}"
        yield Signal(
            kind="working",
            group="working",
            subject=name,
            headline=run.title,
            detail=run.tally["doing"] if run.tally else "Getting its checkout ready",
            agent=run.agent,
            project=run.project,
            since=run.started_at,
            remedies=[
                Remedy(
                    label="Stop", action="runs.stop", params={"run": name}, command=f"shiftboss stop {name}"
                )
            ],
        )


def daemon_health(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    if error := fleet.config_file.error:
        detail = f"The last good configuration is still running. The file is {fleet.home.config}."
        yield Signal(
            kind="broken_config",
            group="needs_you",
            subject="fleet",
            headline=f"Correct {error}",
            detail=detail,
        )
    if fleet.config.database != fleet.database:
        headline = (
            "Restart the daemon to use the database that fleet.toml names: shiftboss down && shiftboss up"
        )
        detail = "It starts with what that database holds. `shiftboss db move` takes the fleet along."
        yield Signal(
            kind="broken_config", group="needs_you", subject="database", headline=headline, detail=detail
        )
    for key, fault in fleet.tasks.faults().items():
        if fault.times >= _FAULTS_BEFORE_TELLING:
            yield Signal(
                kind="fault",
                group="needs_you",
                subject=key,
                headline=f"Failing at {key}: {first_line(fault.message, 200)}",
                detail=f"It is retried by itself. The log is {fleet.home.daemon_log}.",
                since=fault.since,
            )
