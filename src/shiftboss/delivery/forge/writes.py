"""The classes of proposal that are one call to GitHub, or one for each entry of a batch."""

from collections.abc import Callable, Iterable
from itertools import takewhile
from typing import Any

from shiftboss.delivery.assessing import base_may_have_moved
from shiftboss.delivery.forge.access import repo_named
from shiftboss.delivery.forge.pulls import close, is_busy
from shiftboss.delivery.forge.remarks import same_text
from shiftboss.delivery.forge.watch import settled
from shiftboss.delivery.performing import NotYet, Obsolete, intent
from shiftboss.fleet.core import Fleet
from shiftboss.github.ci import read_checks
from shiftboss.github.client import Json
from shiftboss.github.errors import Declined
from shiftboss.github.repo import Repo
from shiftboss.model.text import count
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.pulls import pulls

VERDICTS = {
    "APPROVE": "an approving review",
    "REQUEST_CHANGES": "a review that requests changes",
    "COMMENT": "a review",
}


class _Write:
    def performed(self, fleet: Fleet, tx: Tx, proposal: Row) -> None:
        """Nothing follows from it."""


class Comment(_Write):
    class_name = "comment"

    def effect(self, fleet: Fleet, proposal: Row) -> str:
        return f"Post this comment on {_subject(proposal)}, in your name"

    def perform(self, fleet: Fleet, proposal: Row) -> dict[str, Any]:
        repo, number = _repo(fleet, proposal), proposal.payload["number"]
        return _post_once(fleet, proposal, repo.comments(number), lambda body: repo.comment(number, body))


class Review(_Write):
    class_name = "review"

    def effect(self, fleet: Fleet, proposal: Row) -> str:
        payload = proposal.payload
        return f"Submit {VERDICTS[payload['event']]} of {_subject(proposal)} at {payload['head'][:10]}, in your name"

    def perform(self, fleet: Fleet, proposal: Row) -> dict[str, Any]:
        repo, payload = _repo(fleet, proposal), proposal.payload

        def submit(body: str) -> Json:
            _require_unmoved(proposal, repo.pull(payload["number"]))
            return repo.review(payload["number"], payload["head"], payload["event"], body)

        return _post_once(fleet, proposal, repo.reviews(payload["number"]), submit)


class FileIssues(_Write):
    class_name = "file_issue"

    def effect(self, fleet: Fleet, proposal: Row) -> str:
        payload = proposal.payload
        return f"Open {count(len(payload['issues']), 'issue')} in {payload['repository']}, in your name"

    def perform(self, fleet: Fleet, proposal: Row) -> dict[str, Any]:
        repo, urls = _repo(fleet, proposal), []
        newest = intent(fleet, proposal, lambda: next((issue["number"] for issue in repo.issues("all")), 0))
        since = list(takewhile(lambda issue: issue["number"] > newest, repo.issues("all")))
        for entry in proposal.payload["issues"]:
            same = (
                i
                for i in since
                if same_text(i["title"], entry["title"]) and same_text(i["body"], entry["body"])
            )
            urls.append((next(same, None) or repo.file_issue(**entry))["html_url"])
        return {"url": urls[0], "urls": urls}


class MarkReady(_Write):
    class_name = "ready_pr"

    def effect(self, fleet: Fleet, proposal: Row) -> str:
        return f"Mark the draft {_subject(proposal)} ready for review, if it is still at {proposal.payload['head'][:10]}"

    def perform(self, fleet: Fleet, proposal: Row) -> dict[str, Any]:
        repo = _repo(fleet, proposal)
        pull = repo.pull(proposal.payload["number"])
        if pull.get("draft"):
            _require_unmoved(proposal, pull)
            repo.mark_ready(pull)
        return {"url": pull["html_url"]}


