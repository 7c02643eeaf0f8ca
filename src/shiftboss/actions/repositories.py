"""How each project stands on GitHub. It is read only while someone looks, and never while they wait."""

from itertools import islice

from shiftboss.actions.registry import OPERATOR, Caller, Nothing, action
from shiftboss.config.project import Project
from shiftboss.delivery.forge.access import place_of, repo_of
from shiftboss.fleet.core import Fleet
from shiftboss.github.ci import overall, read_checks
from shiftboss.model.clock import MINUTE
from shiftboss.model.errors import Refusal
from shiftboss.model.values import Instant, Value

_FRESH_FOR = 2 * MINUTE
# One page of GitHub's.
_MOST_COUNTED = 100
_LISTED = 8


class Item(Value):
    number: int
    title: str
    url: str


class Standing(Value):
    repository: str
    # Null until the first reading is there.
    read_at: Instant | None = None
    problem: str | None = None
    url: str | None = None
    branch: str | None = None
    ci: str | None = None
    failing: list[str] = []
    issues: list[Item] = []
    issue_count: int = 0
    pulls: list[Item] = []
    pull_count: int = 0
    # There are more than were counted.
    counts_are_cut: bool = False


class Standings(Value):
    # Only the projects that are on GitHub.
    projects: dict[str, Standing]


class _Readings(dict[str, Standing]):
    pass


@action("repositories.list", callers=[OPERATOR], writes=False)
def list_repositories(fleet: Fleet, caller: Caller, params: Nothing) -> Standings:
    """Default-branch CI, open issues and open pull requests, as last read. Old readings are renewed."""
    readings, standings = fleet.memory(_Readings), {}
    for project in fleet.config.projects.values():
        try:
            repository = place_of(fleet, project).repository
        except Refusal:
            continue
        if repository:
            known = standings[project.name] = readings.get(repository) or Standing(repository=repository)
            if known.read_at is None or abs(fleet.clock() - known.read_at) > _FRESH_FOR:
                fleet.tasks.spawn(f"looking at {repository}", _read, fleet, project, repository)
    return Standings(projects=standings)


def _read(fleet: Fleet, project: Project, repository: str) -> None:
    standing = Standing(repository=repository, read_at=fleet.clock())
    try:
        repo = repo_of(fleet, project)
        about = repo.about()
        standing.url, standing.branch = about["html_url"], project.branch or about["default_branch"]
        checks = read_checks(repo, repo.tip(standing.branch or ""), fleet.clock())
        standing.ci, standing.failing = overall(checks), [c.name for c in checks if c.state == "red"]
        listed = list(islice(repo.issues_and_pulls("open"), _MOST_COUNTED))
        standing.counts_are_cut = len(listed) == _MOST_COUNTED
        issues, pulls = list[Item](), list[Item]()
        for each in listed:
            item = Item(number=each["number"], title=each["title"], url=each["html_url"])
            (pulls if "pull_request" in each else issues).append(item)
        standing.issues, standing.issue_count = issues[:_LISTED], len(issues)
        standing.pulls, standing.pull_count = pulls[:_LISTED], len(pulls)
    except Refusal as refusal:
        standing.problem = str(refusal)
    fleet.memory(_Readings)[repository] = standing
