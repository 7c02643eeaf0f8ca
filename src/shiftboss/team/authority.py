"""Authority descends: operator, manager, agents, sub-agents."""

from shiftboss.model.errors import Forbidden
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import runs

MANAGER = "manager"
# For an action's `callers`.
MANAGER_ROLE = f"role:{MANAGER}"


def calling_run(tx: Tx, run_id: int | None) -> Row:
    if run := tx.find(runs, id=run_id):
        return run
    raise Forbidden("Only an agent's run can do this.")
