"""Threads' checkouts: where they are, getting one back, and working in one yourself."""

import sqlalchemy as sa
from pydantic import Field

from shiftboss.actions.registry import OPERATOR, Caller, action
from shiftboss.actions.threads import OneThread
from shiftboss.delivery.proposals import UNDECIDED
from shiftboss.delivery.tickets.restacking import follow_restack
from shiftboss.delivery.tickets.stacks import commit_proposals
from shiftboss.fleet import takeover
from shiftboss.fleet.checkouts import checkout_lock, has_checkout, snapshot, snapshot_ref
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of, project_named, repository_of
from shiftboss.fleet.threads import live_run, remember, send_back, thread_by_id, update_thread
from shiftboss.model.errors import InvalidInput, Unavailable
from shiftboss.model.specs import Login
from shiftboss.model.text import slug
from shiftboss.model.values import Instant, Text, ThreadId, Value
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import runs, threads

_HANDED_BACK = (
    "The operator has worked in your checkout and your session. Look at how things stand, and finish."
)


class CheckoutView(Value):
    thread: ThreadId
    title: str
    project: str | None
    state: str
    reason: str | None
    # Null once it has been removed, or while it is on another machine.
    path: str | None
    head: str | None
    updated_at: Instant


class CheckoutFilter(Value):
    project: str | None = None
    # Also the removed ones, which can be restored.
    all: bool = False
    limit: int = Field(100, ge=1, le=10_000)


class Checkouts(Value):
    checkouts: list[CheckoutView]


class Restoring(OneThread):
    branch: str | None = None


class Restored(Value):
    branch: str
    commit: str
    repository: str


class Session(Value):
    # False while its run is still ending. Call again.
    ready: bool
    path: str
    session: str | None
    login: Login


class HandingBack(OneThread):
    text: Text | None = None


class HandedBack(Value):
    changed: bool
    resumed: bool


@action("checkouts.list", callers=[OPERATOR], writes=False)
def list_checkouts(fleet: Fleet, caller: Caller, params: CheckoutFilter) -> Checkouts:
    """The checkouts on this machine, newest first."""
    on_disk = threads.c.uid.in_([path.name for path in fleet.home.checkout("any").parent.glob("*/")])
    query = threads.select().where(on_disk | (threads.c.head != threads.c.base) if params.all else on_disk)
    if params.project:
        query = query.where(threads.c.project == project_named(fleet, params.project).name)
    with fleet.store.read() as tx:
        found = tx.all(query.order_by(threads.c.id.desc()).limit(params.limit))
    return Checkouts(checkouts=[_view(fleet, thread) for thread in found])


@action("checkouts.open", callers=[OPERATOR], writes=False)
def open_checkout(fleet: Fleet, caller: Caller, params: OneThread) -> CheckoutView:
    """Where a thread's checkout is."""
    with fleet.store.read() as tx:
        return _view(fleet, _with_checkout(fleet, tx, params.thread))


@action("checkouts.restore", callers=[OPERATOR], writes=True)
def restore(fleet: Fleet, caller: Caller, params: Restoring) -> Restored:
    """Put all that a thread's checkout holds or last held on a new branch of the project's repository."""
    with fleet.store.read() as tx:
        thread = thread_by_id(tx, params.thread)
        is_in_use = live_run(tx, thread.id) or takeover.is_taken_over(thread)
    if not thread.project:
        raise InvalidInput(f"t{thread.id} has no project, and so no commits.")
    repository, mirror = (
        repository_of(fleet, project_named(fleet, thread.project)),
        mirror_of(fleet, thread.project),
    )
    commit = thread.head
    if has_checkout(fleet, thread) and not is_in_use:
        with checkout_lock(fleet, thread):
            commit = snapshot(fleet, thread)
    elif thread.state == "closed":
        commit = mirror.git.resolve(snapshot_ref(thread)) or commit
    if not commit:
        raise InvalidInput(f"t{thread.id} has had no run yet, so there is nothing to restore.")
    branch = params.branch or f"shiftboss/restored/t{thread.id}-{slug(thread.title, 32)}".rstrip("-")
    ref = f"refs/heads/{branch}"
    if branch.startswith("-") or repository.git.attempt("check-ref-format", ref) is None:
        raise InvalidInput(f"{branch[:100]!r} cannot be the name of a branch.")
    if (existing := repository.tips(ref).get(ref)) not in (None, commit):
        raise InvalidInput(
            f"The branch {branch} exists, and holds something else. Name another with --branch."
        )
    if not existing:
        repository.fetch(str(mirror.path), commit)
        repository.git("update-ref", "-m", f"shiftboss: restored t{thread.id}", ref, commit, "")
    return Restored(branch=branch, commit=commit, repository=str(repository.path))


