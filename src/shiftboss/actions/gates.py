"""See and decide gates."""

from contextlib import nullcontext
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import Field

from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, action
from shiftboss.delivery.amending import Amendments, amend, batch_of, editable_text
from shiftboss.delivery.assessment import Assessment, BaseState, FoundSecret, Opinion, Risk, opinion_on
from shiftboss.delivery.authority import standing_approval
from shiftboss.delivery.changes import ChangedFile, changed_files
from shiftboss.delivery.forge.access import client_of
from shiftboss.delivery.gates import decide, gate_by_id
from shiftboss.delivery.performing import NotYet, perform, project_turn
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of, project_named
from shiftboss.model.errors import InvalidInput, Refusal, Unavailable
from shiftboss.model.values import GateId, Instant, RunId, Text, ThreadId, Value
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import runs

MAX_DIFF_CHARACTERS = 5_000_000


class Check(Value):
    # passed, failed, or none when the project has no check
    status: str
    command: str | None
    note: str | None


class GateView(Value):
    id: GateId
    class_name: str = Field(alias="class")
    state: str
    title: str
    summary: str
    project: str | None
    agent: str
    thread: ThreadId
    run: RunId | None
    commit: str | None
    base: str | None
    check: Check | None
    risk: Risk | None
    decided_by: str | None
    # Why it came back after an approval.
    failure: str | None
    # Of all the thread's runs. Null if any of them is unknown, or no run made this.
    cost_usd: float | None
    tokens: int | None
    created_at: Instant


class BatchEntry(Value):
    # From 1.
    number: int
    title: str
    body: str
    labels: list[str] = []


class GateDetail(Value):
    gate: GateView
    report: str
    effect: str
    payload: dict[str, Any]
    check_log: str | None
    # What the operator may edit before approving: a comment, a review or a pull request's description.
    title: str | None
    text: str | None
    entries: list[BatchEntry]
    can_merge: bool
    secrets: list[FoundSecret]
    base_moved: BaseState | None
    notes: list[str]
    second_opinion: Opinion | None
    files: list[ChangedFile] = []
    diff: str = ""
    diff_is_cut: bool = False
    # The last commit of this thread that was sent back or delivered, and what has changed since.
    previous_gate: GateId | None = None
    diff_since_revision: str | None = None


class Gates(Value):
    gates: list[GateView]


class Decided(Value):
    gate: GateView
    branch: str | None = None
    # Of the pull request, comment or review.
    url: str | None = None
    # What an approved write is waiting for, such as CI.
    waiting: str | None = None


class GateFilter(Value):
    project: str | None = None


class OneGate(Value):
    gate: GateId


class Approval(OneGate, Amendments):
    pass


class LineComment(Value):
    path: str = Field(max_length=4096)
    line: int = Field(ge=1)
    side: Literal["new", "old"] = "new"
    text: Text


class Revision(OneGate):
    text: Text | None = None
    comments: list[LineComment] = Field([], max_length=200)


class Rejection(OneGate):
    reason: Text
    # Otherwise the reason becomes a standing lesson for the agent.
    one_off: bool = False


@action("gates.list", callers=[OPERATOR, OUTSIDE], writes=False)
def list_gates(fleet: Fleet, caller: Caller, params: GateFilter) -> Gates:
    """The open gates, oldest first."""
    query = proposals.select().where(proposals.c.state == "open").order_by(proposals.c.id)
    if params.project:
        query = query.where(proposals.c.project == project_named(fleet, params.project).name)
    with fleet.store.read() as tx:
        return Gates(gates=[gate_view(tx, gate) for gate in tx.all(query)])


@action("gates.show", callers=[OPERATOR], writes=False)
def show(fleet: Fleet, caller: Caller, params: OneGate) -> GateDetail:
    """One gate with its report, its check's log, its diff, and what approving it will do."""
    with fleet.store.read() as tx:
        gate = gate_by_id(tx, params.gate)
        view = gate_view(tx, gate)
        opinion, previous = opinion_on(tx, gate.project, view.commit), _previous_revision(tx, gate)
        _, objection = standing_approval(tx, fleet.config.projects.get(gate.project), gate)
    if view.commit and view.base and not (folder := fleet.home.mirror(gate.project)).exists():
        raise Unavailable(f"{folder} was deleted. A running daemon restores it: shiftboss up")
    assessment, (title, text) = Assessment.of(gate), editable_text(gate)
    detail = GateDetail(
        gate=view,
        report=gate.report,
        effect=fleet.performers[gate.class_name].effect(fleet, gate),
        payload=gate.payload,
        check_log=gate.check_log,
        title=title,
        text=text,
        entries=[
            BatchEntry(
                number=number, title=entry["title"], body=entry["body"], labels=entry.get("labels", [])
            )
            for number, entry in enumerate(batch_of(gate), start=1)
        ],
        can_merge=gate.payload.get("merge") is False,
        secrets=assessment.secrets,
        base_moved=assessment.base_moved,
        notes=assessment.notes + ([f"Not approved in advance: {objection}."] if objection else []),
        second_opinion=opinion,
        diff=gate.payload.get("diff", ""),
    )
    if view.commit and view.base:
        mirror = mirror_of(fleet, gate.project)
        detail.files = changed_files(mirror, view.base, view.commit)
        diff = mirror.diff(view.base, view.commit)
        detail.diff, detail.diff_is_cut = diff[:MAX_DIFF_CHARACTERS], len(diff) > MAX_DIFF_CHARACTERS
        if previous:
            since = mirror.diff(previous.payload["commit"], view.commit)
            detail.previous_gate, detail.diff_since_revision = previous.id, since[:MAX_DIFF_CHARACTERS]
    return detail


