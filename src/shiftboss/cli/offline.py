"""For commands that replace the fleet's data, and so cannot go through its daemon."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from shiftboss.cli.client import ensure_daemon, stop_daemon
from shiftboss.model.errors import Unavailable
from shiftboss.model.files import try_lock
from shiftboss.model.home import Home


@contextmanager
def daemon_away(action: str) -> Iterator[Home]:
    """End the daemon with this action, keep any other from starting, and start one again afterwards."""
    home = Home.locate()
    home.create()
    was_running = stop_daemon(action, timeout=float("inf"))
    if (lock := try_lock(home.daemon_lock)) is None:
        raise Unavailable("The daemon was started again meanwhile. Stop whatever restarts it, and try again.")
    try:
        yield home
    finally:
        os.close(lock)
        if was_running:
            ensure_daemon()
