"""What `shiftboss uninstall` has to know."""

import sqlalchemy as sa

from shiftboss.accounts.cloud_routine import cloud_state_of
from shiftboss.actions.registry import OPERATOR, Caller, Nothing, action
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.environments.disk import disk_use
from shiftboss.model.values import ThreadId, Value
from shiftboss.store.tables.work import runs, threads


class Undelivered(Value):
    thread: ThreadId
    title: str
    commit: str
    mirror: str


class Belongings(Value):
    cache_bytes: int
    live_runs: int
    # Accounts that want a cloud routine, and those whose routine has yet to fire.
    cloud_accounts: list[str]
    armed_accounts: list[str]
    undelivered: list[Undelivered]


@action("fleet.belongings", callers=[OPERATOR], writes=False)
def belongings(fleet: Fleet, caller: Caller, params: Nothing) -> Belongings:
    """What uninstalling would remove or switch off, and the undelivered work that it would keep."""
    accounts = fleet.config.accounts
    worked = threads.select().where(
        threads.c.state.in_(("active", "stuck")), threads.c.head != threads.c.base
    )
    with fleet.store.read() as tx:
        live = tx.scalar(sa.select(sa.func.count()).where(runs.c.status == "running"))
        armed = [name for name in accounts if (cloud_state_of(tx, name).armed_for or 0) > tx.now]
        undelivered = [
            Undelivered(thread=t.id, title=t.title, commit=t.head, mirror=str(fleet.home.mirror(t.project)))
            for t in tx.all(worked.order_by(threads.c.id))
        ]
    return Belongings(
        cache_bytes=disk_use(fleet.home.root)["caches"],
        live_runs=live,
        cloud_accounts=[name for name, account in accounts.items() if account.cloud_routine],
        armed_accounts=armed,
        undelivered=undelivered,
    )
