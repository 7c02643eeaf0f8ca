"""The class `implement`: deliver a commit as a new branch in the operator's repository."""

import itertools
from typing import Any

from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import mirror_of, project_named, repository_of
from shiftboss.fleet.threads import finish
from shiftboss.git.repository import Repository
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.work import threads


class Implement:
    class_name = "implement"

    def effect(self, fleet: Fleet, proposal: Row) -> str:
        repository = repository_of(fleet, project_named(fleet, proposal.project))
        branch, _ = _destination(repository, proposal.payload)
        return f"Create the branch {branch} at {proposal.payload['commit'][:10]} in {repository.path}"

    def perform(self, fleet: Fleet, proposal: Row) -> dict[str, Any]:
        repository, commit = (
            repository_of(fleet, project_named(fleet, proposal.project)),
            proposal.payload["commit"],
        )
        branch, delivered = _destination(repository, proposal.payload)
        if not delivered:
            repository.fetch(str(mirror_of(fleet, proposal.project).path), commit)
            # The empty old value makes this fail if the branch has appeared meanwhile.
            repository.git(
                "update-ref", "-m", f"shiftboss: approved g{proposal.id}", f"refs/heads/{branch}", commit, ""
            )
        return {"branch": branch}

    def performed(self, fleet: Fleet, tx: Tx, proposal: Row) -> None:
        finish(tx, tx.get(threads, proposal.thread_id), "delivered")


def _destination(repository: Repository, payload: dict[str, Any]) -> tuple[str, bool]:
    """The branch that has the commit already, or else the first free name. No branch is ever moved."""
    wanted = payload["branch"]
    listed = repository.git(
        "for-each-ref", "--format=%(refname:strip=2) %(objectname)", f"refs/heads/{wanted}*"
    )
    taken = {name: commit for name, commit in (line.split() for line in listed.splitlines())}
    names = itertools.chain([wanted], (f"{wanted}-{number}" for number in itertools.count(2)))
    branch = next(name for name in names if taken.get(name) in (None, payload["commit"]))
    return branch, branch in taken
