"""The coordinator's record of its workers: who they are, whether they are there, and what that holds up."""

import hashlib
import secrets
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import sqlalchemy as sa

from shiftboss import __version__
from shiftboss.cluster import queue
from shiftboss.cluster.messages import Invitation
from shiftboss.config.cluster import is_loopback
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.seams import Candidate, Judge
from shiftboss.model.findings import Finding
from shiftboss.model.signals import Hold, Remedy, Signal
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.machines import machines
from shiftboss.store.tables.work import runs, threads


@dataclass
class _Looked:
    next_at: float = 0


def token_hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def invite(fleet: Fleet, tx: Tx, name: str, url: str) -> Invitation:
    """Inviting a machine again replaces both its secrets."""
    queue.install(tx)
    token, database = secrets.token_urlsafe(32), queue.grant_queue(tx, name)
    if not database.host or is_loopback(database.host):
        database = database.set(host=sa.make_url(url).host).difference_update_query(["host"])
    if known := tx.find(machines, name=name):
        tx.update(machines, known.id, token_hash=token_hash(token))
    else:
        tx.insert(machines, name=name, token_hash=token_hash(token), since=tx.now)
    tx.record("machine.invited", f"Invited the machine {name}", machine=name)
    return Invitation(
        machine=name, url=url, token=token, database=database.render_as_string(hide_password=False)
    )


def set_online(tx: Tx, machine: Row, online: bool) -> None:
    if machine.online != online:
        tx.update(machines, machine.id, online=online, since=tx.now)
        state = "connected" if online else "silent"
        tx.record(f"machine.{state}", f"The machine {machine.name} is {state}", machine=machine.name)


def watch_heartbeats(fleet: Fleet) -> float | None:
    cluster, looked, now = fleet.config.cluster, fleet.memory(_Looked), fleet.clock()
    if not cluster.machines:
        return None
    if not now < looked.next_at <= now + cluster.silent_after:
        looked.next_at = now + cluster.silent_after / 6
        with fleet.store.write() as tx:
            known = tx.all(machines.select())
            alive = queue.beating(tx, cluster.silent_after) if known else set()
            for machine in known:
                set_online(tx, machine, machine.worker_id in alive)
    return looked.next_at


def machine_rule(fleet: Fleet, tx: Tx) -> Judge:
    cluster, projects = fleet.config.cluster, fleet.config.projects
    online, live = set(), Counter[str]()
    if cluster.machines:
        online = {machine.name for machine in tx.all(machines.select().where(machines.c.online))}
        live.update(
            run.machine for run in tx.all(sa.select(runs.c.machine).where(runs.c.status == "running"))
        )

    def judge(candidate: Candidate) -> Hold | None:
        name, project = candidate.account.machine, projects.get(candidate.wake.project)
        if name and name not in cluster.machines:
            return Hold(
                kind="machine", reason=f"There is no machine {name}. Run: shiftboss machine add {name}"
            )
        if project and not cluster.has_labels(name, project.labels):
            return Hold(
                kind="labels",
                reason=f"{project.name} needs a machine with the labels {', '.join(project.labels)}",
            )
        if name and name not in online:
            return Hold(kind="machine", reason=f"The machine {name} is not connected")
        if name and live[name] >= (most := cluster.machines[name].max_runs):
            return Hold(kind="capacity", reason=f"The machine {name} is at max_runs = {most}")
        return None

    return judge


def machine_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    for machine in declared_machines(fleet, tx):
        state, fix = condition(machine)
        if not fix:
            yield Signal(
                kind="machine", group="quiet", subject=machine.name, headline=state, since=machine.since
            )
            continue
        accounts = [
            account.name for account in fleet.config.accounts.values() if account.machine == machine.name
        ]
        held = tx.all(
            threads.select().where(threads.c.state == "active", threads.c.account.in_(accounts)).limit(10)
        )
        yield Signal(
            kind="machine_silent",
            group="needs_you" if held or machine.version not in (None, __version__) else "watching",
            subject=machine.name,
            headline=f"{fix} ({state})",
            detail="Its runs go on, and are reported when it is back. None is started twice." if held else "",
            since=machine.since,
            remedies=[
                Remedy(
                    label=f"Move t{t.id}",
                    action="threads.move",
                    params={"thread": f"t{t.id}"},
                    command=f"shiftboss move t{t.id}",
                )
                for t in held
            ],
        )


def examine_machines(fleet: Fleet) -> Iterator[Finding]:
    with fleet.store.read() as tx:
        known = declared_machines(fleet, tx)
    for name in fleet.config.cluster.machines.keys() - {machine.name for machine in known}:
        yield Finding.of(f"machine {name}", "never invited", f"Run: shiftboss machine add {name}")
    for machine in known:
        yield Finding.of(f"machine {machine.name}", *condition(machine))
        for finding in map(Finding.model_validate, machine.findings):
            yield finding.model_copy(update={"name": f"{finding.name} on {machine.name}"})


def declared_machines(fleet: Fleet, tx: Tx) -> list[Row]:
    names = list(fleet.config.cluster.machines)
    return (
        list(tx.all(machines.select().where(machines.c.name.in_(names)).order_by(machines.c.name)))
        if names
        else []
    )


def condition(machine: Row) -> tuple[str, str | None]:
    """How it is, and the fix if that is not well."""
    if machine.version not in (None, __version__):
        return f"it has version {machine.version}", f"Install Shiftboss {__version__} on {machine.name}"
    if machine.online:
        return "connected", None
    state = "it has never connected" if machine.version is None else "its heartbeat has stopped"
    return state, f"See that `shiftboss worker` runs on {machine.name}"
