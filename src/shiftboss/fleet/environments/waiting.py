"""Slow work that a caller waits for. A request cannot stay open for that long, so the caller asks again."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from shiftboss.fleet.core import Fleet
from shiftboss.model.clock import MINUTE

T = TypeVar("T")

# Below the time after which the CLIs give up on a tool call.
PATIENCE = 45


class _Pending(dict[Hashable, tuple[float, Future[Any]]]):
    pass


def result_of(fleet: Fleet, phrase: str, work: Callable[[], T]) -> T | None:
    """None while it is still under way. The phrase names the work, as a task's key does."""
    pending, mine = fleet.memory(_Pending), Future[T]()
    for key, (asked_at, future) in tuple(pending.items()):
        # Nobody came back for it, and its answer is stale.
        if future.done() and abs(fleet.clock() - asked_at) > 10 * MINUTE:
            pending.pop(key, None)
    future = pending.setdefault(phrase, (fleet.clock(), mine))[1]
    pending[phrase] = (fleet.clock(), future)
    if future is mine:
        fleet.tasks.spawn(f"{phrase} (#{id(mine):x})", _fulfil, mine, work)
    if not wait([future], PATIENCE).done:
        return None
    pending.pop(phrase, None)
    result: T = future.result()
    return result


def _fulfil(future: Future[T], work: Callable[[], T]) -> None:
    try:
        future.set_result(work())
    except Exception as error:
        future.set_exception(error)
