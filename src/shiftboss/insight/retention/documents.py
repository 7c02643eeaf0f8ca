"""Old versions of subject documents. The newest of each stay, however old they are."""

import sqlalchemy as sa

from shiftboss.fleet.core import Fleet
from shiftboss.store.database import Tx
from shiftboss.store.tables.team import document_versions as versions
from shiftboss.team.documents.roots import VERSIONS_SHOWN


def expire(fleet: Fleet, tx: Tx) -> None:
    place = sa.func.row_number().over(partition_by=versions.c["root", "path"], order_by=versions.c.id.desc())
    ranked = sa.select(versions.c.id, place.label("place")).subquery()
    # One more than is shown, for the oldest one's diff.
    surplus = sa.select(ranked.c.id).where(ranked.c.place > VERSIONS_SHOWN + 1)
    ancient = versions.c.created_at < tx.now - fleet.config.retention.history
    tx.change(versions.delete().where(ancient, versions.c.id.in_(surplus)))
