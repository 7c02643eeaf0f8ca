"""See and decide gates."""

import sqlalchemy as sa
from pydantic import Field

from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, action
from shiftboss.delivery.gates import Decision, decide, gate_by_id
from shiftboss.delivery.performing import perform
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of, project_named
from shiftboss.model.errors import Refusal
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
    run: RunId
    commit: str | None
    base: str | None
    check: Check | None
    # Of all the thread's runs. Null if any of them is unknown.
    cost_usd: float | None
    tokens: int | None
    created_at: Instant


class FileView(Value):
    path: str
    added: int | None
    removed: int | None
    renamed_from: str | None


class GateDetail(Value):
    gate: GateView
    report: str
    effect: str
    check_log: str | None
    files: list[FileView] = []
    diff: str = ""
    diff_is_cut: bool = False


class Gates(Value):
    gates: list[GateView]


class Decided(Value):
    gate: GateView
    branch: str | None = None


class GateFilter(Value):
    project: str | None = None


class OneGate(Value):
    gate: GateId


class Revision(OneGate):
    text: Text


class Rejection(OneGate):
    reason: Text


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
    effect = fleet.performers[gate.class_name].effect(fleet, gate)
    detail = GateDetail(gate=view, report=gate.report, effect=effect, check_log=gate.check_log)
    if view.commit and view.base:
        mirror = mirror_of(fleet, gate.project)
        detail.files = [FileView.model_validate(change) for change in mirror.changes(view.base, view.commit)]
        diff = mirror.diff(view.base, view.commit)
        detail.diff, detail.diff_is_cut = diff[:MAX_DIFF_CHARACTERS], len(diff) > MAX_DIFF_CHARACTERS
    return detail


@action("gates.approve", callers=[OPERATOR], writes=True)
def approve(fleet: Fleet, caller: Caller, params: OneGate) -> Decided:
    """Approve a gate's exact payload, and perform it."""
    with fleet.store.write() as tx:
        gate = decide(fleet, tx, params.gate, "approved", caller.name)
    try:
        gate = perform(fleet, gate)
    except Refusal as error:
        raise Refusal(
            f"g{gate.id} is approved but not yet delivered; the daemon keeps trying. {error}"
        ) from None
    with fleet.store.read() as tx:
        return Decided(gate=gate_view(tx, gate), branch=gate.result.get("branch"))


@action("gates.revise", callers=[OPERATOR], writes=True)
def revise(fleet: Fleet, caller: Caller, params: Revision) -> Decided:
    """Send the work back to its session with a note. The new commit needs a new approval."""
    return _decide(fleet, caller, params.gate, "revised", params.text)


@action("gates.reject", callers=[OPERATOR], writes=True)
def reject(fleet: Fleet, caller: Caller, params: Rejection) -> Decided:
    """Turn the work down, with a reason."""
    return _decide(fleet, caller, params.gate, "rejected", params.reason)


def _decide(fleet: Fleet, caller: Caller, gate_id: int, decision: Decision, reason: str) -> Decided:
    with fleet.store.write() as tx:
        return Decided(gate=gate_view(tx, decide(fleet, tx, gate_id, decision, caller.name, reason)))


def gate_view(tx: Tx, gate: Row) -> GateView:
    own = (runs.c.thread_id == gate.thread_id, runs.c.id <= gate.run_id, runs.c.launched_at.is_not(None))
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
            "commit": gate.payload.get("commit"),
            "base": gate.payload.get("base"),
            "check": check,
            "cost_usd": None if None in costs else round(sum(costs), 6),
            "tokens": None if None in tokens else sum(tokens),
            "created_at": gate.created_at,
        }
    )
