"""Old transcripts. Checkouts and the refs in mirrors are never touched here: they may be undelivered work."""

import sqlalchemy as sa

from shiftboss.fleet.core import Fleet
from shiftboss.model.files import remove_tree
from shiftboss.store.tables.work import runs, threads

_BATCH = 500


def remove_old_transcripts(fleet: Fleet) -> None:
    stored = sorted(folder.name for folder in fleet.home.run("x").parent.glob("*"))
    cutoff = fleet.clock() - fleet.config.retention.transcripts
    closed = sa.select(runs.c.uid, threads.c.uid.label("checkout")).join(threads)
    old = closed.where(threads.c.state == "closed", threads.c.updated_at < cutoff, runs.c.ended_at < cutoff)
    for start in range(0, len(stored), _BATCH):
        with fleet.store.read() as tx:
            expired = tx.all(old.where(runs.c.uid.in_(stored[start : start + _BATCH])))
        for run in expired:
            # A closed thread still has its checkout only if its work could not be saved to a ref.
            if not fleet.home.checkout(run.checkout).exists():
                remove_tree(fleet.home.run(run.uid))
