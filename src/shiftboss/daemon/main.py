"""The daemon's entry point: take the lock and the port first, and import the heavy parts after."""

import gc
import os
import sys

from shiftboss.daemon.address import claim
from shiftboss.model.home import Home


def run_daemon(home: Home, port: int | None) -> None:
    listener = claim(home, port)
    os.chdir("/")
    gc.disable()
    # A thread that starts a run waits on many short processes, and must get its turn back after each.
    sys.setswitchinterval(0.0005)
    from shiftboss.daemon.serve import serve

    serve(home, listener)
