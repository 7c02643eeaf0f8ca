"""Checks that no row remembers. If their process dies, the next daemon clears them away."""

from collections.abc import Iterator
from contextlib import contextmanager

from shiftboss.fleet.core import Fleet
from shiftboss.model.files import is_locked, locked
from shiftboss.model.values import new_uid
from shiftboss.runner.checks import discard_check
from shiftboss.runner.machine import Machine


@contextmanager
def scratch_check(fleet: Fleet, machine: Machine) -> Iterator[str]:
    """Yields a uid for it."""
    uid = f"scratch-{new_uid()}"
    lock = fleet.home.job(uid).with_suffix(".lock")
    with locked(lock):
        try:
            yield uid
        finally:
            machine.discard_check(uid)
            lock.unlink()


def clear_abandoned(fleet: Fleet) -> None:
    for lock in fleet.home.root.glob("jobs/scratch-*.lock"):
        if lock.exists() and not is_locked(lock):
            discard_check(fleet.jobs, lock.stem)
            lock.unlink(missing_ok=True)
