"""The coordinator's record of its workers: who they are, whether they are there, and what that holds up."""

import secrets
from collections import Counter
from dataclasses import dataclass

import sqlalchemy as sa

from shiftboss import __version__
from shiftboss.cluster import queue
from shiftboss.cluster.messages import Invitation
from shiftboss.config.cluster import is_loopback
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.seams import Candidate, Judge
from shiftboss.model.signals import Hold
from shiftboss.model.values import secret_hash
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.machines import machines
from shiftboss.store.tables.work import runs


@dataclass
class _Looked:
    next_at: float = 0


class LastWord(dict[str, float]):
    """When a worker last spoke of each live run."""


def invite(fleet: Fleet, tx: Tx, name: str, url: str) -> Invitation:
    """Inviting a machine again replaces both its secrets."""
    queue.install(tx)
    token, database = secrets.token_urlsafe(32), queue.grant_queue(tx, name)
    if not database.host or is_loopback(database.host):
        database = database.set(host=sa.make_url(url).host).difference_update_query(["host"])
    if known := tx.find(machines, name=name):
        tx.update(machines, known.id, token_hash=secret_hash(token))
    else:
        tx.insert(machines, name=name, token_hash=secret_hash(token), since=tx.now)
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
            last_word = fleet.memory(LastWord)
            live = tx.all(
                sa.select(runs.c.uid).where(
                    runs.c.status == "running", runs.c.machine.in_([m.name for m in known if m.online])
                )
            )
            for uid in set(last_word) - {run.uid for run in live}:
                del last_word[uid]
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
            return not_connected(name)
        if name and live[name] >= (most := cluster.machines[name].max_runs):
            return Hold(kind="capacity", reason=f"The machine {name} is at max_runs = {most}")
        return None

    return judge


def not_connected(name: str) -> Hold:
    return Hold(kind="machine", reason=f"The machine {name} is not connected")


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
