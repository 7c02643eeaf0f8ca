"""The classes `implement` and `pr_maintain`: deliver a commit as a branch, a push or a pull request."""

import itertools
import re
from typing import Any

from shiftboss.delivery.destination import REMOTE_TIMEOUT
from shiftboss.delivery.forge.access import place_of, repo_named
from shiftboss.delivery.forge.pulls import adopt, note_push
from shiftboss.delivery.merging import is_ancestor
from shiftboss.delivery.performing import Bounced, NotYet, Obsolete, intent
from shiftboss.delivery.proposals import UNDECIDED, UNDECIDING, proposals_of
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of, project_named, repository_of
from shiftboss.fleet.routines import conversations
from shiftboss.fleet.threads import finish, live_run
from shiftboss.git.command import GitError
from shiftboss.git.handover import Handed, describe_handover, hand_over, handed_over_as, push_large_files
from shiftboss.git.repository import Repository
from shiftboss.github.client import Json
from shiftboss.github.repo import Repo
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.pulls import pulls
from shiftboss.store.tables.work import threads

# What waiting may mend. Anything else, such as a refused key or a protected branch, needs the operator.
_PASSING = re.compile(
    r"could not resolve|timed out|took more than|connection (refused|reset|closed)|(couldn't|failed to) connect"
    r"|network is (unreachable|down)|hung up unexpectedly|(error:|HTTP) 5\d\d",
    re.IGNORECASE,
)
_THEN_MERGE = "merge that same commit once its CI is green"


class Implement:
    class_name = "implement"

    def effect(self, fleet: Fleet, proposal: Row) -> str:
        payload, repository = proposal.payload, _repository(fleet, proposal)
        level, commit = payload.get("delivery", "branch"), payload["commit"][:10]
        steps = []
        if level in ("branch", "push"):
            branch = _local_branch(repository, payload)
            steps.append(f"create the branch {branch} at {commit} in {repository.path}")
        if level != "branch":
            steps.append(f"push {commit} to the new branch {payload['branch']} of {payload['remote']}")
        if "repository" in payload:
            kind = "draft pull request" if payload["draft"] else "pull request"
            steps.append(f"open a {kind} into {payload['target']} of {payload['repository']}")
        return _sentence(fleet, proposal, steps)

    def perform(self, fleet: Fleet, proposal: Row) -> dict[str, Any]:
        payload, repository = proposal.payload, _repository(fleet, proposal)
        _require_turn(fleet, proposal)
        handed = _hand_over(fleet, proposal)
        if "repository" in payload:
            pull = _open_pull(fleet, proposal, repo_named(fleet, payload["repository"]), handed.commit)
            opened = {"number": pull["number"], "url": pull["html_url"], "head": handed.commit}
            return {"branch": payload["branch"], **opened, **_to_come(payload), **handed.record()}
        if payload.get("delivery") == "push":
            _push(fleet, proposal, handed.commit, replaces=None)
        else:
            intent(fleet, proposal, lambda: handed.commit)
        branch = _local_branch(repository, payload)
        if repository.git.resolve(f"refs/heads/{branch}") != handed.commit:
            # The empty old value makes this fail if the branch has appeared meanwhile.
            why = f"shiftboss: approved g{proposal.id}"
            repository.git("update-ref", "-m", why, f"refs/heads/{branch}", handed.commit, "")
        return {"branch": branch, **handed.record()}

    def performed(self, fleet: Fleet, tx: Tx, proposal: Row) -> None:
        # A conversation can go on while its commit waits to be approved or delivered.
        later = [
            p for p in proposals_of(tx, proposal.thread_id, *UNDECIDED, "approved") if "commit" in p.payload
        ]
        if "number" in proposal.result:
            adopt(tx, proposal)
            for each in later:
                state = "checking" if each.state == "checking" else "assessing"
                tx.update(proposals, each.id, class_name=Maintain.class_name, state=state, **UNDECIDING)
            return
        thread = tx.get(threads, proposal.thread_id)
        if not later and not (thread.kind == conversations.KIND and live_run(tx, thread.id)):
            finish(tx, thread, "delivered")


class Maintain:
    class_name = "pr_maintain"

    def effect(self, fleet: Fleet, proposal: Row) -> str:
        payload = proposal.payload
        if "number" not in payload:
            return f"Push {payload['commit'][:10]} to the thread's pull request"
        pull = f"{payload['repository']}#{payload['number']} on {payload['remote']}"
        return _sentence(
            fleet, proposal, [f"move {payload['branch']}, the branch of {pull}, to {payload['commit'][:10]}"]
        )

    def perform(self, fleet: Fleet, proposal: Row) -> dict[str, Any]:
        _require_turn(fleet, proposal)
        with fleet.store.read() as tx:
            pull = tx.find(pulls, thread_id=proposal.thread_id, state="open")
        if not pull or repo_named(fleet, pull.repository).pull(pull.number)["state"] != "open":
            raise Obsolete("Its pull request is no longer open.")
        if pull.disowned:
            raise Obsolete("Its pull request has been disowned.")
        with fleet.store.read() as tx:
            is_our_own = tx.get(proposals, pull.proposal_id).result["head"] == pull.head
        mirror = mirror_of(fleet, proposal.project)
        if not is_our_own and not is_ancestor(mirror, pull.head, proposal.payload["commit"]):
            raise Bounced(f"It lacks {pull.head}, which someone else pushed. Nothing was overwritten.")
        handed = _hand_over(fleet, proposal)
        _push(fleet, proposal, handed.commit, replaces=pull.head)
        pushed = {"branch": pull.branch, "url": pull.url, "head": handed.commit}
        return pushed | _to_come(proposal.payload) | handed.record()

    def performed(self, fleet: Fleet, tx: Tx, proposal: Row) -> None:
        note_push(tx, proposal)


