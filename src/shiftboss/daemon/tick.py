"""One pass without a resident daemon: be the daemon until nothing more is due or running."""

import logging
import threading
from typing import Any

import sqlalchemy as sa

from shiftboss.daemon.address import HOST, claim, operator_token
from shiftboss.daemon.serve import HttpServer
from shiftboss.daemon.wiring import assemble
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.dispatcher import TICK, Dispatcher
from shiftboss.model.home import Home
from shiftboss.store.tables.work import runs, threads


def tick(home: Home) -> dict[str, Any]:
    """It serves HTTP meanwhile, since runs need their tools. Returns the runs that it saw end."""
    listener = claim(home, 0)
    logging.basicConfig(filename=home.daemon_log, format="%(asctime)s %(levelname)s %(message)s")
    fleet = assemble(home)
    fleet.url = f"http://{HOST}:{listener.getsockname()[1]}"
    started_at = fleet.clock()
    threading.Thread(target=_dispatch_until_quiet, args=(fleet,), name="dispatcher", daemon=True).start()
    HttpServer(fleet, operator_token(home)).run([listener])
    ended = sa.select(*runs.c["id", "agent", "status"], threads.c.title).join(threads)
    with fleet.store.read() as tx:
        rows = tx.all(ended.where(runs.c.ended_at >= started_at).order_by(runs.c.id))
    faults = [f"{key}: {fault.message}" for key, fault in fleet.tasks.faults().items()]
    return {
        "runs": [row._asdict() | {"id": f"r{row.id}"} for row in rows],
        "faults": [*filter(None, [fleet.config_file.error]), *faults],
    }


def _dispatch_until_quiet(fleet: Fleet) -> None:
    dispatcher = Dispatcher(fleet)
    try:
        while not fleet.stopping.is_set():
            # Before the look at `stirred`, which a task sets as it ends.
            idle = not fleet.tasks.running()
            if dispatcher.needs_pass():
                dispatcher.make_pass()
            elif idle:
                return
            else:
                fleet.stirred.wait(TICK)
    finally:
        fleet.stopping.set()
