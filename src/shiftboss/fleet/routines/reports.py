"""What beats said when they ended."""

import sqlalchemy as sa

from shiftboss.fleet.routines import beats
from shiftboss.model.clock import DAY
from shiftboss.store.database import Row, Tx
from shiftboss.store.schema import unindexed
from shiftboss.store.tables.work import runs, threads

# A Friday's report is still news on Monday.
_FRESH_FOR = 4 * DAY
REPORTS = (
    sa.select(
        runs.c.id.label("run"),
        runs.c.ended_at.label("at"),
        *runs.c["agent", "summary", "report"],
        threads.c.title,
    )
    .join_from(runs, threads)
    .where(threads.c.kind == beats.KIND, unindexed(runs.c.status) == "succeeded", runs.c.summary.is_not(None))
)


def fresh_reports(tx: Tx) -> dict[tuple[str, str], Row]:
    """The latest by agent and title, which is the routine's name unless it fans out."""
    fresh = sa.select(runs.c.id).where(runs.c.started_at > tx.now - _FRESH_FOR)
    newest = REPORTS.with_only_columns(sa.func.max(runs.c.id)).where(runs.c.id.in_(fresh))
    ids = [run for (run,) in tx.all(newest.group_by(unindexed(runs.c.agent), threads.c.title))]
    return {(row.agent, row.title): row for row in tx.all(REPORTS.where(runs.c.id.in_(ids)))} if ids else {}
