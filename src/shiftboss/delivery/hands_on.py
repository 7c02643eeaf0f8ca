"""The operator's own hands on a gate's commit: trying it, changing it, and merging it where they stand."""

from pathlib import Path

from shiftboss.delivery.gates import decide, gate_by_id
from shiftboss.delivery.proposals import propose, record
from shiftboss.fleet.checkouts import has_checkout, snapshot
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import TRYOUT, mirror_of, project_named, repository_of
from shiftboss.fleet.takeover import is_taken_over
from shiftboss.fleet.threads import finish, live_run, update_thread
from shiftboss.fleet.workspaces import project_workspace
from shiftboss.git.command import Git, GitError
from shiftboss.git.handover import hand_over
from shiftboss.git.mirror import thread_ref
from shiftboss.model.errors import InvalidInput, Unavailable
from shiftboss.model.files import locked, remove_tree
from shiftboss.model.specs import Workspace
from shiftboss.model.values import new_uid
from shiftboss.runner.workspace import evict, make_ready, save_work
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import notes, runs, threads

_EDITED = (
    "The operator changed your work by hand, in the commit {commit}. Your checkout has it. Keep that change."
)


class _Rehearsed(Exception):
    """Rolls a transaction back."""


def commit_gate(tx: Tx, gate_id: int) -> Row:
    gate = gate_by_id(tx, gate_id)
    if "commit" not in gate.payload:
        raise InvalidInput(f"g{gate.id} proposes no commit.")
    return gate


def make_tryout(fleet: Fleet, gate: Row) -> Path:
    """A checkout of the commit, set up and with the project's copied files. Asked again, it is the same."""
    workspace, folder = _tryout(fleet, gate), fleet.home.job(new_uid())
    with locked(fleet.home.root / "locks" / workspace.uid):
        try:
            make_ready(fleet.jobs, workspace, folder, for_operator=True)
        finally:
            remove_tree(folder)
    return fleet.home.checkout(workspace.uid)


def take_edit(fleet: Fleet, gate: Row, message: str) -> Row | None:
    """What they changed in the tryout becomes a new commit, with a check and a gate of its own."""
    workspace, mirror = _tryout(fleet, gate), mirror_of(fleet, gate.project)
    with fleet.store.read() as tx:
        thread = _editable(tx, gate.id)
    if not fleet.home.checkout(workspace.uid).exists():
        return None
    commit = save_work(fleet.home, workspace, thread_ref(workspace.uid), message)
    if mirror.same_files(gate.payload["commit"], commit):
        return None

    def still_parked() -> bool:
        with fleet.store.read() as tx:
            return bool(_editable(tx, gate.id))

    # The agent's checkout is made again from the thread's head, should it ever run again.
    if has_checkout(fleet, thread):
        snapshot(fleet, thread)
    evict(fleet.home, thread.uid, still_parked)
    with fleet.store.write() as tx:
        _editable(tx, gate.id)
        update_thread(tx, thread.id, head=commit)
        note = {"kind": "edited", "sender": "operator", "text": _EDITED.format(commit=commit[:10])}
        tx.insert(notes, thread_id=thread.id, created_at=tx.now, **note)
        payload = gate.payload | {"commit": commit, "edited": True}
        texts = {"title": gate.title, "summary": gate.summary, "report": gate.report}
        successor = propose(tx, tx.get(runs, gate.run_id), gate.class_name, payload, **texts)
        record(tx, gate, "gate.edited", "Edited by hand", successor=f"g{successor.id}")
    return successor


def apply(fleet: Fleet, gate_id: int, decider: str) -> tuple[str, str]:
    """Merge it into the branch that they are on, and return that branch and its new commit."""
    with fleet.store.read() as tx:
        gate = commit_gate(tx, gate_id)
    project, payload = project_named(fleet, gate.project), gate.payload
    git = repository_of(fleet, project).git
    # The lock under which approved proposals are performed.
    with locked(fleet.home.root / "locks" / f"perform-{project.name}"):
        _refuse_unless_approvable(fleet, gate_id, decider)
        branch = _clean_branch(git)
        mirror = mirror_of(fleet, project.name)
        handed = hand_over(git.directory, mirror, payload["base"], payload["commit"], payload["branch"])
        _merge(git, handed.commit, branch, gate.title)
        with fleet.store.write() as tx:
            # A gate of an open pull request, or one that is decided, still goes its own way.
            if gate.class_name == "implement" and tx.find(proposals, id=gate.id, state="open"):
                decide(fleet, tx, gate.id, "approved", decider)
                result = {"branch": branch, "applied": True, **handed.record()}
                tx.update(proposals, gate.id, state="performed", result=result)
                finish(tx, tx.get(threads, gate.thread_id), "delivered")
            record(tx, gate, "gate.applied", f"Merged into {branch}", branch=branch)
    return branch, git("rev-parse", "HEAD")


def _tryout(fleet: Fleet, gate: Row) -> Workspace:
    project, payload = project_named(fleet, gate.project), gate.payload
    return project_workspace(fleet, project, TRYOUT + gate.uid, payload["commit"], payload["branch"])


def _editable(tx: Tx, gate_id: int) -> Row:
    gate = gate_by_id(tx, gate_id)
    if gate.state != "open" or live_run(tx, gate.thread_id):
        raise Unavailable(
            f"Only an open gate whose thread is at rest can be edited; g{gate.id} is {gate.state}."
        )
    if not tx.find(runs, id=gate.run_id):
        raise Unavailable(f"g{gate.id} was not made by a run, so it cannot be edited. Use `revise`.")
    if is_taken_over(thread := tx.get(threads, gate.thread_id)):
        raise Unavailable(f"You have taken over t{thread.id}. Make your change there, and hand it back.")
    return thread


def _refuse_unless_approvable(fleet: Fleet, gate_id: int, decider: str) -> None:
    try:
        with fleet.store.write() as tx:
            decide(fleet, tx, gate_id, "approved", decider)
            raise _Rehearsed
    except _Rehearsed:
        return


def _clean_branch(git: Git) -> str:
    if not (branch := git("branch", "--show-current")):
        raise Unavailable(f"{git.directory} is not on a branch. Switch to one first.")
    if git("status", "--porcelain", "--untracked-files=no") or git.resolve("MERGE_HEAD"):
        raise Unavailable(f"{git.directory} has uncommitted changes. Commit or stash them first.")
    return branch


def _merge(git: Git, commit: str, branch: str, title: str) -> None:
    if git.attempt("merge-tree", "--write-tree", "HEAD", commit) is None:
        raise Unavailable(
            f"It conflicts with {branch}, so nothing was merged. Approve it, and merge by hand."
        )
    try:
        git("merge", "--quiet", "--no-edit", "--no-overwrite-ignore", "-m", f"Merge: {title}", commit)
    except GitError as error:
        git.attempt("merge", "--abort")
        raise Unavailable(f"Nothing was merged into {branch}. {error}") from None
