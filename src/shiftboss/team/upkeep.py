"""The team's slow chores, a few times a day."""

from dataclasses import dataclass

from shiftboss.fleet.core import Fleet
from shiftboss.model.clock import HOUR, MINUTE
from shiftboss.team.advisors.suggestions import refresh
from shiftboss.team.workflows.launching import expire_estimates

_AFTER_START = 10 * MINUTE
_EVERY = 6 * HOUR


@dataclass
class _Timer:
    due: float | None = None


def keep_up(fleet: Fleet) -> float:
    timer, now = fleet.memory(_Timer), fleet.clock()
    if timer.due is None:
        timer.due = now + _AFTER_START
    elif timer.due <= now:
        timer.due = now + _EVERY
        fleet.tasks.spawn("consulting the advisors", _chores, fleet)
    return timer.due


def _chores(fleet: Fleet) -> None:
    with fleet.store.write() as tx:
        expire_estimates(tx)
    refresh(fleet)
