"""The folders that read-only agents without a project have left files in."""

from shiftboss.fleet.core import Fleet
from shiftboss.model.files import remove_tree
from shiftboss.store.database import Tx
from shiftboss.store.tables.work import threads

_BATCH = 500


def expire(fleet: Fleet, tx: Tx) -> None:
    fleet.tasks.spawn("clearing out old scratch folders", _remove_old_folders, fleet)


def _remove_old_folders(fleet: Fleet) -> None:
    stored = [folder.name for folder in fleet.home.checkout("x").parent.glob("*")]
    cutoff = fleet.clock() - fleet.config.retention.transcripts
    old = threads.select().where(threads.c.state == "closed", threads.c.updated_at < cutoff)
    for start in range(0, len(stored), _BATCH):
        with fleet.store.read() as tx:
            expired = tx.all(old.where(threads.c.uid.in_(stored[start : start + _BATCH])))
        for thread in expired:
            if thread.data.get("scratch"):
                remove_tree(fleet.home.checkout(thread.uid))
