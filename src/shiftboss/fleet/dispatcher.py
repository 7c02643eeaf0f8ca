"""The one loop. It sleeps until something changes or falls due, then runs every reconciler."""

import math
import time

from shiftboss.fleet.admission import start_due_wakes
from shiftboss.fleet.core import Fleet

# Watches are looked at this often. It also bounds how late a laptop's sleep is noticed.
TICK = 0.5
_BURST = 0.1
_LONGEST_REST = 60


class Dispatcher:
    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self._due = -math.inf
        self._last_pass = -math.inf
        self._watched: list[object] = []

    def run(self) -> None:
        fleet = self.fleet
        while not fleet.stopping.is_set():
            if self.needs_pass():
                self._admit_eagerly()
                self.make_pass()
            if fleet.draining and not fleet.tasks.running() and not fleet.stirred.is_set():
                fleet.stopping.set()
            fleet.stirred.wait(min(TICK, max(0, self._due - fleet.clock())))

    def _admit_eagerly(self) -> None:
        """Changes come in bursts. Runs start at once; everything else is done once for the whole burst."""
        fleet, end = self.fleet, time.monotonic() + _BURST
        while fleet.stirred.wait(max(0, end - time.monotonic())) and time.monotonic() < end:
            fleet.stirred.clear()
            fleet.tasks.guard(_name(start_due_wakes), start_due_wakes, fleet)

    def needs_pass(self) -> bool:
        fleet = self.fleet
        fleet.tasks.guard("reading fleet.toml", fleet.refresh_config)
        before = self._watched
        self._watched = [fleet.tasks.guard(_name(watch), watch, fleet) for watch in fleet.parts.watches]
        # Outside this span lies the due time, or a clock that was set back.
        resting = self._last_pass <= fleet.clock() < self._due
        return fleet.stirred.is_set() or self._watched != before or not resting

    def make_pass(self) -> None:
        fleet = self.fleet
        fleet.stirred.clear()
        now = self._last_pass = fleet.clock()
        due = [fleet.tasks.guard(_name(each), each, fleet) for each in fleet.parts.reconcilers]
        due += [fault.retry_at for fault in fleet.tasks.faults().values()]
        self._due = min([now + _LONGEST_REST, *(instant for instant in due if instant and instant > now)])


def _name(part: object) -> str:
    return f"{part.__module__}.{getattr(part, '__name__', '')}".removeprefix("shiftboss.")
