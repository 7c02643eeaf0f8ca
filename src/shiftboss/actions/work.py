"""Queue a task."""

from pydantic import Field

from shiftboss.actions.registry import OPERATOR, Caller, action
from shiftboss.backlog import queue, tickets
from shiftboss.backlog.drafts import read_draft
from shiftboss.backlog.origin import BRANCH
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.delivery.tickets.backlogs import remembered, today
from shiftboss.delivery.tickets.desk import Desk
from shiftboss.delivery.tickets.sync import sync
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import try_again_now
from shiftboss.fleet.projects import locate, newest_base, register
from shiftboss.git.repository import Base, Repository
from shiftboss.model.errors import InvalidInput, Unavailable
from shiftboss.model.values import Text, ThreadId, Value


class Task(Value):
    text: Text
    project: str | None = None
    cwd: str | None = None
    base: str | None = Field(None, pattern=r"^\S+$")
    priority: int | None = Field(None, ge=0, le=10)
    # Tickets that it waits on.
    after: list[str] = []
    now: bool = False


class Queued(Value):
    thread: ThreadId
    ticket: str
    title: str
    project: str
    # The project was added to fleet.toml just now.
    registered: bool
    setup: str | None
    check: str | None
    base: str
    base_commit: str
    warnings: list[str]


@action("work.do", callers=[OPERATOR], writes=True)
def do(fleet: Fleet, caller: Caller, params: Task) -> Queued:
    """Store a task as a ticket and queue it, registering its repository if need be."""
    if error := fleet.config_file.error:
        raise InvalidInput(f"{error}. Correct {fleet.home.config} first.")
    known, repository = locate(fleet, params.project, params.cwd)
    draft = read_draft(params.text)
    if named := params.base or draft.fields.get("Base"):
        base = repository.named_base(named)
    else:
        base = newest_base(
            fleet, repository, repository.settings(), known.branch if known else None, fresh=True
        )
    project = known or register(fleet, repository, base.commit)
    desk, title = Desk(fleet, project, repository), draft.title
    priority = draft.priority if params.priority is None else params.priority
    chosen = {"Priority": params.priority, **(_base_fields(repository, base) if named else {})}

    def store(snapshot: Snapshot) -> str:
        fields = draft.fields_with(**chosen, After=tickets.after_field(snapshot, params.after))
        path = tickets.add(snapshot, draft.text, today(fleet), fields)
        queue.add(snapshot, queue.Entry(queue.link_to(path, title), priority))
        return path

    with fleet.store.write() as tx:
        try_again_now(tx, f"project:{project.name}")
    # So that no other sync opens its thread first, and as unattended.
    with remembered(fleet, project.name).lock:
        path = desk.branch.change(f"queue add: {title}", store)
        thread = sync(fleet, project, wanted=[path], attended=params.now).get(path)
    if not thread:
        raise Unavailable(f"{path} was stored, but someone has taken it out of the queue already.")
    unused = None
    if not known and repository.tips(f"refs/remotes/origin/{BRANCH}"):
        unused = "origin has a backlog, which is not used. To share it: shiftboss project add --shared"
    left_out = (f"Left out: {note}" for note in repository.left_out(base))
    return Queued(
        thread=thread.id,
        ticket=path,
        title=title,
        project=project.name,
        registered=known is None,
        setup=project.setup,
        check=project.check,
        base=base.name,
        base_commit=base.commit,
        warnings=[*filter(None, [base.warning, unused]), *left_out, *desk.warnings()],
    )


def _base_fields(repository: Repository, base: Base) -> dict[str, object]:
    """The commit, because a name such as HEAD may mean something else when the run starts."""
    name = base.name.removeprefix("origin/")
    is_branch = (
        name != "HEAD"
        and ".." not in name
        and repository.tips(f"refs/heads/{name}", f"refs/remotes/origin/{name}")
    )
    return {"Base": base.commit, "Onto": name if is_branch else None}
