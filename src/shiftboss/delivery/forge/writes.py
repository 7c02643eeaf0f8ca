"""The classes of proposal that are one call to GitHub, or one for each entry of a batch."""

import time
from collections.abc import Callable, Iterable
from itertools import takewhile
from typing import Any

from shiftboss.delivery.forge.access import repo_named
from shiftboss.delivery.forge.pulls import await_ci, pull_of
from shiftboss.delivery.forge.remarks import same_text
from shiftboss.delivery.performing import Obsolete, intent
from shiftboss.fleet.core import Fleet
from shiftboss.github.client import Json
from shiftboss.github.repo import Repo
from shiftboss.model.text import count
from shiftboss.store.database import Row, Tx

VERDICTS = {
    "APPROVE": "an approving review",
    "REQUEST_CHANGES": "a review that requests changes",
    "COMMENT": "a review",
}
# GitHub asks for this between the writes of a series.
_BETWEEN_ISSUES = 1


class _Write:
    def performed(self, fleet: Fleet, tx: Tx, proposal: Row) -> None:
        """Nothing follows from it."""


class Comment(_Write):
    class_name = "comment"

    def effect(self, fleet: Fleet, proposal: Row) -> str:
        return f"Post this comment on {subject_of(proposal)}, in your name"

    def perform(self, fleet: Fleet, proposal: Row) -> dict[str, Any]:
        repo, number = _repo(fleet, proposal), proposal.payload["number"]
        return _post_once(fleet, proposal, repo.comments(number), lambda body: repo.comment(number, body))


class Review(_Write):
    class_name = "review"

    def effect(self, fleet: Fleet, proposal: Row) -> str:
        payload = proposal.payload
        return f"Submit {VERDICTS[payload['event']]} of {subject_of(proposal)} at {payload['head'][:10]}, in your name"

    def perform(self, fleet: Fleet, proposal: Row) -> dict[str, Any]:
        repo, payload = _repo(fleet, proposal), proposal.payload

        def submit(body: str) -> Json:
            require_unmoved(proposal, repo.pull(payload["number"]))
            return repo.review(payload["number"], payload["head"], payload["event"], body)

        return _post_once(fleet, proposal, repo.reviews(payload["number"]), submit)


class FileIssues(_Write):
    class_name = "file_issue"

    def effect(self, fleet: Fleet, proposal: Row) -> str:
        payload = proposal.payload
        return f"Open {count(len(payload['issues']), 'issue')} in {payload['repository']}, in your name"

    def perform(self, fleet: Fleet, proposal: Row) -> dict[str, Any]:
        repo, urls = _repo(fleet, proposal), list[str]()
        newest = intent(fleet, proposal, lambda: next((issue["number"] for issue in repo.issues("all")), 0))
        since = list(takewhile(lambda issue: issue["number"] > newest, repo.issues("all")))
        for entry in proposal.payload["issues"]:
            same = (
                i
                for i in since
                if same_text(i["title"], entry["title"]) and same_text(i["body"], entry["body"])
            )
            if not (issue := next(same, None)):
                time.sleep(_BETWEEN_ISSUES if urls else 0)
                issue = repo.file_issue(**entry)
            urls.append(issue["html_url"])
        return {"url": urls[0], "urls": urls}


class MarkReady(_Write):
    class_name = "ready_pr"

    def effect(self, fleet: Fleet, proposal: Row) -> str:
        return f"Mark the draft {subject_of(proposal)} ready for review, if it is still at {proposal.payload['head'][:10]}"

    def perform(self, fleet: Fleet, proposal: Row) -> dict[str, Any]:
        repo = _repo(fleet, proposal)
        pull = repo.pull(proposal.payload["number"])
        if pull.get("draft"):
            require_unmoved(proposal, pull)
            intent(fleet, proposal, lambda: pull["head"]["sha"])
            repo.mark_ready(pull)
        return {"url": pull["html_url"]}

    def performed(self, fleet: Fleet, tx: Tx, proposal: Row) -> None:
        if pull := pull_of(tx, proposal):
            await_ci(tx, pull)


def _repo(fleet: Fleet, proposal: Row) -> Repo:
    return repo_named(fleet, proposal.payload["repository"])


def subject_of(proposal: Row) -> str:
    return f"{proposal.payload['repository']}#{proposal.payload['number']}"


def _post_once(
    fleet: Fleet, proposal: Row, there: Iterable[Json], post: Callable[[str], Json]
) -> dict[str, Any]:
    """Ids only grow, so the same text under a later id than we first saw is an attempt that got through."""
    body, there = proposal.payload["body"], list(there)
    newest = intent(fleet, proposal, lambda: max((each["id"] for each in there), default=0))
    earlier = (each for each in there if each["id"] > newest and same_text(each.get("body"), body))
    return {"url": (next(earlier, None) or post(body))["html_url"]}


def require_unmoved(proposal: Row, pull: Json) -> None:
    if pull["state"] != "open":
        raise Obsolete(f"{subject_of(proposal)} is no longer open.")
    if (head := pull["head"]["sha"]) != proposal.payload["head"]:
        approved = proposal.payload["head"][:10]
        raise Obsolete(
            f"The head of {subject_of(proposal)} moved from the approved {approved} to {head[:10]}."
        )