class Merge:
    class_name = "merge"

    def effect(self, fleet: Fleet, proposal: Row) -> str:
        payload = proposal.payload
        pinned = f"at exactly {payload['head'][:10]} into {payload['target']}"
        return f"Merge {_subject(proposal)} ({payload['method']}) {pinned}, once its CI is green"

    def perform(self, fleet: Fleet, proposal: Row) -> dict[str, Any]:
        repo, payload = _repo(fleet, proposal), proposal.payload
        pull = repo.pull(payload["number"])
        if pull["merged"] and pull["head"]["sha"] == payload["head"]:
            return {"url": pull["html_url"], "mergeCommit": pull.get("merge_commit_sha")}
        _require_unmoved(proposal, pull)
        _require_mergeable(fleet, proposal, repo, pull)
        if pull.get("draft"):
            repo.mark_ready(pull)
        try:
            merged = repo.merge(payload["number"], payload["head"], payload["method"])
        except Declined as refusal:
            if refusal.status == 409:
                raise Obsolete(f"The head of {_subject(proposal)} moved after the approval.") from None
            # Another merge got in at the same moment.
            if "was modified" in str(refusal) or "in progress" in str(refusal):
                raise NotYet(str(refusal)) from None
            raise
        return {"url": pull["html_url"], "mergeCommit": merged["sha"]}

    def performed(self, fleet: Fleet, tx: Tx, proposal: Row) -> None:
        if pull := _own_pull(tx, proposal):
            close(tx, pull, merged=True)
        base_may_have_moved(fleet, proposal.project)


def _repo(fleet: Fleet, proposal: Row) -> Repo:
    return repo_named(fleet, proposal.payload["repository"])


def _subject(proposal: Row) -> str:
    return f"{proposal.payload['repository']}#{proposal.payload['number']}"


def _own_pull(tx: Tx, proposal: Row) -> Row | None:
    payload = proposal.payload
    return tx.find(
        pulls, project=proposal.project, repository=payload["repository"], number=payload["number"]
    )


def _post_once(
    fleet: Fleet, proposal: Row, there: Iterable[Json], post: Callable[[str], Json]
) -> dict[str, Any]:
    """Ids only grow, so the same text under a later id than we first saw is an attempt that got through."""
    body, there = proposal.payload["body"], list(there)
    newest = intent(fleet, proposal, lambda: max((each["id"] for each in there), default=0))
    earlier = (each for each in there if each["id"] > newest and same_text(each.get("body"), body))
    return {"url": (next(earlier, None) or post(body))["html_url"]}


def _require_unmoved(proposal: Row, pull: Json) -> None:
    if pull["state"] != "open":
        raise Obsolete(f"{_subject(proposal)} is no longer open.")
    if (head := pull["head"]["sha"]) != proposal.payload["head"]:
        approved = proposal.payload["head"][:10]
        raise Obsolete(f"The head of {_subject(proposal)} moved from the approved {approved} to {head[:10]}.")


def _require_mergeable(fleet: Fleet, proposal: Row, repo: Repo, pull: Json) -> None:
    with fleet.store.read() as tx:
        own = _own_pull(tx, proposal)
        busy = own and is_busy(tx, own)
    if own and own.disowned:
        raise Obsolete(f"{_subject(proposal)} has been disowned.")
    if pull["base"]["ref"] != proposal.payload["target"]:
        raise Obsolete(f"{_subject(proposal)} no longer goes into {proposal.payload['target']}.")
    if busy:
        raise NotYet("It is merged once its thread has finished, unless that changes it.")
    if pull["mergeable_state"] == "dirty":
        raise Obsolete(f"{_subject(proposal)} now conflicts with its base.")
    age = tx.now - (own.pushed_at if own else proposal.created_at)
    ci = settled(read_checks(repo, proposal.payload["head"], tx.now), age)
    if ci == "red":
        raise Obsolete(f"The CI of {_subject(proposal)} is red.")
    if ci not in ("green", "none"):
        raise NotYet("It is merged once its CI is green.")
    # An administrator's token could merge past a protection rule, so we do not try.
    if pull["mergeable_state"] in ("blocked", "behind") or (
        own and own.hindrance in ("changes_requested", "stacked")
    ):
        raise NotYet("It is merged once its reviews, its branch protection and what it stands on allow.")
    if pull["mergeable"] is None:
        raise NotYet("It is merged once GitHub has worked out that it can be.")
