"""Run the dispatcher and the HTTP server until told to stop."""

import asyncio
import gc
import logging
import socket
import sys
import threading
from logging.handlers import RotatingFileHandler

import uvicorn

from shiftboss import __version__
from shiftboss.actions.registry import all_actions
from shiftboss.daemon.address import HOST, operator_token
from shiftboss.daemon.upgrade import UpgradeWatch, reap_inherited_children
from shiftboss.daemon.wiring import assemble
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.dispatcher import Dispatcher
from shiftboss.mcp.endpoint import mcp_route
from shiftboss.model.home import Home
from shiftboss.web.app import create_app

log = logging.getLogger(__name__)


class HttpServer(uvicorn.Server):
    def __init__(self, fleet: Fleet, token: str) -> None:
        config = uvicorn.Config(
            create_app(fleet, token, [mcp_route(fleet, token)]),
            loop="asyncio",
            http="h11",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)
        self.fleet = fleet

    async def main_loop(self) -> None:
        # Uvicorn's own loop ticks ten times a second, which would be most of our idle CPU.
        await asyncio.to_thread(self.fleet.stopping.wait)

    def handle_exit(self, sig: int, frame: object) -> None:
        self.fleet.stopping.set()


def serve(home: Home, listener: socket.socket) -> None:
    handlers: list[logging.Handler] = [
        RotatingFileHandler(home.daemon_log, maxBytes=5_000_000, backupCount=2)
    ]
    handlers += [logging.StreamHandler()] if sys.stderr.isatty() else []
    logging.basicConfig(
        level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s", handlers=handlers
    )
    logging.getLogger("shiftboss").setLevel(logging.INFO)
    reap_inherited_children()
    fleet, port = assemble(home), listener.getsockname()[1]
    fleet.url = f"http://{HOST}:{port}"
    all_actions()
    with fleet.store.write() as tx:
        tx.record("daemon.started", f"Shiftboss {__version__} started")
    log.info("Shiftboss %s is listening at %s", __version__, fleet.url)
    # What was imported stays for good, so the collector need not walk it again and again.
    gc.freeze()
    # A page of a large fleet makes tens of thousands of objects, and a full collection takes longer than it.
    gc.set_threshold(20_000)
    gc.enable()
    threading.Thread(target=Dispatcher(fleet).run, name="dispatcher", daemon=True).start()
    upgrade = UpgradeWatch(fleet)
    threading.Thread(target=upgrade.run, name="upgrades", daemon=True).start()
    HttpServer(fleet, operator_token(home)).run([listener])
    if upgrade.ready:
        upgrade.become_new_version(port)
    log.info("Stopped")
