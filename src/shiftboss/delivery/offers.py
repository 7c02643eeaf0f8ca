"""A commit made in a beat or a conversation becomes a proposal, as a ticket's does."""

from shiftboss.delivery.proposals import propose
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.routines import beats, conversations
from shiftboss.fleet.routines.briefs import branch_name
from shiftboss.fleet.seams import Parts
from shiftboss.model.results import Result
from shiftboss.model.runs import Outcome
from shiftboss.model.text import first_line, slug
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import threads


def offer_commit(fleet: Fleet, tx: Tx, run: Row, outcome: Outcome) -> None:
    if outcome.status != "succeeded" or not outcome.changed:
        return
    thread, result = tx.get(threads, run.thread_id), Result.of(outcome.tally)
    if thread.kind not in (beats.KIND, conversations.KIND) or thread.state != "active":
        return
    if result.status in ("needs_answer", "gave_up") or thread.data.get("awaiting"):
        return
    earlier = tx.all(
        proposals.select().where(proposals.c.thread_id == thread.id, proposals.c.state != "revised")
    )
    # Talking about a commit does not propose it again.
    if run.reason == conversations.MESSAGE and any(p.payload.get("commit") == outcome.head for p in earlier):
        return
    title, branch = first_line(result.summary, 72) or thread.title, branch_name(thread)
    if slug(title):
        branch = next(
            (p.payload["branch"] for p in earlier if "branch" in p.payload), f"shiftboss/{slug(title)}"
        )
    payload = {"commit": outcome.head, "base": thread.base, "branch": branch}
    propose(tx, run, "implement", payload, title=title, summary=result.summary, report=result.report)


PARTS = Parts(run_observers=[offer_commit])