def _repository(fleet: Fleet, proposal: Row) -> Repository:
    return repository_of(fleet, project_named(fleet, proposal.project))


def _require_turn(fleet: Fleet, proposal: Row) -> None:
    """A thread's commits go out in their order, so that an older one never replaces a newer."""
    with fleet.store.read() as tx:
        others = proposals_of(tx, proposal.thread_id, "approved", "performed")
    for other in (each for each in others if "commit" in each.payload):
        if other.state == "approved" and other.id < proposal.id:
            raise NotYet(f"It is delivered after g{other.id}.")
        if other.state == "performed" and other.id > proposal.id:
            raise Obsolete(f"g{other.id}, which is newer, has been delivered.")


def _sentence(fleet: Fleet, proposal: Row, steps: list[str]) -> str:
    payload, mirror = proposal.payload, mirror_of(fleet, proposal.project)
    text = ", then ".join([*steps, _THEN_MERGE] if payload.get("merge") else steps)
    more = describe_handover(_repository(fleet, proposal).path, mirror, payload["base"], payload["commit"])
    return ". ".join([text[0].upper() + text[1:], *(sentence.rstrip(".") for sentence in more)])


def _to_come(payload: dict[str, Any]) -> dict[str, str]:
    return {"waiting": "It is merged once its CI is green."} if payload.get("merge") else {}


def _hand_over(fleet: Fleet, proposal: Row) -> Handed:
    payload, mirror = proposal.payload, mirror_of(fleet, proposal.project)
    path = _repository(fleet, proposal).path
    return hand_over(path, mirror, payload["base"], payload["commit"], payload["branch"])


def _local_branch(repository: Repository, payload: dict[str, Any]) -> str:
    """The branch that has the commit already, or else the first free name. No branch is ever moved."""
    wanted, ours = payload["branch"], handed_over_as(repository.path, payload["commit"])
    listed = repository.git(
        "for-each-ref", "--format=%(refname:strip=2) %(objectname)", f"refs/heads/{wanted}*"
    )
    taken = {name: commit for name, commit in (line.split() for line in listed.splitlines())}
    names = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
    return str(next(name for name in names if taken.get(name) in (None, ours)))


def _open_pull(fleet: Fleet, proposal: Row, repo: Repo, commit: str) -> Json:
    payload, tried_before = proposal.payload, bool(proposal.intent)
    # GitHub follows a transferred repository in an address, but not in this.
    owner = repo_named(fleet, payload["source"]).current_name().partition("/")[0]
    head = f"{owner}:{payload['branch']}"
    # Before the push, which would otherwise bring back the branch of one that has been merged meanwhile.
    for pull in repo.pulls("all", head=head) if tried_before else ():
        if pull["head"]["sha"] == commit or pull["state"] == "open":
            return pull
    _push(fleet, proposal, commit, replaces=None)
    text = {"title": payload["title"], "body": payload["body"]}
    return repo.open_pull(**text, head=head, base=payload["target"], draft=payload["draft"])


def _push(fleet: Fleet, proposal: Row, commit: str, *, replaces: str | None) -> None:
    """The branch moves only from where we left it, so nobody else's commit is ever overwritten."""
    project, payload = project_named(fleet, proposal.project), proposal.payload
    repository, ref = repository_of(fleet, project), f"refs/heads/{payload['branch']}"
    if payload["remote"] != place_of(fleet, project).pushes_to:
        raise Bounced(f"origin is no longer {payload['remote']}.")
    try:
        listed = repository.git("ls-remote", "origin", ref, timeout=REMOTE_TIMEOUT).split()
        there = listed[listed.index(ref) - 1] if ref in listed else None
        intent(fleet, proposal, lambda: commit)
        if there == commit:
            return
        if there != replaces:
            raise Bounced(
                f"Someone else has pushed to {payload['branch']}, or removed it. Nothing was overwritten."
            )
        push_large_files(repository.path, mirror_of(fleet, project.name), "origin", commit)
        only_this = (
            "--no-follow-tags",
            "--recurse-submodules=no",
            f"--force-with-lease={ref}:{replaces or ''}",
        )
        repository.git("push", "--quiet", *only_this, "origin", f"{commit}:{ref}")
    except GitError as error:
        if _PASSING.search(str(error)):
            raise
        raise Bounced(str(error)) from None
