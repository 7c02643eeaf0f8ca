"""For commands that replace the fleet's data, and so cannot go through its daemon."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from shiftboss.cli.client import call, ensure_daemon
from shiftboss.daemon.address import running_daemon
from shiftboss.host.service import service_for
from shiftboss.model.errors import HostUnavailable, Unavailable
from shiftboss.model.files import try_lock
from shiftboss.model.home import Home

_ASK_EVERY = 1


@contextmanager
def daemon_away(home: Home, action: str) -> Iterator[None]:
    """End the daemon with this action, keep any other from starting, and start one again afterwards."""
    home.create()
    asked_at = None
    # A supervisor may start another daemon before we have the lock, so the asking goes on until we do.
    while (lock := try_lock(home.daemon_lock)) is None:
        if (asked_at is None or time.monotonic() - asked_at > _ASK_EVERY) and running_daemon(home):
            asked_at = time.monotonic()
            with suppress(HostUnavailable):
                call(action)
        time.sleep(0.01)
    try:
        # With the old pid still in it, commands would take us for that daemon and call its port.
        os.ftruncate(lock, 0)
        yield
    finally:
        os.close(lock)
        if asked_at is not None:
            ensure_daemon()


@contextmanager
def connecting_as_the_daemon(home: Home) -> Iterator[None]:
    """A service gets none of this shell's PG variables, and must not be left with a database it cannot open."""
    names = [name for name in os.environ if name.startswith("PG")] if service_for(home).file.exists() else []
    for name in names:
        del os.environ[name]
    try:
        yield
    except Unavailable as error:
        if not names:
            raise
        raise Unavailable(
            f"{error}\nThe service does not get {', '.join(names)}. Use the URL, and ~/.pgpass for a password."
        ) from None
