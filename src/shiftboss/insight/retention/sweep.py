"""The daily sweep."""

import importlib
import pkgutil
from contextlib import suppress
from pathlib import Path

from shiftboss.fleet.core import Fleet
from shiftboss.insight import retention
from shiftboss.insight.retention.files import remove_old_transcripts
from shiftboss.model.clock import DAY
from shiftboss.model.files import read_tail, write_atomically
from shiftboss.team.notebook.views import render_all_views


class _Swept:
    at: float | None = None


def sweep_daily(fleet: Fleet) -> float | None:
    swept, now = fleet.memory(_Swept), fleet.clock()
    if swept.at is None:
        swept.at = _stored_time(fleet)
    if swept.at is not None and abs(now - swept.at) < DAY:
        return swept.at + DAY
    if swept.at is None:
        # A new home has nothing old.
        _mark(fleet)
    else:
        fleet.tasks.spawn("clearing out old records", sweep, fleet)
    return now + DAY


def sweep(fleet: Fleet) -> None:
    for found in pkgutil.iter_modules(retention.__path__):
        if expire := getattr(importlib.import_module(f"{retention.__name__}.{found.name}"), "expire", None):
            with fleet.store.write() as tx:
                expire(fleet, tx)
    remove_old_transcripts(fleet)
    render_all_views(fleet)
    _mark(fleet)


def _marker(fleet: Fleet) -> Path:
    return fleet.home.root / "swept"


def _stored_time(fleet: Fleet) -> float | None:
    with suppress(ValueError):
        return float(read_tail(_marker(fleet), 40))
    return None


def _mark(fleet: Fleet) -> None:
    now = fleet.clock()
    write_atomically(_marker(fleet), str(now))
    fleet.memory(_Swept).at = now
