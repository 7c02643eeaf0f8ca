"""The pull requests that Shiftboss watches."""

from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, action
from shiftboss.config.project import Project
from shiftboss.delivery.forge import ownership
from shiftboss.delivery.forge.access import repo_of
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import locate, project_named
from shiftboss.github.references import parse_reference
from shiftboss.model.errors import InvalidInput, UnknownTarget
from shiftboss.model.values import ThreadId, Value
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.pulls import pulls

_MOST_LISTED = 500


class PullView(Value):
    project: str
    repository: str
    number: int
    url: str
    title: str
    state: str
    ci: str
    ci_detail: str
    hindrance: str | None
    head: str
    foreign_head: str | None
    disowned: bool
    thread: ThreadId | None = None
    repairs: int = 0
    merge_approved: bool = False


class Pulls(Value):
    pulls: list[PullView]


class PullFilter(Value):
    project: str | None = None
    all: bool = False


class OnePull(Value):
    number: int | str
    project: str | None = None
    cwd: str | None = None


@action("pulls.list", callers=[OPERATOR, OUTSIDE], writes=False)
def list_pulls(fleet: Fleet, caller: Caller, params: PullFilter) -> Pulls:
    """The pull requests that Shiftboss opened or was told to leave alone, newest first."""
    query = pulls.select().order_by(pulls.c.id.desc()).limit(_MOST_LISTED)
    if params.project:
        query = query.filter_by(project=project_named(fleet, params.project).name)
    with fleet.store.read() as tx:
        return Pulls(
            pulls=[_view(tx, pull) for pull in tx.all(query if params.all else query.filter_by(state="open"))]
        )


@action("pulls.disown", callers=[OPERATOR], writes=True)
def disown(fleet: Fleet, caller: Caller, params: OnePull) -> PullView:
    """Leave a pull request to people: no agent repairs, merges or writes to it."""
    pull = ownership.disown(fleet, *_named(fleet, params))
    with fleet.store.read() as tx:
        return _view(tx, pull)


@action("pulls.reclaim", callers=[OPERATOR], writes=True)
def reclaim(fleet: Fleet, caller: Caller, params: OnePull) -> PullView:
    """Hand a pull request back to its thread, with fresh repairs."""
    pull = ownership.reclaim(fleet, *_named(fleet, params))
    with fleet.store.read() as tx:
        return _view(tx, pull)


def _named(fleet: Fleet, params: OnePull) -> tuple[Project, int]:
    reference, (project, repository) = (
        parse_reference(params.number),
        locate(fleet, params.project, params.cwd),
    )
    if not project:
        raise UnknownTarget(f"{repository.path} is not a project. Name one with --project.")
    if not reference.is_in(fleet.config.github.host, name := repo_of(fleet, project).name):
        raise InvalidInput(f"The pull requests of {project.name} are in {name}, not {reference.repository}.")
    return project, reference.number


def _view(tx: Tx, pull: Row) -> PullView:
    view = PullView.model_validate(pull)
    view.thread, view.repairs = pull.thread_id, len(pull.sent_back.get("ci_failed", []))
    if pull.proposal_id and not (pull.disowned or pull.foreign_head):
        pushed = tx.get(proposals, pull.proposal_id)
        view.merge_approved = bool(pushed.payload.get("merge")) and pushed.decided_by == "operator"
    return view
