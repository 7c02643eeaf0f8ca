"""Notice that an obstacle has gone, so that work resumes by itself."""

from dataclasses import dataclass, field

from shiftboss.config.project import Project
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import FLEET, clear, try_again_now
from shiftboss.sandbox.confine import sandbox_fix
from shiftboss.store.tables.conditions import obstacles

_PROBE_EVERY = 10


@dataclass
class _Seen:
    projects: dict[str, Project] = field(default_factory=dict)
    next_probe: float = 0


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
