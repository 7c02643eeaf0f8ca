"""A pull request that stands on another carries that one's commits, so it depends on how that one ends."""

from typing import NamedTuple

from shiftboss.delivery.merging import is_ancestor
from shiftboss.delivery.proposals import parent_of
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of
from shiftboss.store.database import Row
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.pulls import pulls
from shiftboss.store.tables.work import threads


class Below(NamedTuple):
    hindrance: str | None = None
    # The parent's last commit. After a squash, merging without it would bring back what it took out.
    lacking: str | None = None


def look_below(fleet: Fleet, pull: Row) -> Below:
    with fleet.store.read() as tx:
        if not pull.thread_id or not (parent := parent_of(tx, pull.thread_id)):
            return Below()
        theirs = tx.find(pulls, thread_id=parent.thread_id)
        if not theirs or theirs.state == "open":
            is_coming = theirs or tx.get(threads, parent.thread_id).state in ("active", "stuck")
            return Below("stacked" if is_coming else "stranded")
        pushed, ours = tx.get(proposals, theirs.proposal_id), tx.get(proposals, pull.proposal_id)
    if theirs.state != "merged" or pushed.result["head"] != (theirs.foreign_head or theirs.head):
        return Below("stranded")
    last = pushed.payload["commit"]
    if is_ancestor(mirror_of(fleet, pull.project), last, ours.payload["commit"]):
        return Below()
    return Below("behind", last)
