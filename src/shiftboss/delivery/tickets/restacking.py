"""When what a thread stands on changes, move its commits there. A model is needed only for a conflict."""

from shiftboss.backlog.document import Document
from shiftboss.config.project import Project
from shiftboss.delivery.proposals import UNDECIDED, propose
from shiftboss.delivery.tickets.backlogs import branch_of, remembered
from shiftboss.delivery.tickets.stacks import (
    RESTACKING,
    Footing,
    commit_proposals,
    footing,
    payload_of,
    stack_hold,
)
from shiftboss.fleet.checkouts import checkout_lock, has_checkout, run_in_checkout, snapshot
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of, newest_base, project_named, repository_of
from shiftboss.fleet.takeover import is_taken_over
from shiftboss.fleet.threads import leave_to_operator, live_run, remember, send_back, update_thread
from shiftboss.git.rebase import rebase
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import notes, runs, threads


def unstacked_base(fleet: Fleet, project: Project, ticket: Document, *, fresh: bool = False) -> str:
    repository = branch_of(fleet, project).repository
    if named := ticket.get("base"):
        return repository.named_base(named).commit
    return newest_base(fleet, repository, repository.settings(), project.branch, fresh=fresh).commit


def restack_stale_threads(fleet: Fleet) -> None:
    if not (stacked := [each for name in fleet.config.projects for each in remembered(fleet, name).stacked]):
        return
    with fleet.store.read() as tx:
        worked = tx.all(threads.select().where(threads.c.id.in_(stacked), threads.c.head.is_not(None)))
        stale = [thread.id for thread in worked if _is_ready_to_move(tx, thread)]
    for thread_id in stale:
        fleet.tasks.spawn(f"restacking t{thread_id}", _restack, fleet, thread_id)


def follow_restack(fleet: Fleet, thread: Row) -> None:
    """Bring the checkout to where the rows say that it is. What it held stays in a ref."""
    if not thread.data.get("move_to"):
        return
    with checkout_lock(fleet, thread):
        with fleet.store.read() as tx:
            commit = tx.get(threads, thread.id).data.get("move_to")
        if commit and has_checkout(fleet, thread):
            snapshot(fleet, thread)
            run_in_checkout(fleet, thread, 'git reset --quiet --hard "$COMMIT"', "restacked", COMMIT=commit)
        with fleet.store.write(quiet=True) as tx:
            if tx.get(threads, thread.id).data.get("move_to") == commit:
                remember(tx, thread.id, move_to=None)


def _is_ready_to_move(tx: Tx, thread: Row) -> bool:
    is_open = thread.state in ("active", "stuck") and not is_taken_over(thread)
    return is_open and stack_hold(tx, thread) is RESTACKING and not live_run(tx, thread.id)


def _restack(fleet: Fleet, thread_id: int) -> None:
    with fleet.store.read() as tx:
        thread = tx.get(threads, thread_id)
        if not _is_ready_to_move(tx, thread):
            return
        stand = footing(tx, thread)
        old = next(
            (
                p.payload["base"]
                for p in commit_proposals(tx, thread.id)
                if p.payload["commit"] == thread.head
            ),
            thread.base,
        )
    assert isinstance(stand, Footing)
    project = project_named(fleet, thread.project)
    repository, mirror = repository_of(fleet, project), mirror_of(fleet, project.name)
    text = thread.data["ticket"] and branch_of(fleet, project).snapshot().read(thread.data["ticket"])
    new = stand.commit or unstacked_base(fleet, project, Document(text or ""), fresh=True)
    mirror.take(repository.path, new)
    # Once its parent is merged as it was, the thread stands on the default branch without moving.
    stays = not stand.commit and mirror.git.attempt("merge-base", "--is-ancestor", old, new) is not None
    scratch = fleet.home.job(f"{thread.uid}-rebase")
    moved = None if stays else rebase(mirror, scratch, thread.head, old, new, repository.settings())
    with fleet.store.write() as tx:
        current = tx.get(threads, thread_id)
        if current.head != thread.head or not _is_ready_to_move(tx, current) or footing(tx, current) != stand:
            return
        remember(tx, thread_id, on=stand.commit)
        if not stays:
            _record_move(tx, current, old, new, moved)
        thread = tx.get(threads, thread_id)
    follow_restack(fleet, thread)


def _record_move(tx: Tx, thread: Row, old: str, new: str, moved: str | None) -> None:
    gate = next((p for p in commit_proposals(tx, thread.id) if p.state in UNDECIDED), None)
    if gate:
        tx.update(proposals, gate.id, state="superseded")
    is_far = tx.first(runs.select().where(runs.c.thread_id == thread.id, runs.c.machine.is_not(None)))
    # On another machine, only the agent can move its checkout.
    moved = None if is_far else moved
    remember(tx, thread.id, move_to=None if is_far else moved or new)
    update_thread(tx, thread.id, base=new, head=moved or new)
    tx.record("thread.restacked", f"Restacked: {thread.title}", thread, base=new, conflict=not moved)
    if not moved:
        note = (
            "The work that this ticket stands on has changed, and your commits do not apply to it as they are. "
            f"Run `git reset --hard {new}`, then `git cherry-pick {old}..{thread.head}`. "
            "Resolve the conflicts, and test again."
        )
        if thread.state == "stuck":
            tx.insert(
                notes, thread_id=thread.id, kind="restack", sender="daemon", text=note, created_at=tx.now
            )
        else:
            send_back(tx, thread.id, "restack", "daemon", note)
    elif gate and moved == new:
        leave_to_operator(tx, thread, "no_change", "What it stands on now has all of its changes.")
    elif gate:
        payload = payload_of(tx.get(threads, thread.id), moved)
        run = tx.first(runs.select().where(runs.c.thread_id == thread.id).order_by(runs.c.id.desc()))
        assert run
        propose(tx, run, "implement", payload, title=gate.title, summary=gate.summary, report=gate.report)
