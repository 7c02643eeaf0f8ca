"""A run that calls tools in a loop must not fill the database, or crowd out the operator."""

import threading
from collections import Counter

from shiftboss.fleet.core import Fleet
from shiftboss.model.clock import MINUTE
from shiftboss.model.errors import Unavailable

MAX_CALLS_A_MINUTE = 600


class _Calls:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.minute = 0.0
        self.by_run = Counter[int]()


def count_call(fleet: Fleet, run_id: int) -> None:
    calls, minute = fleet.memory(_Calls), fleet.clock() // MINUTE
    with calls.lock:
        if calls.minute != minute:
            calls.minute = minute
            calls.by_run.clear()
        calls.by_run[run_id] += 1
        if calls.by_run[run_id] > MAX_CALLS_A_MINUTE:
            raise Unavailable(f"A run may call {MAX_CALLS_A_MINUTE} tools a minute.", category="actionBusy")
