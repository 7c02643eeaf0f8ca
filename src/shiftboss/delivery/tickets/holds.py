"""What keeps a ticket's thread from starting."""

from collections import defaultdict

import sqlalchemy as sa

from shiftboss.delivery.proposals import UNDECIDED
from shiftboss.delivery.tickets.backlogs import KIND, known_branch
from shiftboss.delivery.tickets.stacks import stack_hold
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.seams import Candidate, Judge
from shiftboss.model.signals import Hold
from shiftboss.model.text import count, first_line
from shiftboss.store.database import Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import runs


def backlog_rule(fleet: Fleet, tx: Tx) -> Judge:
    """A claim, a parent, an unreadable ticket, or an origin on which nothing can be claimed."""
    troubles = {
        name: branch.trouble
        for name, project in fleet.config.projects.items()
        if (branch := known_branch(fleet, project))
    }
    stacks: dict[int, Hold | None] = {}

    def judge(candidate: Candidate) -> Hold | None:
        wake = candidate.wake
        if wake.kind != KIND:
            return None
        if (hold := wake.data.get("hold")) and (hold["until"] is None or hold["until"] > tx.now):
            return Hold.model_validate(hold)
        if (trouble := troubles.get(wake.project)) and wake.data.get("claimed_until", 0) <= tx.now:
            return Hold(kind="unshared", reason=f"It cannot be claimed: {first_line(str(trouble), 200)}")
        if wake.id not in stacks:
            stacks[wake.id] = stack_hold(tx, wake)
        return stacks[wake.id]

    return judge


def unreviewed_rule(fleet: Fleet, tx: Tx) -> Judge:
    """Live runs count too, since each is about to become a gate."""
    undecided = sa.select(*proposals.c["project", "thread_id"]).where(proposals.c.state.in_(UNDECIDED))
    live = sa.select(*runs.c["project", "thread_id"]).where(runs.c.status == "running")
    unreviewed, projects = defaultdict(set), fleet.config.projects
    for name, thread_id in tx.all(undecided.union(live)):
        unreviewed[name].add(thread_id)

    def judge(candidate: Candidate) -> Hold | None:
        wake, project = candidate.wake, projects.get(candidate.wake.project)
        if (
            wake.kind != KIND
            or wake.head
            or not project
            or len(unreviewed[project.name]) < project.max_unreviewed
        ):
            return None
        waiting = count(len(unreviewed[project.name]), "unreviewed change")
        return Hold(kind="unreviewed", reason=f"{project.name} has {waiting}. Run: shiftboss review")

    return judge
