"""The class `merge`. All that allows a merge is read afresh, since its approval may be days old."""

from pathlib import Path
from typing import Any

from shiftboss.delivery.assessing import base_may_have_moved, risen_risk
from shiftboss.delivery.forge.access import repo_named
from shiftboss.delivery.forge.pulls import close, is_busy, is_ours, pull_of
from shiftboss.delivery.forge.remarks import read_remarks
from shiftboss.delivery.forge.settling import settled_ci
from shiftboss.delivery.forge.stacked import look_below
from shiftboss.delivery.forge.writes import require_unmoved, subject_of
from shiftboss.delivery.performing import Bounced, NotYet, Obsolete, require_authority
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import project_named
from shiftboss.git.command import Git
from shiftboss.github.client import Json
from shiftboss.github.errors import Declined
from shiftboss.github.repo import Repo
from shiftboss.model.clock import from_iso
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals

# An administrator's token could merge in other states too, past a protection rule, so we do not try.
_MERGEABLE = ("clean", "has_hooks")


class Merge:
    class_name = "merge"

    def effect(self, fleet: Fleet, proposal: Row) -> str:
        payload = proposal.payload
        pinned = f"at exactly {payload['head'][:10]} into {payload['target']}"
        return f"Merge {subject_of(proposal)} ({payload['method']}) {pinned}, once its CI is green"

    def perform(self, fleet: Fleet, proposal: Row) -> dict[str, Any]:
        payload = proposal.payload
        repo = repo_named(fleet, payload["repository"])
        seen = repo.pull(payload["number"])
        if seen["merged"] and seen["head"]["sha"] == payload["head"]:
            return {"url": seen["html_url"], "mergeCommit": seen.get("merge_commit_sha")}
        with fleet.store.read() as tx:
            own = pull_of(tx, proposal)
        _require_as_approved(proposal, seen)
        _require_fleet_ready(fleet, proposal, own)
        _require_github_ready(fleet, proposal, own, repo, seen)
        try:
            merged = repo.merge(payload["number"], payload["head"], payload["method"])
        except Declined as refusal:
            if refusal.status == 409:
                raise Obsolete(f"The head of {subject_of(proposal)} moved after the approval.") from None
            # Another merge got in at the same moment.
            if "was modified" in str(refusal) or "in progress" in str(refusal):
                raise NotYet(str(refusal)) from None
            raise
        return {"url": seen["html_url"], "mergeCommit": merged["sha"]}

    def performed(self, fleet: Fleet, tx: Tx, proposal: Row) -> None:
        if pull := pull_of(tx, proposal):
            close(tx, pull, merged=True)
        base_may_have_moved(fleet, proposal.project)


def _require_as_approved(proposal: Row, seen: Json) -> None:
    require_unmoved(proposal, seen)
    if seen["base"]["ref"] != proposal.payload["target"]:
        raise Obsolete(f"{subject_of(proposal)} no longer goes into {proposal.payload['target']}.")
    if seen["mergeable_state"] == "dirty":
        raise Obsolete(f"{subject_of(proposal)} now conflicts with its base.")


def _require_fleet_ready(fleet: Fleet, proposal: Row, own: Row | None) -> None:
    require_authority(fleet, proposal)
    if not own:
        return
    if proposal.decided_by != "operator" and (reasons := risen_risk(fleet, proposal)):
        raise Bounced(f"Its risk has risen since it was pushed. {'. '.join(reasons)}.")
    with fleet.store.read() as tx:
        if own.disowned:
            raise Obsolete(f"{subject_of(proposal)} has been disowned.")
        # GitHub may go on showing the old head for a while after a push.
        if not proposal.run_id and (own.head != proposal.payload["head"] or not is_ours(tx, own)):
            raise Obsolete(f"{subject_of(proposal)} has a newer commit, or its work was called off.")
        if is_busy(tx, own):
            raise NotYet("It is merged once its thread has finished, unless that changes it.")
        submodules = tx.get(proposals, own.proposal_id).result.get("submodules", {})
    if look_below(fleet, own).hindrance:
        raise NotYet("It is merged once the work that it stands on allows.")
    for path, commit in submodules.items():
        inner = Git(Path(project_named(fleet, own.project).path, path))
        if not inner.attempt("for-each-ref", "--contains", commit, "refs/remotes"):
            raise NotYet(f"It is merged once you have pushed {commit[:10]} of the submodule {path}.")


def _require_github_ready(fleet: Fleet, proposal: Row, own: Row | None, repo: Repo, seen: Json) -> None:
    payload = proposal.payload
    if seen.get("draft"):
        raise NotYet("It is merged once it is no longer a draft.")
    # Of someone else's we do not know when it was pushed or marked ready.
    since = own.pushed_at if own else from_iso(seen["updated_at"])
    ci, _ = settled_ci(repo, seen, since, fleet.clock())
    if ci == "red":
        raise Obsolete(f"The CI of {subject_of(proposal)} is red.")
    if ci not in ("green", "none"):
        raise NotYet("It is merged once its CI is green.")
    heard = own.heard if own else []
    remarks = read_remarks(fleet, repo, payload["number"], heard, upstream=bool(payload.get("upstream")))
    if remarks.changes_requested:
        raise NotYet("It is merged once no reviewer requests changes.")
    if remarks.texts and not proposal.run_id:
        raise NotYet("It is merged once its thread has dealt with the new comments.")
    if seen["mergeable"] is None:
        raise NotYet("It is merged once GitHub has worked out that it can be.")
    if seen["mergeable_state"] not in _MERGEABLE:
        raise NotYet(f"It is merged once GitHub no longer calls it {seen['mergeable_state']}.")
    if any(rule["type"] == "merge_queue" for rule in repo.rules(payload["target"])):
        raise Bounced(f"{payload['target']} has a merge queue. Add {subject_of(proposal)} to it on GitHub.")
