"""The class `tickets`: a batch of tickets with their dependencies, written to a backlog in one commit."""

import graphlib
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError, model_validator

from shiftboss.backlog import tickets
from shiftboss.backlog.snapshot import Snapshot
from shiftboss.config.project import Project
from shiftboss.delivery.performing import Obsolete
from shiftboss.delivery.tickets.backlogs import branch_of, today
from shiftboss.delivery.tickets.index import index_of
from shiftboss.delivery.tickets.sync import change_backlog
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.projects import project_named
from shiftboss.model.errors import InvalidInput, UnknownTarget
from shiftboss.model.text import count, first_line
from shiftboss.model.values import Text, Value, explain
from shiftboss.store.database import Row, Tx
from shiftboss.team.fields import Key, Line
from shiftboss.team.proposing import tell_proposer

CLASS = "tickets"
MAX_TICKETS = 25
_MOST_TITLES = 200


class Draft(Value):
    title: Line
    body: Annotated[Text, Field(max_length=20_000)]
    key: Key | None = None
    after: list[Line] = Field(
        [], max_length=MAX_TICKETS, description="Keys in this batch, or existing tickets"
    )
    priority: int = Field(5, ge=0, le=10)


class Batch(Value):
    project: str
    tickets: list[Draft] = Field(min_length=1, max_length=MAX_TICKETS)
    queue: bool = True

    @model_validator(mode="after")
    def _can_be_ordered(self) -> Self:
        keys = [draft.key for draft in self.tickets if draft.key]
        if len(set(keys)) < len(keys):
            raise ValueError("two tickets have the same key")
        self.in_order()
        return self

    def in_order(self) -> list[Draft]:
        """As given, except that each comes after those that it depends on."""
        by_key = {draft.key: number for number, draft in enumerate(self.tickets) if draft.key}
        needs = {n: {by_key[k] for k in draft.after if k in by_key} for n, draft in enumerate(self.tickets)}
        try:
            graphlib.TopologicalSorter(needs).prepare()
        except graphlib.CycleError as error:
            circle = " -> ".join(self.tickets[number].key or "" for number in error.args[1])
            raise ValueError(f"these tickets wait on each other: {circle}") from None
        placed: list[int] = []
        while len(placed) < len(needs):
            placed.append(next(n for n, earlier in needs.items() if n not in placed and earlier <= {*placed}))
        return [self.tickets[number] for number in placed]

    def outside(self) -> set[str]:
        """The dependencies that are not in the batch."""
        return {name for draft in self.tickets for name in draft.after} - {d.key for d in self.tickets}

    @property
    def title(self) -> str:
        return f"{'Queue' if self.queue else 'Add'} {count(len(self.tickets), 'ticket')} on {self.project}"

    def outline(self) -> str:
        """What the tickets' own texts do not show."""
        numbers = {draft.key: f"no. {number}" for number, draft in enumerate(self.tickets, start=1)}
        lines = []
        for number, draft in enumerate(self.tickets, start=1):
            after = draft.after and f", after {', '.join(numbers.get(name, name) for name in draft.after)}"
            lines.append(f"{number}. {first_line(draft.title, 200)} (priority {draft.priority}{after or ''})")
        return "\n".join(lines)


def payload_of(fleet: Fleet, batch: Batch) -> dict[str, Any]:
    """With each existing ticket under its full name, so that the operator sees which one is meant."""
    snapshot = branch_of(fleet, project_named(fleet, batch.project)).snapshot()
    names = {name: tickets.stem(tickets.resolve(snapshot, name)) for name in batch.outside()}
    for draft in batch.tickets:
        draft.after = [names.get(name, name) for name in draft.after]
    return batch.model_dump(mode="json") | {"existing": sorted(names.values())}


def batch_of(proposal: Row) -> Batch:
    return Batch.model_validate({key: value for key, value in proposal.payload.items() if key != "existing"})


def open_titles(fleet: Fleet, project: Project) -> list[str]:
    """Of tickets that are not delivered yet, the most urgent first."""
    index = index_of(fleet, branch_of(fleet, project))
    with fleet.store.read() as tx:
        ordered = index.most_urgent(tx, _MOST_TITLES)
    return [f"{tickets.stem(row.path)}: {first_line(row.title)}" for row in ordered]


class AddTickets:
    class_name = CLASS

    def effect(self, fleet: Fleet, proposal: Row) -> str:
        batch = batch_of(proposal)
        then = "and queue them, which starts work" if batch.queue else "without queueing them"
        return f"Add {count(len(batch.tickets), 'ticket')} to the backlog of {batch.project}, {then}"

    def perform(self, fleet: Fleet, proposal: Row) -> dict[str, Any]:
        batch, day = batch_of(proposal), today(fleet)

        def store(snapshot: Snapshot) -> list[str]:
            search = ("log", "-1", "--no-show-signature", "--format=%H", f"--grep={proposal.uid}")
            if snapshot.tip and (done := snapshot.repository.git(*search, snapshot.tip)):
                added = (
                    "diff-tree",
                    "--root",
                    "-r",
                    "--name-only",
                    "--no-commit-id",
                    done,
                    "--",
                    tickets.FOLDER,
                )
                return snapshot.repository.git(*added).splitlines()
            names: dict[str | None, str] = {}
            paths = []
            for draft in batch.in_order():
                after = ", ".join(dict.fromkeys(names.get(name, name) for name in draft.after))
                fields = {"Priority": draft.priority, "After": after or None}
                paths.append(
                    tickets.add(snapshot, f"{first_line(draft.title, 200)}\n\n{draft.body}", day, fields)
                )
                names[draft.key] = tickets.stem(paths[-1])
                if batch.queue:
                    tickets.enqueue(snapshot, paths[-1])
            return paths

        subject = f"ticket add: {count(len(batch.tickets), 'ticket')} from {proposal.agent} ({proposal.uid})"
        try:
            paths = change_backlog(fleet, project_named(fleet, batch.project), subject, store)
        except (InvalidInput, UnknownTarget) as error:
            raise Obsolete(str(error)) from None
        return {"tickets": [tickets.stem(path) for path in paths]}

    def performed(self, fleet: Fleet, tx: Tx, proposal: Row) -> None:
        tell_proposer(tx, proposal, f"Added: {', '.join(proposal.result['tickets'])}.")


def refuse_broken_batch(fleet: Fleet, tx: Tx, gate: Row, decision: str) -> None:
    """The operator may have dropped a ticket that another depends on."""
    if gate.class_name != CLASS or decision != "approved":
        return
    try:
        missing = batch_of(gate).outside() - {*gate.payload.get("existing", [])}
    except ValidationError as error:
        raise InvalidInput(explain(error)) from None
    if missing:
        raise InvalidInput(
            f"A ticket that stays depends on {min(missing)!r}. Drop both, or revise g{gate.id}."
        )
