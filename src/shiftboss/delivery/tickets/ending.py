"""What the end of a ticket's thread does to the backlog."""

from shiftboss.backlog import cards, claims, queue, tickets
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.config.project import Project
from shiftboss.delivery.tickets.backlogs import branch_of, entry_key, holder_name, remembered
from shiftboss.delivery.tickets.records import cards_of
from shiftboss.delivery.tickets.stacks import commit_proposals
from shiftboss.delivery.tickets.sync import sync
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.threads import remember
from shiftboss.store.database import Row
from shiftboss.store.tables.work import runs, threads

PULL_CLOSED = "pull request closed"
_DECLINED = {"reopened": PULL_CLOSED}


def record_ending(fleet: Fleet, project: Project, thread: Row) -> None:
    """One commit. Only a merge closes the ticket; any other end leaves it open, and out of the queue."""
    with remembered(fleet, project.name).ending:
        with fleet.store.read() as tx:
            thread = tx.get(threads, thread.id)
        if thread.state == "done" and not thread.data.get("ended"):
            _commit_ending(fleet, project, thread)
            # Only once, or it would take out an entry that has been queued again since.
            with fleet.store.write(quiet=True) as tx:
                remember(tx, thread.id, ended=True)
    sync(fleet, project)


def _commit_ending(fleet: Fleet, project: Project, thread: Row) -> None:
    with fleet.store.read() as tx:
        performed = next((p for p in commit_proposals(tx, thread.id) if p.state == "performed"), None)
        patched = cards_of(tx, runs.c.thread_id == thread.id) if performed else []
    path, delivery = thread.data["ticket"], None
    if performed and thread.reason == "delivered":
        branch = (performed.result or {}).get("branch") or performed.payload["branch"]
        delivery = tickets.Delivery(branch, performed.payload["base"], performed.payload["commit"])

    def end(snapshot: Snapshot) -> None:
        snapshot.load(queue.PATH, thread.data["claim"], *([path, tickets.plan_path(path)] if path else []))
        claims.release(snapshot, thread.data["claim"], holder_name(thread))
        cards.write(snapshot, patched)
        if thread.reason != "withdrawn":
            queue.remove(snapshot, entry_key(thread))
        if not (text := path and snapshot.read(path)):
            return
        if thread.reason == "merged":
            tickets.close(snapshot, path)
        elif thread.reason != "withdrawn" and not tickets.problem(text):
            declined = None if delivery else _DECLINED.get(thread.reason, thread.reason)
            tickets.edit(snapshot, path, fields={"Delivered": delivery, "Declined": declined})

    verb = {"merged": "close", "withdrawn": "release"}.get(thread.reason, "queue done:")
    subject = f"{verb} {thread.title}" + (f" ({thread.reason})" if verb == "queue done:" else "")
    branch_of(fleet, project).change(subject, end, automatic=True, push="later")