@action("threads.take_over", callers=[OPERATOR], writes=True)
def take_over(fleet: Fleet, caller: Caller, params: OneThread) -> Session:
    """Pause a thread, stopping its run, so that the operator can use its session and its checkout."""
    with fleet.store.write() as tx:
        thread = _with_checkout(fleet, tx, params.thread)
        run = live_run(tx, thread.id)
        if thread.state in ("done", "closed") and not takeover.is_taken_over(thread):
            raise InvalidInput(
                f"t{thread.id} has ended. Get its files with: shiftboss checkout restore t{thread.id}"
            )
        if not (account := fleet.config.accounts.get(thread.account)):
            raise Unavailable(f"t{thread.id} has no session in an account of fleet.toml.")
        if not takeover.is_taken_over(thread):
            remember(tx, thread.id, **{takeover.KIND: "running" if run else "resting"})
            tx.record("thread.taken_over", f"Taken over: {thread.title}", thread)
    if run:
        fleet.runner.stop(run.uid)
    else:
        follow_restack(fleet, thread)
    path = str(fleet.home.checkout(thread.uid))
    return Session(ready=not run, path=path, session=thread.session, login=account.login)


@action("threads.hand_back", callers=[OPERATOR], writes=True)
def hand_back(fleet: Fleet, caller: Caller, params: HandingBack) -> HandedBack:
    """End a takeover. The agent goes on if it was running, if its files have changed, or if there is a note."""
    with fleet.store.read() as tx:
        thread = thread_by_id(tx, params.thread)
        is_running = live_run(tx, thread.id)
    if not takeover.is_taken_over(thread):
        raise InvalidInput(f"t{thread.id} is not taken over.")
    if is_running:
        raise Unavailable(
            f"The run of t{thread.id} is still ending. Try again in a moment.", category="actionBusy"
        )
    head = thread.head
    if has_checkout(fleet, thread):
        with checkout_lock(fleet, thread):
            head = snapshot(fleet, thread)
    changed = head != (thread.head or thread.base)
    with fleet.store.write() as tx:
        thread = tx.get(threads, thread.id)
        is_wanted = changed or params.text or thread.data.get(takeover.KIND) == "running"
        resumed = bool(is_wanted) and thread.state in ("active", "stuck")
        remember(tx, thread.id, **{takeover.KIND: None})
        if resumed:
            for proposal in commit_proposals(tx, thread.id):
                if proposal.state in UNDECIDED:
                    tx.update(proposals, proposal.id, state="superseded")
            update_thread(tx, thread.id, head=head)
            send_back(
                tx,
                thread.id,
                "handed_back",
                caller.name,
                f"{_HANDED_BACK}\n\n{params.text or ''}".strip(),
                attended=True,
            )
        tx.record("thread.handed_back", f"Handed back: {thread.title}", thread)
    return HandedBack(changed=changed, resumed=resumed)


def _with_checkout(fleet: Fleet, tx: Tx, thread_id: int) -> Row:
    thread = thread_by_id(tx, thread_id)
    last = tx.first(sa.select(runs.c.machine).where(runs.c.thread_id == thread.id).order_by(runs.c.id.desc()))
    restore = f"Get its files with: shiftboss checkout restore t{thread.id}"
    if last and last.machine:
        raise Unavailable(f"The checkout of t{thread.id} is on the machine {last.machine}. {restore}")
    if not fleet.home.checkout(thread.uid).exists():
        if thread.head:
            raise Unavailable(f"The checkout of t{thread.id} has been removed. {restore}")
        raise Unavailable(f"t{thread.id} has no checkout: no run has begun on it.")
    return thread


def _view(fleet: Fleet, thread: Row) -> CheckoutView:
    path = fleet.home.checkout(thread.uid)
    own = {
        name: getattr(thread, name) for name in ("title", "project", "state", "reason", "head", "updated_at")
    }
    return CheckoutView(thread=thread.id, path=str(path) if path.exists() else None, **own)
