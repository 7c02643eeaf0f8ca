"""Add, list and remove workers, and move a thread off one."""

from shiftboss.actions.registry import OPERATOR, OUTSIDE, Caller, Nothing, action
from shiftboss.actions.threads import OneThread, ThreadView, show
from shiftboss.cluster import queue
from shiftboss.cluster.machines import condition, declared_machines, invite
from shiftboss.cluster.moving import move_thread
from shiftboss.config.fields import Name
from shiftboss.config.file import section
from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import InvalidInput, UnknownTarget
from shiftboss.model.values import Instant, RunId, Value
from shiftboss.store.tables.machines import machines
from shiftboss.store.tables.work import runs


class OneMachine(Value):
    name: Name


class NewMachine(OneMachine):
    labels: list[Name] = []


class Invited(Value):
    name: str
    join_code: str


class MachineView(Value):
    name: str
    online: bool
    state: str
    fix: str | None
    since: Instant
    version: str | None
    labels: list[str]
    accounts: list[str]
    max_runs: int
    live_runs: list[RunId]


class Machines(Value):
    url: str | None
    machines: list[MachineView]


class Move(OneThread):
    # Default: the first of its agent's accounts that can take it.
    account: str | None = None


@action("machines.list", callers=[OPERATOR, OUTSIDE], writes=False)
def list_machines(fleet: Fleet, caller: Caller, params: Nothing) -> Machines:
    """The workers, with their accounts and live runs."""
    config = fleet.config
    with fleet.store.read() as tx:
        known, live = declared_machines(fleet, tx), tx.all(runs.select().where(runs.c.status == "running"))
    views = [
        MachineView(
            name=machine.name,
            online=machine.online,
            state=condition(machine)[0],
            fix=condition(machine)[1],
            since=machine.since,
            version=machine.version,
            accounts=[
                account.name for account in config.accounts.values() if account.machine == machine.name
            ],
            live_runs=[run.id for run in live if run.machine == machine.name],
            **config.cluster.machines[machine.name].model_dump(),
        )
        for machine in known
    ]
    return Machines(url=config.cluster.url, machines=views)


@action("machines.add", callers=[OPERATOR], writes=True)
def add(fleet: Fleet, caller: Caller, params: NewMachine) -> Invited:
    """Declare a worker, and make the secret code with which it joins. An earlier code stops working."""
    if not (url := fleet.config.cluster.url):
        raise InvalidInput(
            'First say in fleet.toml where workers find this machine: [cluster] url = "https://HOST:4781"'
        )
    # Together, or a fleet.toml that cannot be written would cost the old code and give no new one.
    with fleet.store.write() as tx, fleet.config_file.edit() as document:
        invitation = invite(fleet, tx, params.name, url)
        section(document["cluster"], "machines", params.name).update(
            {"labels": params.labels} if params.labels else {}
        )
    fleet.stirred.set()
    return Invited(name=params.name, join_code=invitation.code())


@action("machines.remove", callers=[OPERATOR], writes=True)
def remove(fleet: Fleet, caller: Caller, params: OneMachine) -> OneMachine:
    """Revoke a worker's token and database role."""
    if params.name not in fleet.config.cluster.machines:
        raise UnknownTarget(f"There is no machine {params.name!r}.")
    with fleet.store.write() as tx, fleet.config_file.edit() as document:
        if run := tx.find(runs, machine=params.name, status="running"):
            raise InvalidInput(
                f"r{run.id} is live there. Wait for it, or run: shiftboss move t{run.thread_id}"
            )
        if tx.change(machines.delete().where(machines.c.name == params.name)):
            queue.revoke_queue(tx, params.name)
        tx.record("machine.removed", f"Removed the machine {params.name}", machine=params.name)
        del document["cluster"]["machines"][params.name]
    return params


@action("threads.move", callers=[OPERATOR], writes=True)
def move(fleet: Fleet, caller: Caller, params: Move) -> ThreadView:
    """Go on with a thread elsewhere, from its last reported commit. Its old run can no longer be delivered."""
    move_thread(fleet, params.thread, params.account)
    return show(fleet, caller, params)
