"""Grants: the operator's yes, in advance, to one class of proposal from one run. And what is refused."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NoReturn

import sqlalchemy as sa

from shiftboss.delivery.assessment import Assessment
from shiftboss.delivery.proposals import GRANT, UNDECIDED, proposals_of, propose
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.threads import send_back
from shiftboss.model.clock import DAY
from shiftboss.model.errors import Forbidden, InvalidInput
from shiftboss.model.runs import Outcome
from shiftboss.model.signals import Signal
from shiftboss.model.text import count, first_line
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.conditions import feed
from shiftboss.store.tables.proposals import proposals
from shiftboss.store.tables.work import runs, threads

_REFUSED = "proposal.refused"


class Grant:
    class_name = GRANT

    def effect(self, fleet: Fleet, proposal: Row) -> str:
        return (
            f"Run {proposal.agent} again, and perform the {proposal.payload['class']} proposals of that one run "
            "without a gate. Any that is of high risk, fails its check or goes upstream still comes to you"
        )

    def perform(self, fleet: Fleet, proposal: Row) -> dict[str, Any]:
        with fleet.store.read() as tx:
            own = sa.select(sa.func.max(runs.c.id)).where(runs.c.thread_id == proposal.thread_id)
            return {"afterRun": tx.scalar(own)}

    def performed(self, fleet: Fleet, tx: Tx, proposal: Row) -> None:
        _continue(tx, proposal, f"The operator granted `{proposal.payload['class']}` for this run. Carry on.")


def request_grant(tx: Tx, run: Row, class_name: str, reason: str) -> Row:
    for earlier in _requests(tx, run):
        if earlier.payload["class"] != class_name:
            raise InvalidInput(
                f"This run has asked for {earlier.payload['class']}, and may ask for one class."
            )
        return earlier
    title = f"Grant {class_name} to {run.agent}: {first_line(reason, 80)}"
    return propose(
        tx, run, GRANT, {"class": class_name}, title=title, summary=reason, assessment=Assessment()
    )


def park_for_grant(fleet: Fleet, tx: Tx, run: Row, outcome: Outcome) -> bool:
    """The run that asked has ended. Its thread is not concluded, since the answer continues it."""
    requests = _requests(tx, run)
    if outcome.status == "succeeded" and tx.get(threads, run.thread_id).state == "active":
        return bool(requests)
    for request in requests:
        tx.update(proposals, request.id, state="superseded")
    return False


def tell_of_denial(fleet: Fleet, tx: Tx, gate: Row, decision: str) -> None:
    if gate.class_name == GRANT and decision == "rejected":
        denial = (
            f"The operator did not grant `{gate.payload['class']}`. Finish without it, and do not ask again."
        )
        _continue(tx, gate, denial)


def refuse(fleet: Fleet, run: Row, what: str, why: str) -> NoReturn:
    """Count a write that an agent may not even propose, and tell it so."""
    with fleet.store.write() as tx:
        tx.record(_REFUSED, f"Refused {what}: {why}", tx.get(threads, run.thread_id), run_id=run.id)
    raise Forbidden(f"Refused {what}: {why}. The operator is told.")


def refusal_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    recent = feed.select().where(feed.c.kind == _REFUSED, feed.c.at > tx.now - DAY).order_by(feed.c.id)
    by_agent = defaultdict(list)
    for event in tx.all(recent):
        by_agent[event.agent].append(event)
    for agent, events in by_agent.items():
        yield Signal(
            kind="refused",
            group="watching",
            subject=agent,
            headline=f"{count(len(events), 'write')} of {agent} refused in the last 24 hours",
            detail="\n".join(event.headline for event in events[-5:]),
            agent=agent,
            project=events[-1].project,
            since=events[0].at,
        )


def _requests(tx: Tx, run: Row) -> list[Row]:
    undecided = proposals_of(tx, run.thread_id, *UNDECIDED)
    return [each for each in undecided if each.class_name == GRANT and each.run_id == run.id]


def _continue(tx: Tx, request: Row, text: str) -> None:
    if tx.get(threads, request.thread_id).state in ("active", "stuck"):
        attended = tx.get(runs, request.run_id).attended
        send_back(tx, request.thread_id, "grant", "operator", text, attended=attended)
