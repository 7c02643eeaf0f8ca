"""Keep the home under max_disk. Only what can be made again is ever removed."""

import subprocess
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from shiftboss.fleet.checkouts import bare_workspace, has_checkout, snapshot_ref
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import FLEET, clear, obstruct
from shiftboss.fleet.projects import TRYOUT, mirror_of
from shiftboss.fleet.takeover import is_taken_over
from shiftboss.fleet.threads import live_run
from shiftboss.git.command import GitError
from shiftboss.git.mirror import thread_ref
from shiftboss.model.clock import DAY, MINUTE
from shiftboss.model.files import is_locked, remove_tree
from shiftboss.model.findings import Finding
from shiftboss.model.runs import Outcome
from shiftboss.model.sizes import size_text
from shiftboss.runner.workspace import evict, save_work
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.conditions import obstacles
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import runs, threads

_MEASURE_AFTER = 10 * MINUTE
_PARTS = {"checkouts": "checkouts", "caches": "caches", "mirrors": "mirrors", "runs": "transcripts"}


@dataclass
class _Watch:
    # Only work fills the disk, so an idle fleet never measures.
    due: float | None = None
    limit: int | None = None


def disk_use(root: Path) -> dict[str, int]:
    """Bytes by part."""
    use = dict.fromkeys((*_PARTS.values(), "other"), 0)
    for entry in root.iterdir():
        part = _PARTS.get(entry.name, "other")
        use[part] += _size(entry)
    return use


def note_growth(fleet: Fleet, tx: Tx, run: Row, outcome: Outcome) -> None:
    watch = fleet.memory(_Watch)
    watch.due = watch.due or tx.now + _MEASURE_AFTER


def keep_under_the_cap(fleet: Fleet) -> float | None:
    watch, now = fleet.memory(_Watch), fleet.clock()
    if watch.limit != fleet.config.max_disk:
        with fleet.store.read() as tx:
            if watch.limit or tx.find(obstacles, subject=FLEET, kind="disk"):
                watch.due = now
        watch.limit = fleet.config.max_disk
    if watch.due and watch.due <= now:
        watch.due = None
        fleet.tasks.spawn("measuring the disk", make_room, fleet, watch.limit)
    return watch.due


def make_room(fleet: Fleet, target: int) -> None:
    """Evict until the home is no larger than the target. Past the cap even then, no new work starts."""
    remove_old_tryouts(fleet)
    total = _size(fleet.home.root)
    for path, remove in _evictable(fleet):
        if total <= target:
            break
        before = _size(path)
        remove()
        total -= before - _size(path)
    limit = fleet.config.max_disk
    with fleet.store.write() as tx:
        if total <= limit:
            clear(tx, FLEET, "disk")
            return
        headline = f"Raise max_disk, or free space in {fleet.home.root}: it takes {size_text(total)}"
        detail = f"max_disk is {size_text(limit)}, and nothing more can be evicted. See: shiftboss disk"
        obstruct(tx, FLEET, "disk", headline, detail=detail)
    fleet.memory(_Watch).due = fleet.clock() + _MEASURE_AFTER


def _evict_if_saved(fleet: Fleet, thread_id: int) -> None:
    """Only a parked thread's checkout whose files are those of its head, from which it is made again."""

    def parked() -> Row | None:
        with fleet.store.read() as tx:
            thread = tx.get(threads, thread_id)
            return None if live_run(tx, thread_id) or is_taken_over(thread) else thread

    if not (thread := parked()) or not has_checkout(fleet, thread):
        return
    with suppress(GitError):
        now = save_work(
            fleet.home, bare_workspace(fleet, thread), snapshot_ref(thread), "Snapshot", live=True
        )
        if mirror_of(fleet, thread.project).same_files(thread.head, now):
            evict(fleet.home, thread.uid, lambda: parked() == thread)


def remove_old_tryouts(fleet: Fleet) -> None:
    """A day after its gate was decided. Whatever the operator changed there goes into a ref first."""
    for folder in fleet.home.root.glob(f"checkouts/{TRYOUT}*/"):
        with fleet.store.read() as tx:
            gate = tx.find(proposals, uid=folder.name.removeprefix(TRYOUT))
            thread = gate and tx.get(threads, gate.thread_id)
        if not gate or not thread or gate.state == "open":
            continue
        if fleet.clock() > max(gate.decided_at or 0, thread.updated_at) + DAY:
            workspace = bare_workspace(fleet, thread).model_copy(update={"uid": folder.name})
            with suppress(GitError):
                save_work(fleet.home, workspace, thread_ref(folder.name), "Uncommitted work")
                evict(fleet.home, folder.name, lambda: True)


def examine_disk(fleet: Fleet) -> Iterator[Finding]:
    total, limit = _size(fleet.home.root), fleet.config.max_disk
    fix = "Run: shiftboss disk --free" if total > limit else None
    yield Finding.of("disk", f"{size_text(total)} of max_disk = {size_text(limit)}", fix)


def _evictable(fleet: Fleet) -> Iterator[tuple[Path, partial[None]]]:
    """Parked threads' checkouts, which are mostly build output, oldest first. Then idle projects' caches."""
    parked = threads.select().where(threads.c.state.in_(("active", "stuck")), threads.c.head.is_not(None))
    with fleet.store.read() as tx:
        oldest_first = tx.all(parked.order_by(threads.c.updated_at))
    for thread in oldest_first:
        yield fleet.home.checkout(thread.uid), partial(_evict_if_saved, fleet, thread.id)
    for cache in sorted(fleet.home.root.glob("caches/*/")):
        yield cache, partial(_remove_if_idle, fleet, cache)


def _remove_if_idle(fleet: Fleet, cache: Path) -> None:
    with fleet.store.read() as tx:
        busy = tx.first(sa.select(runs.c.id).where(runs.c.status == "running", runs.c.project == cache.name))
    if not busy and not any(map(is_locked, fleet.home.root.glob("jobs/*/*/lock"))):
        remove_tree(cache)


def _size(path: Path) -> int:
    if not path.is_dir():
        return path.lstat().st_blocks * 512 if path.exists() else 0
    measured = subprocess.run(["du", "-skx", path], capture_output=True).stdout.split()
    return int(measured[0]) * 1024 if measured else 0
