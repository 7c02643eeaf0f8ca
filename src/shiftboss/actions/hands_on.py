"""Try, edit or apply a gate's commit."""

from shiftboss.actions.registry import OPERATOR, Caller, action
from shiftboss.delivery import hands_on
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.environments.waiting import result_of
from shiftboss.fleet.projects import project_named
from shiftboss.model.values import GateId, Text, Value


class CommitGate(Value):
    gate: GateId


class Edit(CommitGate):
    message: Text = "Edit by hand at review"


class Tryout(Value):
    # Null while set-up is under way: ask again.
    path: str | None
    commit: str
    setup: str | None


class Edited(Value):
    # Both null if nothing was changed.
    gate: GateId | None = None
    commit: str | None = None


class Applied(Value):
    branch: str
    commit: str


@action("gates.try", callers=[OPERATOR], writes=True)
def try_out(fleet: Fleet, caller: Caller, params: CommitGate) -> Tryout:
    """Make a runnable checkout of a gate's commit."""
    with fleet.store.read() as tx:
        gate = hands_on.commit_gate(tx, params.gate)
    path = result_of(fleet, f"checking out g{gate.id} for you", lambda: hands_on.make_tryout(fleet, gate))
    setup = project_named(fleet, gate.project).setup
    return Tryout(path=str(path) if path else None, commit=gate.payload["commit"], setup=setup)


@action("gates.edit", callers=[OPERATOR], writes=True)
def edit(fleet: Fleet, caller: Caller, params: Edit) -> Edited:
    """Make what you changed in the checkout of `gates.try` a new commit, which is checked and gets a gate."""
    with fleet.store.read() as tx:
        gate = hands_on.commit_gate(tx, params.gate)
    successor = hands_on.take_edit(fleet, gate, params.message)
    return Edited(gate=successor.id, commit=successor.payload["commit"]) if successor else Edited()


@action("gates.apply", callers=[OPERATOR], writes=True)
def apply(fleet: Fleet, caller: Caller, params: CommitGate) -> Applied:
    """Approve a gate by merging its commit into your current branch, if that is clean. Nothing is pushed."""
    branch, commit = hands_on.apply(fleet, params.gate, caller.name)
    return Applied(branch=branch, commit=commit)
