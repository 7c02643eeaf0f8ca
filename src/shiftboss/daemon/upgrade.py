"""Notice that Shiftboss was upgraded on disk, and become the new version. Live runs are adopted as usual."""

import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import shiftboss
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import FLEET, clear, obstruct
from shiftboss.host.service import daemon_command
from shiftboss.model.clock import MINUTE, backoff
from shiftboss.model.files import fingerprint
from shiftboss.store.migrate import revisions

log = logging.getLogger(__name__)

# Every installer writes this file anew, whether or not the version in it has changed.
_LANDMARK = Path(shiftboss.__file__)
_RUNNING = fingerprint(_LANDMARK)
_LOOK_EVERY = 2
_TRIES_BEFORE_TELLING = 3
_RESTARTED = "SHIFTBOSS_RESTARTED"
_TRIAL = f"""
from shiftboss.store.migrate import revisions
if {revisions()[-1]!r} not in revisions():
    raise SystemExit("It is an older version, which cannot read the database.")
from shiftboss.config.file import ConfigFile
from shiftboss.daemon.serve import Home, all_actions
all_actions()
error = ConfigFile(Home.locate()).error
"""
_TRIAL_OF_CONFIG = "raise SystemExit(error)"


class UpgradeWatch:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self.ready = False
        self._env = os.environ | {"SHIFTBOSS_HOME": str(fleet.home.root)}

    def run(self) -> None:
        fleet, last, failures = self.fleet, _RUNNING, 0
        with fleet.store.write() as tx:
            clear(tx, FLEET, "upgrade")
        while not fleet.stopping.wait(backoff(failures + 1, first=_LOOK_EVERY, most=5 * MINUTE)):
            seen = fingerprint(_LANDMARK)
            # An installer that is still at work gets time to finish. A drain is left to end the daemon.
            settled, last = seen == last, seen
            if not settled or seen == _RUNNING or fleet.draining:
                failures = 0
            elif problem := self._trial():
                failures += 1
                if failures == _TRIES_BEFORE_TELLING:
                    fleet.tasks.guard("reporting a broken upgrade", self._tell, problem)
            elif not fleet.stopping.is_set() and not fleet.draining:
                self.ready = True
                fleet.stopping.set()

    def become_new_version(self, port: int) -> NoReturn:
        """The process id stays, so a service manager sees no restart."""
        log.info("Restarting onto the version that is now installed")
        logging.shutdown()
        command = [*daemon_command(), f"--port={port}"]
        os.execve(command[0], command, self._env | {_RESTARTED: "1"})

    def _trial(self) -> str | None:
        """Why the installed version would not start."""
        # A fleet.toml that is broken already is not the new version's fault.
        trial = _TRIAL if self.fleet.config_file.error else _TRIAL + _TRIAL_OF_CONFIG
        try:
            done = subprocess.run(
                [sys.executable, "-P", "-c", trial],
                env=self._env,
                capture_output=True,
                errors="replace",
                timeout=120,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return str(error)
        return (done.stderr.strip().rpartition("\n")[2] or "It failed silently.") if done.returncode else None

    def _tell(self, problem: str) -> None:
        headline = "Install Shiftboss again: the new version does not start, so the old one is still running"
        with self.fleet.store.write() as tx:
            obstruct(tx, FLEET, "upgrade", headline, detail=problem, holds_work=False)


def reap_inherited_children() -> None:
    """The supervisors of live runs are still our children after the restart, and would stay as zombies."""

    def reap(pid: int) -> None:
        with suppress(ChildProcessError):
            os.waitpid(pid, 0)

    if os.environ.pop(_RESTARTED, None):
        import psutil

        for child in psutil.Process().children():
            threading.Thread(target=reap, args=(child.pid,), daemon=True).start()
