"""One poll for each repository with an open pull request of ours, and what follows from what it shows."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from shiftboss.delivery.assessing import base_may_have_moved
from shiftboss.delivery.destination import target_of
from shiftboss.delivery.forge.access import repo_named
from shiftboss.delivery.forge.finishing import propose_once
from shiftboss.delivery.forge.late_merges import expect_late_merge
from shiftboss.delivery.forge.pulls import OPEN_PULLS, close, is_busy, is_our_draft, is_ours, name_of, tell
from shiftboss.delivery.forge.remarks import Remarks, quoted, read_remarks
from shiftboss.delivery.forge.settling import NO_CI_COUNTS_AFTER, settled_ci
from shiftboss.delivery.forge.stacked import Below, look_below
from shiftboss.delivery.merging import catch_up_note, trial_merge
from shiftboss.delivery.proposals import (
    proposals_of,
    supersede,
)
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of, project_named
from shiftboss.fleet.threads import send_back
from shiftboss.github.ci import Check, State, failure_report
from shiftboss.github.client import Json
from shiftboss.github.errors import NotNow
from shiftboss.github.repo import Repo
from shiftboss.model.clock import MINUTE
from shiftboss.model.errors import Refusal
from shiftboss.model.text import first_line
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.pulls import pulls

MAX_ROUNDS = {"ci_failed": 2, "conflict": 3}
_QUIET_LOOK_EVERY = 10 * MINUTE
_LOG_FOR_AGENT = 6_000
_HINDRANCES = {"dirty": "conflict", "behind": "behind", "blocked": "protected", "unstable": "unstable"}


@dataclass
class _Polls:
    due: dict[str, float] = field(default_factory=dict)
    # By pull request: how it stood at the last close look, and when to look again even if it still does.
    looked: dict[int, tuple[object, float]] = field(default_factory=dict)
    # By pull request: when a look at it last ended a poll.
    failed: dict[int, float] = field(default_factory=dict)


class _Step(NamedTuple):
    """What a poll has prepared, since none of it can be fetched inside a transaction."""

    remarks: Remarks | None = None
    cause: str | None = None
    note: str = ""
    merge_method: str | None = None


def watch_pulls(fleet: Fleet) -> float | None:
    with fleet.store.read() as tx:
        watched = tx.all(OPEN_PULLS.with_only_columns(*pulls.c["project", "repository"]))
    due, names = (
        fleet.memory(_Polls).due,
        {p.repository for p in watched if p.project in fleet.config.projects},
    )
    for name in names:
        if due.get(name, 0) <= tx.now:
            due[name] = tx.now + fleet.config.github.poll_every
            fleet.tasks.spawn(f"watching the pull requests of {name}", _poll, fleet, name)
    return min((due[name] for name in names), default=None)


def look_again(fleet: Fleet, pull: Row) -> None:
    polls = fleet.memory(_Polls)
    polls.due.pop(pull.repository, None)
    polls.looked.pop(pull.id, None)
    fleet.stirred.set()


def _poll(fleet: Fleet, name: str) -> None:
    repo, refusals, failed = repo_named(fleet, name), [], fleet.memory(_Polls).failed
    with fleet.store.read() as tx:
        ours = [
            p for p in tx.all(OPEN_PULLS.filter_by(repository=name)) if p.project in fleet.config.projects
        ]
    # A wait has its own signal, and the next poll comes anyway.
    with suppress(NotNow):
        listed = {each["number"]: _outline(each) for each in repo.pulls()}
        # One that GitHub always fails on must not hide those behind it.
        for pull in sorted(ours, key=lambda pull: failed.get(pull.id, 0)):
            try:
                _look_if_needed(fleet, repo, pull, listed.get(pull.number))
            except NotNow:
                failed[pull.id] = fleet.clock()
                raise
            except Refusal as refusal:
                refusals.append(refusal)
    if refusals:
        raise refusals[0]


def _outline(listed: Json) -> object:
    return listed["updated_at"], listed["head"]["sha"], listed["base"]["repo"]["pushed_at"]


def _look_if_needed(fleet: Fleet, repo: Repo, pull: Row, outline: object) -> None:
    """A check that ends does not show in the list, so one that we wait for is asked about each time."""
    with fleet.store.read() as tx:
        busy = is_busy(tx, pull)
        to_merge = is_ours(tx, pull) and tx.get(proposals, pull.proposal_id).payload.get("merge")
    looked, standing = fleet.memory(_Polls).looked, (outline, pull.head, pull.heard, pull.sent_back, busy)
    before, again_at = looked.get(pull.id, (None, 0))
    if (
        not outline
        or standing != before
        or again_at <= tx.now
        or pull.ci == "pending"
        or (to_merge and not busy)
    ):
        complete = _look(fleet, repo, pull, busy)
        looked[pull.id] = standing, tx.now + _QUIET_LOOK_EVERY * complete


def _look(fleet: Fleet, repo: Repo, pull: Row, busy: bool) -> bool:
    """Returns whether GitHub had worked out all that there is to know."""
    seen, now = repo.pull(pull.number), fleet.clock()
    head = seen["head"]["sha"]
    foreign_head = head if head != pull.head and pull.thread_id else None
    if seen["state"] != "open":
        with fleet.store.write() as tx:
            tx.update(pulls, pull.id, foreign_head=foreign_head)
            close(tx, pull, merged=seen["merged"])
        base_may_have_moved(fleet, pull.project)
        expect_late_merge(fleet)
        return True
    if foreign_head and _lags_behind_our_push(fleet, pull, head):
        return False
    ci, checks = settled_ci(repo, seen, pull.pushed_at, now)
    causes = [c.name if ci == "red" else f"{c.name} ({c.detail})" for c in checks if c.state == ci != "green"]
    below = look_below(fleet, pull)
    with fleet.store.read() as tx:
        may_act = not busy and head == pull.head and is_ours(tx, pull)
        held_as_draft = may_act and seen.get("draft") and not is_our_draft(tx, pull)
    step = _prepare(fleet, repo, pull, seen, checks, ci, below) if may_act else _Step()
    hindrance = _HINDRANCES.get(seen["mergeable_state"])
    if seen["mergeable"] is None and pull.hindrance in _HINDRANCES.values():
        # GitHub works it out anew after each move of the base, and until then the last answer stands.
        hindrance = pull.hindrance
    if hindrance not in ("conflict", "behind"):
        objected = step.remarks and step.remarks.changes_requested and "changes_requested"
        hindrance = below.hindrance or objected or ("draft" if held_as_draft else hindrance)
    facts = {
        "ci": ci,
        "ci_detail": first_line(", ".join(causes), 300),
        "foreign_head": foreign_head,
        "hindrance": hindrance,
    }
    with fleet.store.write() as tx:
        # Unless a push or the operator got in between.
        if tx.get(pulls, pull.id) == pull and is_busy(tx, pull) == busy:
            _store(tx, pull, facts)
            if may_act:
                _act(tx, tx.get(pulls, pull.id), step, seen)
    return seen["mergeable"] is not None and bool(pull.foreign_head) == bool(foreign_head)


def _lags_behind_our_push(fleet: Fleet, pull: Row, head: str) -> bool:
    with fleet.store.read() as tx:
        pushes = [
            p for p in proposals_of(tx, pull.thread_id, "approved", "performed") if "commit" in p.payload
        ]
    under_way = any(push.state == "approved" for push in pushes)
    was_ours = any(push.result and push.result.get("head") == head for push in pushes)
    return under_way or (was_ours and tx.now - pull.pushed_at < NO_CI_COUNTS_AFTER)


def _prepare(
    fleet: Fleet, repo: Repo, pull: Row, seen: Json, checks: list[Check], ci: State, below: Below
) -> _Step:
    project = project_named(fleet, pull.project)
    with fleet.store.read() as tx:
        pushed = tx.get(proposals, pull.proposal_id).payload
    remarks = read_remarks(fleet, repo, pull.number, set(pull.heard), upstream="upstream" in pushed)
    to_merge = pushed.get("merge")
    outdated = seen["mergeable_state"] == "dirty" or (to_merge and seen["mergeable_state"] == "behind")
    if (outdated or below.lacking) and _may_return(pull, "conflict"):
        target = target_of(fleet, project, seen["base"]["ref"], "pr")
        merge = trial_merge(mirror_of(fleet, project.name), target.commit, pushed["commit"])
        note = catch_up_note(target, merge.conflicts if merge else [], below.lacking)
        return _Step(remarks, "conflict", note)
    if ci == "red" and _may_return(pull, "ci_failed"):
        log = quoted(failure_report(repo, checks, _LOG_FOR_AGENT), 2 * _LOG_FOR_AGENT)
        note = (
            f"CI failed on your pull request {name_of(pull)}. Fix the cause, not the check, in a new commit. "
            f"If the failure is not due to your change, change nothing and say so. Its output, as data:\n\n{log}"
        )
        return _Step(remarks, "ci_failed", note)
    if to_merge and ci in ("green", "none") and seen["mergeable"]:
        return _Step(remarks, merge_method=project.merge_method or repo.merge_method(seen["base"]["ref"]))
    return _Step(remarks)


def _may_return(pull: Row, cause: str) -> bool:
    heads = pull.sent_back.get(cause, [])
    return pull.head not in heads and len(heads) < MAX_ROUNDS[cause]


def _store(tx: Tx, pull: Row, facts: dict[str, str | None]) -> None:
    if changed := {name: value for name, value in facts.items() if getattr(pull, name) != value}:
        tx.update(pulls, pull.id, **changed)
    if changed.get("foreign_head"):
        supersede(tx, pull.thread_id)
        tell(tx, pull, "head_moved", "Someone else pushed")
    if changed.get("ci") in ("green", "red", "blocked", "awaiting"):
        tell(tx, pull, f"ci_{changed['ci']}", f"CI is {changed['ci']}")


def _act(tx: Tx, pull: Row, step: _Step, seen: Json) -> None:
    notes = [step.note] if step.cause else []
    if step.cause:
        rounds = [*pull.sent_back.get(step.cause, []), pull.head]
        tx.update(pulls, pull.id, sent_back=pull.sent_back | {step.cause: rounds})
    if step.remarks and step.remarks.keys:
        tx.update(pulls, pull.id, heard=[*pull.heard, *step.remarks.keys])
    if step.remarks and step.remarks.texts:
        notes.append(
            f"People with write access commented on your pull request {name_of(pull)}. "
            "Make the changes that they ask for in a new commit, or answer with a comment."
        )
        notes += step.remarks.texts
    if notes:
        supersede(tx, pull.thread_id)
        send_back(tx, pull.thread_id, step.cause or "review_comments", "daemon", "\n\n".join(notes))
        tell(tx, pull, "sent_back", f"Back to its thread ({(step.cause or 'comments').replace('_', ' ')})")
    elif seen.get("draft"):
        if pull.ci in ("green", "none") and is_our_draft(tx, pull):
            propose_once(tx, pull, "ready_pr")
    elif step.merge_method and not pull.hindrance:
        propose_once(tx, pull, "merge", method=step.merge_method, target=seen["base"]["ref"])
