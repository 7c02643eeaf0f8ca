"""One backlog, as a command sees it: a project's, or that of any clone."""

from collections.abc import Callable
from typing import TypeVar

from shiftboss.backlog.branch import Branch, Push
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.config.project import Project
from shiftboss.delivery.proposals import UNDECIDED
from shiftboss.delivery.tickets.backlogs import branch_of, thread_key
from shiftboss.delivery.tickets.ending import record_ending
from shiftboss.delivery.tickets.index import Index, index_of
from shiftboss.delivery.tickets.stacks import commit_proposals, is_published
from shiftboss.delivery.tickets.sync import change_backlog
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.threads import finish, live_run
from shiftboss.git.repository import Repository
from shiftboss.model.text import first_line
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import threads

T = TypeVar("T")


class Desk:
    def __init__(
        self, fleet: Fleet, project: Project | None, repository: Repository, *, ask_origin: bool = True
    ) -> None:
        self.fleet = fleet
        self.project = project
        self.name = project.name if project else None
        self.branch = (
            branch_of(fleet, project) if project else Branch.of_stranger(repository, ask_origin=ask_origin)
        )

    def catch_up(self) -> None:
        """Ahead of a read. For a project, a running daemon does this by itself."""
        is_behind = (
            not self.fleet.url if self.project else not self.branch.trouble and self.branch.has_unshared()
        )
        if is_behind:
            self.branch.exchange()

    def index(self) -> Index:
        return index_of(self.fleet, self.branch)

    def change(
        self, subject: str, edit: Callable[[Snapshot], T], *, automatic: bool = False, push: Push = "now"
    ) -> T:
        if self.project:
            return change_backlog(self.fleet, self.project, subject, edit, automatic=automatic, push=push)
        return self.branch.change(subject, edit, automatic=automatic, push=push)

    def warnings(self) -> list[str]:
        if trouble := self.branch.trouble:
            return [
                f"Not in step with origin. Your changes are kept, and go there later. {first_line(str(trouble), 300)}"
            ]
        return []

    def thread_for(self, tx: Tx, key: str) -> Row | None:
        query = threads.select().where(
            threads.c.key == thread_key(self.name or "", key), threads.c.state != "closed"
        )
        return tx.first(query) if self.project else None

    def finish_ending(self, key: str) -> None:
        """Ahead of queueing an entry again, which its old thread would otherwise take out."""
        with self.fleet.store.read() as tx:
            thread = self.thread_for(tx, key)
        if self.project and thread and thread.state == "done":
            record_ending(self.fleet, self.project, thread)

    def call_off(self, key: str) -> None:
        """End the work on an entry that was taken out. Its commits stay, and so does an open pull request."""
        with self.fleet.store.write() as tx:
            thread = self.thread_for(tx, key)
            if not thread or thread.state == "done" or is_published(tx, thread):
                return
            for proposal in commit_proposals(tx, thread.id):
                if proposal.state in UNDECIDED:
                    tx.update(proposals, proposal.id, state="superseded")
            run = live_run(tx, thread.id)
            tx.record("thread.withdrawn", f"{thread.title}: it left the backlog", thread)
            finish(tx, thread, "withdrawn")
        if run:
            self.fleet.machine(run.machine).stop(run.uid)
