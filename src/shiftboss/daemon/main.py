"""The daemon's entry point: take the lock and the port first, and import the heavy parts after."""

import gc
import os

from shiftboss.daemon.address import claim
from shiftboss.model.home import Home


def run_daemon(home: Home, port: int | None) -> None:
    listener = claim(home, port)
    os.chdir("/")
    gc.disable()
    from shiftboss.daemon.serve import serve

    serve(home, listener)
