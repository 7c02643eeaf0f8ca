"""Slow work, each piece on a thread of its own so that none delays another."""

import logging
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

from shiftboss.model.clock import MINUTE, Clock, backoff
from shiftboss.model.errors import Refusal

log = logging.getLogger(__name__)

_LONGEST_BACKOFF = 5 * MINUTE


class Fault(NamedTuple):
    message: str
    times: int
    since: float
    retry_at: float


class Tasks:
    """A task's key reads as a phrase: "checking g3". Reconcilers ask for tasks again and again."""

    def __init__(self, clock: Clock, on_end: Callable[[], None]) -> None:
        self._clock = clock
        self._on_end = on_end
        self._lock = threading.Lock()
        self._running: set[str] = set()
        # In memory, because the fault may be that the database cannot be written.
        self._faults: dict[str, Fault] = {}

    def spawn(self, key: str, work: Callable[..., object], *args: Any) -> None:
        """Start it, unless it is running, or has failed and is waiting for its next try."""
        with self._lock:
            if key in self._running or self._backing_off(key):
                return
            self._running.add(key)
        threading.Thread(target=self._run, args=(key, work, args), name=key, daemon=True).start()

    def guard(self, key: str, work: Callable[..., Any], *args: Any) -> Any:
        """Do it now. A failure is remembered instead of raised, so one bad row stops nothing else."""
        if self._backing_off(key):
            return None
        try:
            result = work(*args)
        except Exception as error:
            expected = isinstance(error, Refusal | OSError)
            log.error("%s: %s", key, error, exc_info=not expected)
            now, last = self._clock(), self._faults.get(key)
            times = last.times + 1 if last else 1
            retry_at = now + backoff(times, first=1, most=_LONGEST_BACKOFF)
            self._faults[key] = Fault(
                str(error) if expected else repr(error), times, last.since if last else now, retry_at
            )
            return None
        self._faults.pop(key, None)
        return result

    def faults(self) -> dict[str, Fault]:
        """Those that nobody has retried for a while concern work that is gone, and are forgotten."""
        for key, fault in tuple(self._faults.items()):
            if fault.retry_at + 2 * MINUTE < self._clock() and key not in self._running:
                self._faults.pop(key, None)
        return dict(self._faults)

    def running(self) -> frozenset[str]:
        with self._lock:
            return frozenset(self._running)

    def _backing_off(self, key: str) -> bool:
        fault = self._faults.get(key)
        # A longer wait comes of a clock that was set back.
        return fault is not None and 0 < fault.retry_at - self._clock() <= _LONGEST_BACKOFF

    def _run(self, key: str, work: Callable[..., object], args: tuple[Any, ...]) -> None:
        self.guard(key, work, *args)
        with self._lock:
            self._running.remove(key)
            self._on_end()
