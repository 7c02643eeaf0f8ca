"""Approval in advance. With the operator's own, it reaches a proposal through `gates.decide` alone."""

from contextlib import suppress
from typing import Any

from shiftboss.config.project import Project
from shiftboss.delivery.assessment import Assessment, Opinion, opinion_on, settings_digest
from shiftboss.delivery.gates import decide
from shiftboss.delivery.proposals import is_called_off, record
from shiftboss.delivery.risk import LEVELS
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.obstacles import FLEET
from shiftboss.model.errors import Refusal
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.conditions import obstacles
from shiftboss.store.tables.proposals import proposals


def objection(proposal: Row, opinion: Opinion | None) -> str | None:
    """Why only the operator may approve this, whatever was granted or configured."""
    assessment = Assessment.of(proposal)
    moved = assessment.base_moved
    reasons = {
        "it was approved once and could not be performed": proposal.failure,
        "it writes to the upstream repository": proposal.payload.get("upstream"),
        "its risk is high": proposal.class_name == "roster"
        or (assessment.risk and assessment.risk.level == "high"),
        "its check fails": proposal.check_status == "failed",
        "it conflicts with its base, or fails the check there": moved
        and (moved.conflicts or moved.check == "failed"),
        "the second opinion is not in yet": opinion and opinion.status == "pending",
        "there is no second opinion": opinion and opinion.status == "unavailable",
        "the second opinion objects": opinion and opinion.verdict == "block",
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def standing_approval(tx: Tx, project: Project | None, proposal: Row) -> tuple[str | None, str | None]:
    """Who has approved it in advance, and the reason; or nobody, and why not if that could be expected."""
    if (earlier := proposal.payload.get("approvedWith")) and not proposal.failure:
        return "operator", f"approved with {earlier}"
    grant = proposal.grant_id and tx.get(proposals, proposal.grant_id)
    granted = grant and grant.payload["class"] == proposal.class_name
    if not granted and not (project and proposal.class_name in project.auto_approve):
        return None, None
    if is_called_off(tx, proposal.thread_id):
        return None, "its ticket was closed, or has left the queue"
    # It is about to be assessed again, and the new settings may make it riskier.
    if has_new_settings(project, proposal):
        return None, None
    commit = proposal.payload.get("commit") or proposal.payload.get("approvedCommit")
    if reason := objection(proposal, opinion_on(tx, proposal.project, commit)):
        return None, reason
    if granted:
        return f"grant g{grant.id}", None
    assert project
    risk = Assessment.of(proposal).risk
    if risk and LEVELS.index(risk.level) > LEVELS.index(project.auto_approve_risk):
        return None, f"its risk is above auto_approve_risk = {project.auto_approve_risk}"
    return "policy", None


def has_new_settings(project: Project | None, proposal: Row) -> bool:
    return bool(project and Assessment.of(proposal).settings not in (None, settings_digest(project)))


def is_paused(tx: Tx, proposal: Row) -> bool:
    """Whoever pauses the fleet expects it to stop merging, too."""
    subjects = (FLEET, f"project:{proposal.project}", f"agent:{proposal.agent}")
    return bool(
        tx.first(obstacles.select().filter_by(kind="paused").where(obstacles.c.subject.in_(subjects)))
    )


def present(fleet: Fleet, proposal_id: int, **columns: Any) -> None:
    """Approve an assessed proposal, or else open its gate. One that is approved is never seen open."""
    try:
        _present(fleet, proposal_id, columns, may_approve=True)
    except Refusal:
        # A decision observer wants it to wait, as for the one below it in a stack.
        _present(fleet, proposal_id, columns, may_approve=False)


def approve_open_gates(fleet: Fleet) -> None:
    """For those that have become covered: the policy changed, a pause ended or a second opinion came in."""
    projects = fleet.config.projects
    with_policy = [name for name, project in projects.items() if project.auto_approve]
    may_be_covered = (
        proposals.c.project.in_(with_policy)
        | proposals.c.grant_id.is_not(None)
        | proposals.c.class_name.in_(("merge", "ready_pr"))
    )
    candidates = proposals.select().where(proposals.c.state == "open", may_be_covered)
    with fleet.store.read() as tx:
        covered = [
            gate.id
            for gate in tx.all(candidates.order_by(proposals.c.id))
            if standing_approval(tx, projects.get(gate.project), gate)[0]
        ]
    for gate_id in covered:
        with suppress(Refusal), fleet.store.write() as tx:
            if gate := tx.find(proposals, id=gate_id, state="open"):
                _approve(fleet, tx, gate)


def _present(fleet: Fleet, proposal_id: int, columns: dict[str, Any], *, may_approve: bool) -> None:
    with fleet.store.write() as tx:
        if not tx.find(proposals, id=proposal_id, state="assessing"):
            return
        tx.update(proposals, proposal_id, state="open", **columns)
        gate = tx.get(proposals, proposal_id)
        if not (may_approve and _approve(fleet, tx, gate)):
            record(tx, gate, "gate.opened", "Ready for review")


def _approve(fleet: Fleet, tx: Tx, gate: Row) -> bool:
    decider, reason = standing_approval(tx, fleet.config.projects.get(gate.project), gate)
    if not decider or is_paused(tx, gate):
        return False
    decide(fleet, tx, gate.id, "approved", decider, reason)
    return True
