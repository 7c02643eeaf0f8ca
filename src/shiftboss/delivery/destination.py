"""Where an approved commit goes. It is written into the payload before anyone decides."""

import hashlib
import itertools
import re
from contextlib import suppress
from typing import Any, NamedTuple

import sqlalchemy as sa

from shiftboss.config.project import Project
from shiftboss.config.publishing import Level
from shiftboss.delivery.amending import MAX_BODY, MAX_TITLE
from shiftboss.delivery.forge.access import Place, client_of, fork_hint, place_of
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of, newest_base, repository_of
from shiftboss.git.command import GitError
from shiftboss.git.mirror import Mirror
from shiftboss.git.repository import Base
from shiftboss.github.remotes import parse_remote
from shiftboss.model.text import clip, first_line
from shiftboss.store.database import Row
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.pulls import imported_issues, pulls
from shiftboss.store.tables.work import threads

REMOTE_TIMEOUT = 20
_DESTINATION = (
    "delivery",
    "remote",
    "repository",
    "source",
    "target",
    "draft",
    "merge",
    "upstream",
    "number",
)
_TEMPLATE = re.compile(r"(\.github/|docs/)?pull_request_template(\.md|\.txt)?", re.IGNORECASE)


class Route(NamedTuple):
    level: Level
    place: Place
    notes: list[str]

    def __str__(self) -> str:
        """The same for as long as the destination is. A remote's address may hold a credential."""
        return hashlib.sha256(f"{self.level}{self.place}".encode()).hexdigest()[:16]


def route_of(fleet: Fleet, project: Project) -> Route:
    place = place_of(fleet, project)
    notes = list(filter(None, [fork_hint(project, place)]))
    origin = place.remotes.get("origin")
    level: Level = project.delivery or (
        "pr" if place.origin else "push" if parse_remote(origin or "") else "branch"
    )
    if level != "branch" and not origin:
        level = "branch"
        notes.append("The repository has no remote called origin, so nothing is pushed.")
    elif level in ("pr", "merge") and not place.repository:
        level = "push"
        notes.append(
            f"Pull requests need a remote on {fleet.config.github.host}, so the branch is only pushed."
        )
    elif level == "pr" and not project.delivery and not client_of(fleet).has_token():
        level = "push"
        notes.append("There is no GitHub token, so no pull request is opened. For one, run: gh auth login")
    return Route(level, place, notes)


def target_of(fleet: Fleet, project: Project, onto: str | None, level: Level) -> Base:
    """The branch that the work is meant for, as it is now. The mirror has its tip afterwards."""
    repository, target = repository_of(fleet, project), None
    if onto and level == "branch":
        commit = repository.git.resolve(onto) or repository.git.resolve(f"origin/{onto}")
        target = Base(onto, commit) if commit else None
    elif onto:
        remote = project.upstream or "origin"
        branch = onto.removeprefix(f"{remote}/")
        ours = f"refs/shiftboss/{'upstream' if project.upstream else 'origin'}/{branch}"
        try:
            repository.fetch(remote, f"+refs/heads/{branch}:{ours}", timeout=REMOTE_TIMEOUT)
            commit = repository.git.resolve(ours)
        except GitError as error:
            # Offline, its last known state serves. A base that is no branch there leaves the default one.
            known = repository.git.resolve(ours) or repository.git.resolve(f"refs/remotes/{remote}/{branch}")
            commit = None if "couldn't find remote ref" in str(error) else known
        target = Base(f"{remote}/{branch}", commit) if commit else None
    target = target or newest_base(fleet, repository, repository.settings(), project.branch, fresh=True)
    mirror_of(fleet, project.name).take(repository.path, target.commit)
    return target


