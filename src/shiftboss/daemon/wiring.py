"""Every feature's parts, in one list. Earlier hold rules give the reason that `why` prints."""

import time

from shiftboss.accounts import parts as accounts
from shiftboss.cluster import parts as cluster
from shiftboss.cluster.ownership import claim_database
from shiftboss.daemon.worker_door import keep_door_open
from shiftboss.delivery import offers
from shiftboss.delivery import parts as delivery
from shiftboss.delivery.tickets import parts as tickets
from shiftboss.fleet import parts as path
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.environments import parts as environments
from shiftboss.fleet.routines import parts as routines
from shiftboss.fleet.seams import Parts
from shiftboss.insight import parts as insight
from shiftboss.mcp import parts as tools
from shiftboss.model.clock import Clock
from shiftboss.model.home import Home
from shiftboss.team import parts as team
from shiftboss.team.notebook import parts as notebook

PARTS = Parts.join(
    path.PARTS,
    team.FIRST,
    cluster.PARTS,
    environments.PARTS,
    routines.PARTS,
    tickets.PARTS,
    delivery.PARTS,
    offers.PARTS,
    notebook.PARTS,
    team.PARTS,
    accounts.PARTS,
    insight.PARTS,
    tools.PARTS,
    Parts(reconcilers=[keep_door_open]),
)


def assemble(home: Home, clock: Clock = time.time) -> Fleet:
    fleet = Fleet(home, PARTS, clock)
    claim_database(home, fleet.store)
    return fleet
