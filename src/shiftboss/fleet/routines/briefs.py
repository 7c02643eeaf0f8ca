"""What beats and conversations share: where they work, and the limits of the agent's runs."""

from datetime import datetime

from shiftboss.config.triggers import duration
from shiftboss.fleet.checkouts import has_checkout, remove_checkout
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of, newest_base, project_named, repository_of
from shiftboss.fleet.threads import remember, update_thread
from shiftboss.fleet.workspaces import empty_workspace, project_workspace
from shiftboss.git.mirror import thread_ref
from shiftboss.model.files import remove_tree
from shiftboss.model.specs import RunSpec, Workspace
from shiftboss.model.text import slug
from shiftboss.store.database import Row


def branch_name(thread: Row) -> str:
    return f"shiftboss/{slug(thread.title) or thread.kind}"


def workspace_of(fleet: Fleet, thread: Row, *, refresh: bool = False) -> Workspace:
    """`refresh` moves a checkout that holds no change to the newest commit."""
    if not thread.project:
        return empty_workspace(fleet, thread.uid)
    project = project_named(fleet, thread.project)
    repository, checkout = repository_of(fleet, project), fleet.home.checkout(thread.uid)
    settings, commit = repository.settings(), thread.base
    untouched = not (commit and (thread.head or checkout.exists()))
    # Another machine's checkout is out of our reach, and so stays where it is.
    if untouched or (refresh and thread.head == commit and has_checkout(fleet, thread)):
        commit = newest_base(fleet, repository, settings, project.branch).commit
    if commit != thread.base:
        if not untouched:
            remove_checkout(fleet, thread)
            mirror_of(fleet, project.name).git("update-ref", "-d", thread_ref(thread.uid))
        with fleet.store.write(quiet=True) as tx:
            update_thread(tx, thread.id, base=commit, head=None)
    return project_workspace(fleet, project, thread.uid, commit, branch_name(thread), settings)


def discard_empty_folder(fleet: Fleet, thread: Row) -> None:
    """Without a project there is no ref to keep files in, so a folder that has any stays."""
    folder, agent = fleet.home.checkout(thread.uid), fleet.config.agents.get(thread.agent)
    if thread.project or "scratch" in thread.data:
        return
    if not any(path.is_file() and path.stat().st_size for path in folder.rglob("*")):
        remove_tree(folder)
        return
    # A read-only agent's product is its report. Another's files may be its work, and never expire.
    scratch = bool(agent and agent.read_only)
    kept = f" for {duration(fleet.config.retention.transcripts)}" if scratch else ""
    with fleet.store.write() as tx:
        remember(tx, thread.id, scratch=scratch)
        tx.record("folder.kept", f"{thread.agent} left files, which are kept{kept} in {folder}", thread)


def local_time(fleet: Fleet, instant: float) -> str:
    return datetime.fromtimestamp(instant, fleet.config.zone).strftime("%a %Y-%m-%d %H:%M %Z")


def apply_role(fleet: Fleet, thread: Row, run: Row, spec: RunSpec) -> None:
    agent = fleet.config.agents.get(run.agent)
    if not agent or spec.errand:
        return
    spec.model = spec.model or agent.model_on(run.provider)
    spec.limits.dollars = min(filter(None, (spec.limits.dollars, agent.max_dollars)), default=None)
    spec.limits.turns = min(filter(None, (spec.limits.turns, agent.max_turns)), default=None)
    spec.read_only |= agent.read_only and spec.workspace.source is not None
