"""Gates as signals, and as reasons for `why`."""

from collections.abc import Iterator

from shiftboss.delivery.assessment import Assessment, opinion_on
from shiftboss.delivery.authority import standing_approval
from shiftboss.delivery.proposals import UNDECIDED
from shiftboss.fleet.core import Fleet
from shiftboss.model.signals import Hold, Remedy, Signal
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import threads


def _stage(fleet: Fleet, tx: Tx, gate: Row) -> tuple[str, bool]:
    """What to call it, and whether it is time to trouble the operator."""
    if gate.state != "open":
        return "Checking", False
    opinion = opinion_on(tx, gate.project, gate.payload.get("commit"))
    if opinion and opinion.status == "pending":
        return "Getting a second opinion", False
    if standing_approval(tx, fleet.config.projects.get(gate.project), gate)[0]:
        return "Approved in advance, and waiting for its turn", False
    assessment = Assessment.of(gate)
    warnings = {
        "could not be performed": gate.failure,
        "check failing": gate.check_status == "failed",
        "conflict": assessment.base_moved and assessment.base_moved.conflicts,
        "high risk": assessment.risk and assessment.risk.level == "high",
        f"for the pull request #{gate.payload.get('number')}": gate.class_name == "pr_maintain",
    }
    warning = next((text for text, applies in warnings.items() if applies), None)
    return f"Review ({warning})" if warning else "Review", True


def gate_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    for gate in tx.all(proposals.select().where(proposals.c.state.in_(UNDECIDED))):
        name, (verb, is_open) = f"g{gate.id}", _stage(fleet, tx, gate)
        choices = (("approve", None, ""), ("revise", "text", " TEXT"), ("reject", "reason", " --reason TEXT"))
        remedies = [
            Remedy(
                label=action.title(),
                action=f"gates.{action}",
                params={"gate": name},
                asks_for=asks_for,
                command=f"shiftboss {action} {name}{rest}",
            )
            for action, asks_for, rest in choices
        ]
        yield Signal(
            kind="approval" if is_open else "checking",
            group="needs_you" if is_open else "working",
            subject=name,
            headline=f"{verb}: {gate.title}",
            detail=gate.failure or gate.summary,
            agent=gate.agent,
            project=gate.project,
            since=gate.created_at,
            remedies=remedies if is_open else [],
        )


def explain_gates(fleet: Fleet, tx: Tx) -> Iterator[tuple[Row, Hold]]:
    for gate in tx.all(proposals.select().where(proposals.c.state == "open")):
        yield (
            tx.get(threads, gate.thread_id),
            Hold(kind="gate", reason=f"g{gate.id} is waiting for your review"),
        )
