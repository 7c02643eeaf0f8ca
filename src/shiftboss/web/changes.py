"""Tell open pages that something changed. It costs nothing while no page is open."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable

import sqlalchemy as sa
from starlette.concurrency import run_in_threadpool

from shiftboss.fleet.core import Fleet
from shiftboss.model.files import fingerprint
from shiftboss.model.values import new_uid
from shiftboss.store.tables.conditions import feed
from shiftboss.store.tables.work import runs

_TICK = 0.5
# Keeps proxies from closing the stream, and lets a page notice a connection that died in silence.
_HEARTBEAT = 15


class Changes:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self._commit = new_uid()
        fleet.store.listeners.append(self._committed)

    def version(self) -> dict[str, str]:
        """`state` differs after every change but a live run's output, which `progress` follows."""
        fleet, commit = self.fleet, self._commit
        with fleet.store.read() as tx:
            # Another process that shares the database calls no listener here.
            last_event = tx.scalar(sa.select(sa.func.max(feed.c.id)))
            live = tx.all(sa.select(runs.c.tally).where(runs.c.status == "running"))
        return {
            "state": f"{commit}-{last_event}-{hash(fingerprint(fleet.home.config) or 0):x}",
            "progress": str(sum(run.tally["offset"] for run in live if run.tally)),
        }

    async def stream(self, is_signed_in: Callable[[], object]) -> AsyncIterator[str]:
        sent, sent_at = None, 0.0
        while not self.fleet.stopping.is_set():
            version = await run_in_threadpool(self.version)
            if version != sent or time.monotonic() - sent_at > _HEARTBEAT:
                if not await run_in_threadpool(is_signed_in):
                    return
                yield f"data: {json.dumps(version)}\n\n"
                sent, sent_at = version, time.monotonic()
            await asyncio.sleep(_TICK)

    def _committed(self) -> None:
        self._commit = new_uid()
