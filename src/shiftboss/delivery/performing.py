"""Perform approved proposals. The approval is the recorded intent; a performer looks before it repeats."""

import sqlalchemy as sa

from shiftboss.delivery.proposals import record
from shiftboss.fleet.core import Fleet
from shiftboss.model.files import locked
from shiftboss.store.database import Row
from shiftboss.store.tables.proposals import proposals


def perform_approved(fleet: Fleet) -> None:
    with fleet.store.read() as tx:
        approved = tx.all(sa.select(*proposals.c["id", "project"]).where(proposals.c.state == "approved"))
    for proposal in approved:
        fleet.tasks.spawn(f"performing g{proposal.id}", perform, fleet, proposal)


def perform(fleet: Fleet, approved: Row) -> Row:
    """One at a time for each project, so that the approving command and the daemon never both do it."""
    with locked(fleet.home.root / "locks" / f"perform-{approved.project}"):
        with fleet.store.read() as tx:
            proposal = tx.get(proposals, approved.id)
        if proposal.state != "approved":
            return proposal
        performer = fleet.performers[proposal.class_name]
        result = performer.perform(fleet, proposal)
        with fleet.store.write() as tx:
            tx.update(proposals, proposal.id, state="performed", result=result)
            proposal = tx.get(proposals, proposal.id)
            record(tx, proposal, "proposal.performed", "Delivered", result=result)
            performer.performed(fleet, tx, proposal)
        return proposal
