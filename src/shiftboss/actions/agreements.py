"""Record and read work agreements."""

from collections.abc import Callable
from typing import Any, TypeVar

from pydantic import Field

from shiftboss.actions.registry import AGENT, OPERATOR, OUTSIDE, Caller, action
from shiftboss.fleet.core import Fleet
from shiftboss.fleet.routines.roster import agent_named
from shiftboss.model.values import Instant, Value
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.team import agreement_records as records
from shiftboss.store.tables.team import agreements
from shiftboss.team import agreements as books
from shiftboss.team.authority import MANAGER, MANAGER_ROLE
from shiftboss.team.fields import AgreementId, Key, Prose

Content = TypeVar("Content", bound=Value)


class Change(Value):
    request_id: Key | None = None


class OnRevision(Change):
    agreement: AgreementId
    revision: int = Field(ge=1, lt=2**31)


class NewAgreement(books.Intent, Change):
    owner: str


class NewIntent(OnRevision):
    outcome: Prose | None = None
    criteria: books.ByCriterion | None = None
    boundaries: books.Entries | None = None
    references: books.Entries | None = None
    outputs: books.Entries | None = None


class NewCheckpoint(books.Checkpoint, OnRevision):
    pass


class NewSubmission(books.Submission, OnRevision):
    pass


class NewResolution(books.Resolution, Change):
    agreement: AgreementId
    submission: int = Field(ge=1, lt=2**31)


class Receipt(Value):
    agreement: AgreementId
    record: int
    revision: int


class AgreementFilter(Value):
    owner: str | None = None
    before: AgreementId | None = None
    limit: int = Field(50, ge=1, le=100)


class AgreementView(Value):
    id: AgreementId
    owner: str
    title: str
    revision: int
    state: str
    updated_at: Instant


class Agreements(Value):
    agreements: list[AgreementView]


class OneAgreement(Value):
    agreement: AgreementId
    before: int | None = Field(None, ge=1, lt=2**31)


class RecordView(Value):
    id: int
    kind: str
    revision: int
    author: str
    content: dict[str, Any]
    created_at: Instant


class AgreementDetail(Value):
    agreement: AgreementView
    intent: books.Intent
    # The submission that waits for a verdict.
    submission: int | None
    # Newest first. For older ones, pass the last id as `before`.
    records: list[RecordView]
    more: bool


_PAGE = 20


def _owns_none(fleet: Fleet, caller: Caller) -> str | None:
    with fleet.store.read() as tx:
        return (
            "You own no open agreement."
            if caller.agent and not books.live_agreements(tx, caller.agent)
            else None
        )


def _has_none_to_read(fleet: Fleet, caller: Caller) -> str | None:
    return None if caller.role == MANAGER else _owns_none(fleet, caller)


@action("agreements.list", callers=[OPERATOR, OUTSIDE], writes=False)
def list_agreements(fleet: Fleet, caller: Caller, params: AgreementFilter) -> Agreements:
    """Work agreements, newest first."""
    query = agreements.select().filter_by(**params.model_dump(include={"owner"}, exclude_none=True))
    if params.before:
        query = query.where(agreements.c.id < params.before)
    with fleet.store.read() as tx:
        rows = tx.all(query.order_by(agreements.c.id.desc()).limit(params.limit))
    return Agreements(agreements=[AgreementView.model_validate(row) for row in rows])


@action("agreements.show", callers=[OPERATOR, OUTSIDE, AGENT], writes=False, unless=_has_none_to_read)
def show(fleet: Fleet, caller: Caller, params: OneAgreement) -> AgreementDetail:
    """Read a work agreement and its records."""
    query = records.select().where(records.c.agreement_id == params.agreement)
    if params.before:
        query = query.where(records.c.id < params.before)
    with fleet.store.read() as tx:
        owner = None if caller.role == MANAGER else caller.agent
        agreement = books.agreement_by_id(tx, params.agreement, owner)
        rows = tx.all(query.order_by(records.c.id.desc()).limit(_PAGE + 1))
        waiting = books.latest(tx, agreement, "submission") if agreement.state == "submitted" else None
        return AgreementDetail(
            agreement=AgreementView.model_validate(agreement),
            intent=books.intent_of(tx, agreement, agreement.revision),
            submission=waiting.id if waiting else None,
            records=[RecordView.model_validate(row) for row in rows[:_PAGE]],
            more=len(rows) > _PAGE,
        )


@action("agreements.create", callers=[OPERATOR, MANAGER_ROLE], writes=True)
def create(fleet: Fleet, caller: Caller, params: NewAgreement) -> Receipt:
    """Record what an agent owes, with named criteria. It starts nothing."""
    owner, intent = agent_named(fleet, params.owner).name, _part(books.Intent, params)
    return _change(fleet, caller, params, lambda tx, request: books.create(tx, request, owner, intent))


@action("agreements.revise", callers=[OPERATOR, MANAGER_ROLE], writes=True)
def revise(fleet: Fleet, caller: Caller, params: NewIntent) -> Receipt:
    """Replace the given parts of an agreement's newest revision."""
    changes = params.model_dump(include=set(books.Intent.model_fields), exclude_none=True)

    def change(tx: Tx, request: books.Request) -> Row:
        agreement = books.agreement_by_id(tx, params.agreement)
        return books.revise(tx, request, agreement, params.revision, changes)

    return _change(fleet, caller, params, change)


@action("agreements.checkpoint", callers=[OPERATOR, AGENT], writes=True, unless=_owns_none)
def checkpoint(fleet: Fleet, caller: Caller, params: NewCheckpoint) -> Receipt:
    """Record progress on your agreement."""

    def change(tx: Tx, request: books.Request) -> Row:
        agreement = books.agreement_by_id(tx, params.agreement, caller.agent)
        return books.checkpoint(tx, request, agreement, params.revision, _part(books.Checkpoint, params))

    return _change(fleet, caller, params, change)


@action("agreements.submit", callers=[OPERATOR, AGENT], writes=True, unless=_owns_none)
def submit(fleet: Fleet, caller: Caller, params: NewSubmission) -> Receipt:
    """Hand in evidence, by criterion name. Only the operator can accept it."""

    def change(tx: Tx, request: books.Request) -> Row:
        agreement = books.agreement_by_id(tx, params.agreement, caller.agent)
        return books.submit(tx, request, agreement, params.revision, _part(books.Submission, params))

    return _change(fleet, caller, params, change)


@action("agreements.resolve", callers=[OPERATOR], writes=True)
def resolve(fleet: Fleet, caller: Caller, params: NewResolution) -> Receipt:
    """Give your verdict on one submission."""

    def change(tx: Tx, request: books.Request) -> Row:
        agreement = books.agreement_by_id(tx, params.agreement)
        return books.resolve(tx, request, agreement, params.submission, _part(books.Resolution, params))

    return _change(fleet, caller, params, change)


def _part(model: type[Content], params: Value) -> Content:
    return model.model_validate(params.model_dump(include=set(model.model_fields)))


def _change(
    fleet: Fleet, caller: Caller, params: Change, change: Callable[[Tx, books.Request], Row]
) -> Receipt:
    request = books.Request(caller.name, params.request_id, params.model_dump(mode="json"))
    with fleet.store.write() as tx:
        record = books.once(tx, request, lambda: change(tx, request))
    return Receipt(agreement=record.agreement_id, record=record.id, revision=record.revision)