def addressed(fleet: Fleet, project: Project, proposal: Row, route: Route, target: Base) -> dict[str, Any]:
    """The proposal's payload, with all that approving it will write, and where."""
    payload = {key: value for key, value in proposal.payload.items() if key not in _DESTINATION}
    with fleet.store.read() as tx:
        thread, pull = tx.get(threads, proposal.thread_id), tx.find(pulls, thread_id=proposal.thread_id)
        if proposal.class_name == "pr_maintain" and pull:
            earlier = tx.get(proposals, pull.proposal_id).payload
            same = {key: earlier[key] for key in (*_DESTINATION, "branch") if key in earlier}
            return payload | same | {"number": pull.number, "remote": route.place.pushes_to}
    payload["delivery"], place = route.level, route.place
    if route.level == "branch":
        return {key: value for key, value in payload.items() if key not in ("title", "body")}
    wanted = payload["branch"].removeprefix("shiftboss/") if project.upstream else payload["branch"]
    payload["branch"] = _free_branch(fleet, project, proposal, wanted)
    payload["remote"] = place.pushes_to
    if route.level == "push":
        return {key: value for key, value in payload.items() if key not in ("title", "body")}
    assert place.origin
    merge = route.level == "merge"
    mirror = mirror_of(fleet, project.name)
    return {
        "title": _title(mirror, proposal),
        "body": _description(proposal, _closing(fleet, thread, place), _template(mirror, target.commit)),
        **payload,
        "repository": place.repository,
        "source": place.origin,
        "target": target.name.removeprefix(f"{project.upstream or 'origin'}/"),
        **(
            {"upstream": True, "draft": True}
            if place.is_fork
            else {"merge": merge, "draft": project.draft and not merge}
        ),
    }


def _free_branch(fleet: Fleet, project: Project, proposal: Row, wanted: str) -> str:
    """A name that no other work has had, so that no branch is moved and no old pull request is taken for ours."""
    git = repository_of(fleet, project).git
    listed = git("for-each-ref", "--format=%(objectname) %(refname)", f"refs/heads/{wanted}*")
    # Offline, the name may turn out to be taken. The push then refuses, and it is chosen again.
    with suppress(GitError):
        listed += "\n" + git("ls-remote", "--heads", "origin", f"{wanted}*", timeout=REMOTE_TIMEOUT)
    ours = {proposal.payload["commit"], proposal.intent and proposal.intent["before"]}
    refs = (line.split() for line in listed.splitlines() if line)
    taken = {ref.removeprefix("refs/heads/") for commit, ref in refs if commit not in ours}
    rivals = sa.select(proposals.c.payload).where(
        proposals.c.project == project.name,
        proposals.c.state.in_(("open", "approved")),
        proposals.c.thread_id != proposal.thread_id,
    )
    with fleet.store.read() as tx:
        taken |= {rival.payload.get("branch") for rival in tx.all(rivals)}
        taken |= {
            pull.branch for pull in tx.all(sa.select(pulls.c.branch).where(pulls.c.project == project.name))
        }
    names = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)


def _title(mirror: Mirror, proposal: Row) -> str:
    """A single commit's subject follows the repository's convention, as the title of a squash should."""
    commits = f"{proposal.payload['base']}..{proposal.payload['commit']}"
    subjects = mirror.git.raw("log", "--format=%s", commits, "--").decode(errors="replace").splitlines()
    conventional = len(subjects) == 1 and re.match(r"\w+(\(.+\))?!?: \S", subjects[0])
    return first_line(subjects[0] if conventional else proposal.title, MAX_TITLE)


def _template(mirror: Mirror, commit: str) -> str:
    listed = mirror.git("ls-tree", "-z", "--name-only", commit, ".", ".github/", "docs/").split("\0")
    found = sorted(filter(_TEMPLATE.fullmatch, listed))[:1]
    return (
        b"".join(mirror.git.read_files(commit, found).values()).decode("utf-8-sig", "replace")
        if found
        else ""
    )


def _closing(fleet: Fleet, thread: Row, place: Place) -> str:
    if not (issue := re.search(r"/([^/]+/[^/]+)/issues/(\d+)$", url := thread.data.get("issue") or "")):
        return ""
    with fleet.store.read() as tx:
        # Its address may have a newer name of the repository than the remote has.
        imported = tx.find(imported_issues, project=thread.project, url=url)
    return f"Closes #{issue[2]}" if imported or issue[1].lower() == (place.repository or "").lower() else ""


def _description(proposal: Row, closes: str, template: str) -> str:
    parts = (proposal.summary, proposal.report, closes, template.replace("\r\n", "\n").strip())
    return clip("\n\n".join(dict.fromkeys(part for part in parts if part)), MAX_BODY)
