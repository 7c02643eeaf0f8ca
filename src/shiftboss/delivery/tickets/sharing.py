"""Exchange each shared backlog with its origin: once a poll, and whenever we have something to push."""

from collections.abc import Iterator
from dataclasses import dataclass

from shiftboss.backlog.branch import Branch
from shiftboss.backlog.origin import BRANCH, PushRefused, SecretInHistory
from shiftboss.config.project import Project
from shiftboss.delivery.tickets.backlogs import known_branch
from shiftboss.fleet.core import Fleet
from shiftboss.model.clock import MINUTE
from shiftboss.model.signals import Remedy, Signal
from shiftboss.store.database import Tx

# A refusal is unlikely to go away by itself, and each new try claims a ticket in vain.
_WAIT_AFTER_REFUSAL = 10 * MINUTE


@dataclass
class _Poll:
    at: float | None = None
    fingerprint: object = None
    troubled_since: float | None = None


class _Polls(dict[Branch, _Poll]):
    pass


def exchange_shared_backlogs(fleet: Fleet) -> float | None:
    now, due = fleet.clock(), []
    for project, branch in _shared(fleet):
        poll = fleet.memory(_Polls).setdefault(branch, _Poll())
        poll.troubled_since = (poll.troubled_since or now) if branch.trouble else None
        rest = _WAIT_AFTER_REFUSAL if isinstance(branch.trouble, PushRefused) else project.backlog_poll
        is_rested = poll.at is None or not 0 <= now - poll.at < rest
        if is_rested or (poll.fingerprint != branch.fingerprint() and not branch.trouble):
            fleet.tasks.spawn(
                f"sharing the backlog of {project.name}", _exchange, fleet, branch, poll, is_rested
            )
        elif poll.at is not None:
            due.append(poll.at + rest)
    return min(due, default=None)


def sharing_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    for project, branch in _shared(fleet):
        if not (trouble := branch.trouble):
            continue
        name, since = project.name, fleet.memory(_Polls).get(branch, _Poll()).troubled_since
        command = f"shiftboss backlog sync --project {name}"
        remedies = [
            Remedy(label="Try again now", action="backlog.sync", params={"project": name}, command=command)
        ]
        headline, needs_operator = (
            f"The backlog of {name} waits for origin, and no ticket can be claimed",
            False,
        )
        if isinstance(trouble, SecretInHistory):
            headline, needs_operator = f"Take a secret out of the history of {BRANCH} in {name}", True
            params = {"project": name, "allowSecrets": True}
            command += " --allow-secrets"
            remedies.append(
                Remedy(label="It is no secret", action="backlog.sync", params=params, command=command)
            )
        elif isinstance(trouble, PushRefused):
            headline, needs_operator = f"Allow pushes to {BRANCH} on the origin of {name}", True
        elif since and tx.now - since > 3 * _WAIT_AFTER_REFUSAL:
            headline, needs_operator = (
                f"Restore the way to the origin of {name}: no ticket can be claimed",
                True,
            )
        yield Signal(
            kind="backlog_unshared",
            group="needs_you" if needs_operator else "watching",
            subject=name,
            headline=headline,
            detail=str(trouble),
            project=name,
            since=since,
            remedies=remedies,
        )


def _shared(fleet: Fleet) -> Iterator[tuple[Project, Branch]]:
    for project in fleet.config.projects.values():
        if project.backlog == "shared" and (branch := known_branch(fleet, project)):
            yield project, branch


def _exchange(fleet: Fleet, branch: Branch, poll: _Poll, is_poll: bool) -> None:
    fingerprint = branch.fingerprint()
    if is_poll or branch.has_unshared():
        branch.exchange()
        poll.at = fleet.clock()
    poll.fingerprint = fingerprint
