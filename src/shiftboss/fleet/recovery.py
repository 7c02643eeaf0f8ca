"""Notice that an obstacle has gone, so that work resumes by itself."""

import math
from dataclasses import dataclass, field

from shiftboss.config.project import Project
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import FLEET, clear, try_again_now
from shiftboss.model.clock import MINUTE
from shiftboss.sandbox.confine import sandbox_fix
from shiftboss.store.tables.conditions import obstacles
from shiftboss.store.tables.work import wakes

_PROBE_EVERY = 10


@dataclass
class _Seen:
    projects: dict[str, Project] = field(default_factory=dict)
    next_probe: float = 0
    clock: float = math.inf


def follow_clock_back(fleet: Fleet) -> None:
    """A wait that began while the clock was ahead keeps its length, and not its end."""
    seen, now = fleet.memory(_Seen), fleet.clock()
    if now < seen.clock:
        with fleet.store.write() as tx:
            for wake in tx.all(
                wakes.select().where(wakes.c.created_at > now + MINUTE, wakes.c.not_before > now)
            ):
                tx.update(
                    wakes, wake.id, created_at=now, not_before=wake.not_before - (wake.created_at - now)
                )
            for wait in tx.all(
                obstacles.select().where(obstacles.c.since > now + MINUTE, obstacles.c.until > now)
            ):
                tx.update(obstacles, wait.id, since=now, until=wait.until - (wait.since - now))
    seen.clock = now


def retry_reconfigured_projects(fleet: Fleet) -> None:
    """After a restart too, since the configuration may have changed meanwhile."""
    seen, projects = fleet.memory(_Seen), fleet.config.projects
    if projects is not seen.projects:
        with fleet.store.write() as tx:
            for name in (name for name, project in projects.items() if seen.projects.get(name) != project):
                try_again_now(tx, f"project:{name}")
        seen.projects = projects


def probe_broken_sandbox(fleet: Fleet) -> float | None:
    with fleet.store.read() as tx:
        if not tx.find(obstacles, subject=FLEET, kind="sandbox"):
            return None
    seen = fleet.memory(_Seen)
    if seen.next_probe <= tx.now:
        seen.next_probe = tx.now + _PROBE_EVERY
        fleet.tasks.spawn("probing the sandbox", _probe, fleet)
    return seen.next_probe


def _probe(fleet: Fleet) -> None:
    if sandbox_fix() is None:
        with fleet.store.write() as tx:
            clear(tx, FLEET, "sandbox")
