"""A backlog as a whole: who may reach which, exchanging it with origin, and settling its conflicts."""

from typing import Literal

from pydantic.json_schema import SkipJsonSchema

from shiftboss.actions.registry import AGENT, OPERATOR, Caller, Unless, action
from shiftboss.backlog.merging import conflicting_path
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.delivery.tickets.desk import Desk
from shiftboss.delivery.tickets.sync import sync
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import locate, project_named
from shiftboss.model.errors import Forbidden, InvalidInput, UnknownTarget
from shiftboss.model.values import Value
from shiftboss.store.tables.conditions import feed
from shiftboss.store.tables.work import threads

_MOST_WRITES_BY_A_THREAD = 25
_AGENTS_WRITES = ("ticket.added", "plan.written", "queue.added")


class Where(Value):
    project: str | None = None
    cwd: SkipJsonSchema[str | None] = None


class Written(Value):
    # Null in a clone that is no project, where nothing works the queue.
    project: str | None = None
    # Origin has it.
    shared: bool = False
    warnings: list[str] = []


class Exchange(Where):
    allow_secrets: bool = False


class Exchanged(Written):
    tip: str | None
    conflicts: list[str]


class Resolution(Where):
    path: str
    keep: Literal["current", "other"]


def open_desk(fleet: Fleet, caller: Caller, where: Where, *, ask_origin: bool = True) -> Desk:
    """An agent reaches its own project's backlog, and only the operator that of a clone that is no project."""
    name, projects = where.project, fleet.config.projects
    if caller.kind == AGENT and caller.project:
        if name not in (None, caller.project):
            raise Forbidden(f"{caller.name} works on {caller.project} only.")
        name = caller.project
    if not name and not where.cwd and len(projects) == 1:
        name = next(iter(projects))
    if name and caller.kind != OPERATOR:
        project_named(fleet, name)
    project, repository = locate(fleet, name, None if caller.kind == AGENT else where.cwd)
    if not project and caller.kind != OPERATOR:
        raise InvalidInput(f"Name a project. Projects: {', '.join(projects) or 'none'}.")
    return Desk(fleet, project, repository, ask_origin=ask_origin)


def outcome(desk: Desk) -> dict[str, object]:
    """The fields of `Written`."""
    shared = bool(desk.branch.origin) and not desk.branch.trouble
    return {"project": desk.name, "shared": shared, "warnings": desk.warnings()}


def granted(name: str, *roles: str) -> Unless:
    """A run has a backlog tool when the routine that it serves gives it that one, or by its role."""

    def hindrance(fleet: Fleet, caller: Caller) -> str | None:
        if caller.kind != AGENT or caller.role in roles:
            return None
        with fleet.store.read() as tx:
            thread = tx.find(threads, id=caller.thread_id)
        return (
            None
            if thread and name in thread.data.get("tools", ())
            else "It belongs to the backlog's routines."
        )

    return hindrance


def refuse_flood(fleet: Fleet, caller: Caller) -> None:
    if caller.kind == AGENT:
        own = feed.select().where(feed.c.thread_id == caller.thread_id, feed.c.kind.in_(_AGENTS_WRITES))
        with fleet.store.read() as tx:
            if len(tx.all(own)) >= _MOST_WRITES_BY_A_THREAD:
                raise Forbidden(f"One beat may change the backlog {_MOST_WRITES_BY_A_THREAD} times.")


def record_write(desk: Desk, caller: Caller, kind: str, headline: str, **payload: object) -> None:
    if desk.project:
        with desk.fleet.store.write() as tx:
            thread = tx.find(threads, id=caller.thread_id) if caller.thread_id else None
            tx.record(kind, headline, thread, project=desk.name, by=caller.name, **payload)


@action("backlog.sync", callers=[OPERATOR], writes=True)
def exchange(fleet: Fleet, caller: Caller, params: Exchange) -> Exchanged:
    """Read the backlog again and, if it is shared, exchange it with origin now."""
    desk = open_desk(fleet, caller, params)
    desk.branch.exchange(allow_secrets=params.allow_secrets)
    if desk.project:
        sync(fleet, desk.project)
        fleet.stirred.set()
    if desk.branch.trouble:
        raise desk.branch.trouble.with_traceback(None)
    index = desk.index()
    return Exchanged.model_validate(
        {"tip": index.snapshot.tip, "conflicts": index.conflicts, **outcome(desk)}
    )


@action("backlog.resolve", callers=[OPERATOR], writes=True)
def resolve(fleet: Fleet, caller: Caller, params: Resolution) -> Written:
    """Settle a conflict: keep the file as it is, or take the version that was set aside."""
    desk = open_desk(fleet, caller, params)
    copies = [copy for copy in desk.index().conflicts if params.path in (copy, conflicting_path(copy))]
    if not copies:
        raise UnknownTarget(
            f"There is no conflict over {params.path[:200]}. `shiftboss backlog sync` lists them."
        )
    if len(copies) > 1 and params.keep == "other":
        raise InvalidInput(f"Name one of these: {', '.join(copies)}")

    def settle(snapshot: Snapshot) -> None:
        for copy in copies:
            if params.keep == "other" and (text := snapshot.read(copy)) is not None:
                snapshot.write(conflicting_path(copy), text)
            snapshot.write(copy, None)

    desk.change(f"resolve {conflicting_path(copies[0])}", settle)
    record_write(desk, caller, "backlog.resolved", f"Settled the conflict over {conflicting_path(copies[0])}")
    return Written.model_validate(outcome(desk))