@action("gates.approve", callers=[OPERATOR], writes=True)
def approve(fleet: Fleet, caller: Caller, params: Approval) -> Decided:
    """Approve a gate's exact payload, after any edits, and perform it."""
    with fleet.store.write() as tx:
        amend(tx, gate_by_id(tx, params.gate), params)
        gate = decide(fleet, tx, params.gate, "approved", caller.name)
    client_of(fleet).try_again_now()
    try:
        gate = perform(fleet, gate)
    except NotYet as wait:
        with fleet.store.read() as tx:
            return Decided(gate=gate_view(tx, gate), waiting=str(wait))
    except Refusal as error:
        message = f"g{gate.id} is approved but not yet delivered; the daemon keeps trying. {error}"
        raise Refusal(message, category="notYetDelivered") from None
    if gate.state != "performed":
        raise Refusal(f"g{gate.id} was not performed. {gate.failure}", category="writeRefused")
    with fleet.store.read() as tx:
        shown = {name: gate.result.get(name) for name in ("branch", "url", "waiting")}
        return Decided(gate=gate_view(tx, gate), **shown)


@action("gates.revise", callers=[OPERATOR], writes=True)
def revise(fleet: Fleet, caller: Caller, params: Revision) -> Decided:
    """Send the work back to its session with a note, or comments on lines. It then needs a new approval."""
    on_lines = [
        f"{each.path}:{each.line}{' (before your change)' * (each.side == 'old')}: {each.text}"
        for each in params.comments
    ]
    if not (note := "\n\n".join(filter(None, (params.text, *on_lines)))):
        raise InvalidInput("text: say what should change, or comment on a line")
    with fleet.store.write() as tx:
        return Decided(gate=gate_view(tx, decide(fleet, tx, params.gate, "revised", caller.name, note)))


@action("gates.reject", callers=[OPERATOR], writes=True)
def reject(fleet: Fleet, caller: Caller, params: Rejection) -> Decided:
    """Turn the work down, with a reason. That also takes back an approval whose write has not begun."""
    with fleet.store.read() as tx:
        gate = gate_by_id(tx, params.gate)
    # A write that is under way ends first, so that none is called rejected and happens.
    has_turn = gate.state == "approved"
    with project_turn(fleet, gate.project) if has_turn else nullcontext(), fleet.store.write() as tx:
        how = {"one_off": params.one_off, "may_take_back": has_turn}
        gate = decide(fleet, tx, params.gate, "rejected", caller.name, params.reason, **how)
        return Decided(gate=gate_view(tx, gate))


def _previous_revision(tx: Tx, gate: Row) -> Row | None:
    seen = proposals.select().where(
        proposals.c.thread_id == gate.thread_id,
        proposals.c.id < gate.id,
        proposals.c.state.in_(("revised", "performed")),
    )
    return next(
        (old for old in tx.all(seen.order_by(proposals.c.id.desc())) if "commit" in old.payload), None
    )


def gate_view(tx: Tx, gate: Row) -> GateView:
    own = (
        runs.c.thread_id == gate.thread_id,
        runs.c.id <= (gate.run_id or 0),
        runs.c.launched_at.is_not(None),
    )
    spent = tx.all(
        sa.select(runs.c.cost_usd, (runs.c.input_tokens + runs.c.output_tokens).label("tokens")).where(*own)
    )
    costs, tokens = [run.cost_usd for run in spent], [run.tokens for run in spent]
    check = gate.check_status and Check(
        status=gate.check_status, command=gate.check_command, note=gate.check_note
    )
    return GateView.model_validate(
        {
            name: getattr(gate, name)
            for name in ("id", "class_name", "state", "title", "summary", "project", "agent")
        }
        | {
            "thread": gate.thread_id,
            "run": gate.run_id,
            "commit": gate.payload.get("commit") or gate.payload.get("head"),
            "risk": Assessment.of(gate).risk,
            "decided_by": gate.decided_by,
            "failure": gate.failure,
            "base": gate.payload.get("base"),
            "check": check,
            "cost_usd": None if not spent or None in costs else round(sum(costs), 6),
            "tokens": None if not spent or None in tokens else sum(tokens),
            "created_at": gate.created_at,
        }
    )
