"""Queue a task."""

from datetime import datetime

from pydantic import Field

from shiftboss.actions.registry import OPERATOR, Caller, action
from shiftboss.backlog import queue, tickets
from shiftboss.backlog.branch import Snapshot
from shiftboss.delivery.tickets.sync import backlog_lock, branch_of, entry_key, sync
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import try_again_now
from shiftboss.fleet.projects import locate, newest_base, register
from shiftboss.model.errors import InvalidInput
from shiftboss.model.values import Text, ThreadId, Value


class Task(Value):
    text: Text
    project: str | None = None
    cwd: str | None = None
    base: str | None = Field(None, pattern=r"^\S+$")
    priority: int = Field(tickets.DEFAULT_PRIORITY, ge=0, le=10)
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
    settings = repository.settings()
    if params.base:
        base = repository.named_base(params.base)
    else:
        base = newest_base(fleet, repository, settings, known.branch if known else None, fresh=True)
    project = known or register(fleet, repository, base.commit)
    today = datetime.fromtimestamp(fleet.clock(), fleet.config.zone).date()
    # The commit, because a name such as HEAD may mean something else when the run starts.
    fields = {"Priority": str(params.priority)} | ({"Base": base.commit} if params.base else {})
    title = tickets.title_of(params.text)

    def store(snapshot: Snapshot) -> queue.Entry:
        snapshot.load(queue.PATH, tickets.path_for(title, today))
        entry = queue.Entry(
            f"[{title}]({tickets.add(snapshot, params.text, today, fields)})", params.priority, 0
        )
        queue.add(snapshot, entry.text, entry.priority)
        return entry

    with backlog_lock(fleet, project.name):
        entry = branch_of(fleet, project).change(f"queue add: {title}", store, settings=settings)
        thread = sync(fleet, project, attended=entry.ticket if params.now else None)[
            entry_key(project.name, entry)
        ]
    with fleet.store.write() as tx:
        try_again_now(tx, f"project:{project.name}")
    return Queued(
        thread=thread.id,
        ticket=entry.ticket or "",
        title=title,
        project=project.name,
        registered=known is None,
        setup=project.setup,
        check=project.check,
        base=base.name,
        base_commit=base.commit,
        warnings=[
            *filter(None, [base.warning]),
            *(f"Left out: {note}" for note in repository.left_out(base)),
        ],
    )
