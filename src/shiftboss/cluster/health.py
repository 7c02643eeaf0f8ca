"""What `status` and `doctor` say of the workers."""

from collections.abc import Iterator

from shiftboss import __version__
from shiftboss.accounts.login_advice import login_fix
from shiftboss.cluster.dockets import unanswered_checks
from shiftboss.cluster.machines import LastWord, condition, declared_machines, not_connected
from shiftboss.config.account import Account
from shiftboss.fleet.admission import verdicts
from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import Refusal
from shiftboss.model.findings import Finding
from shiftboss.model.signals import Remedy, Signal
from shiftboss.providers import PROVIDERS
from shiftboss.providers.usage import login_status
from shiftboss.store.database import Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import runs


def machine_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    known = {machine.name: machine for machine in declared_machines(fleet, tx)}
    for name in fleet.config.cluster.machines:
        machine = known.get(name)
        state, fix = condition(machine) if machine else _uninvited(name)
        since = machine.since if machine else None
        if not fix:
            yield Signal(kind="machine", group="quiet", subject=name, headline=state, since=since)
            continue
        begun, waiting = _held_up_by(fleet, tx, name)
        outdated = machine and machine.version not in (None, __version__)
        yield Signal(
            kind="machine_silent",
            group="needs_you" if begun or waiting or outdated else "watching",
            subject=name,
            headline=f"{fix} ({state})",
            detail="Its runs go on, and are reported when it is back. None is started twice."
            if begun
            else "",
            since=since,
            remedies=[_move(thread_id) for thread_id in begun[:10]],
        )
    if fleet.url and known:
        yield from _unheard_runs(fleet, tx, [name for name, machine in known.items() if machine.online])


def _held_up_by(fleet: Fleet, tx: Tx, name: str) -> tuple[list[int], bool]:
    """The threads that need this machine just now, and whether any other work waits for it."""
    accounts = [account.name for account in fleet.config.accounts.values() if account.machine == name]
    there = runs.select().where(runs.c.machine == name)
    checked_there = there.join(proposals, proposals.c.run_id == runs.c.id).where(
        proposals.c.state == "checking"
    )
    begun = {
        run.thread_id
        for query in (there.where(runs.c.status == "running"), checked_there)
        for run in tx.all(query)
    }
    waiting = any(assignment.machine == name for assignment in unanswered_checks(fleet))
    for wake, verdict in verdicts(fleet, tx):
        if verdict == not_connected(name):
            waiting = True
            begun |= {wake.id} if wake.account in accounts else set()
    return sorted(begun), waiting


def _unheard_runs(fleet: Fleet, tx: Tx, online: list[str]) -> Iterator[Signal]:
    """A worker speaks of each of its runs twice a second, unless it has lost it, say with its home."""
    last_word, patience = fleet.memory(LastWord), 10 * fleet.config.cluster.silent_after
    for run in tx.all(runs.select().where(runs.c.status == "running", runs.c.machine.in_(online))):
        if tx.now - (since := last_word.setdefault(run.uid, tx.now)) > patience:
            yield Signal(
                kind="machine_silent",
                group="needs_you",
                subject=f"r{run.id}",
                headline=f"See the worker's log, or move t{run.thread_id}: {run.machine} is connected, "
                f"but says nothing of r{run.id}",
                since=since,
                remedies=[_move(run.thread_id)],
            )


def _move(thread_id: int) -> Remedy:
    name = f"t{thread_id}"
    return Remedy(
        label=f"Move {name}", action="threads.move", params={"thread": name}, command=f"shiftboss move {name}"
    )


def _uninvited(name: str) -> tuple[str, str]:
    return "never invited", f"Run: shiftboss machine add {name}"


def examine_machines(fleet: Fleet) -> Iterator[Finding]:
    with fleet.store.read() as tx:
        known = declared_machines(fleet, tx)
    for name in fleet.config.cluster.machines.keys() - {machine.name for machine in known}:
        yield Finding.of(f"machine {name}", *_uninvited(name))
    for machine in known:
        yield Finding.of(f"machine {machine.name}", *condition(machine))
        for finding in map(Finding.model_validate, machine.findings):
            yield finding.model_copy(update={"name": f"{finding.name} on {machine.name}"})
    reachable = {machine.name for machine in known if machine.online and fleet.url}
    for account in fleet.config.accounts.values():
        if account.machine in reachable:
            yield _examine_login(fleet, account)


def _examine_login(fleet: Fleet, account: Account) -> Finding:
    name, provider = f"account {account.name} on {account.machine}", PROVIDERS[account.provider]
    try:
        status = fleet.machine(account.machine).probe(login_status, account.login)
    except Refusal as refusal:
        return Finding.of(name, str(refusal), f"See that `{provider.name}` starts there")
    if status.logged_in is False:
        return Finding.of(name, "logged out", login_fix(account))
    return Finding.of(name, f"logged in ({status.description})" if status.logged_in else "login unknown")
