"""Work agreements: what was asked, how it is going, what was handed in, and what the operator made of it.

They are books only. Nothing here wakes a thread.
"""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, field_validator

from shiftboss.fleet.core import Fleet
from shiftboss.model.errors import InvalidInput, UnknownTarget
from shiftboss.model.signals import Remedy, Signal
from shiftboss.model.specs import RunSpec
from shiftboss.model.text import first_line
from shiftboss.model.values import Value, digest_of
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.team import agreement_records as records
from shiftboss.store.tables.team import agreements
from shiftboss.team.fields import Line, Prose

Verdict = Literal["accepted", "changes_requested", "rejected"]
Entries = Annotated[list[Prose], Field(max_length=20)]
ByCriterion = Annotated[dict[Line, Prose], Field(min_length=1, max_length=20)]
IS_LIVE = agreements.c.state.in_(("open", "submitted", "changes_requested"))
_VERDICTS = {"Accept": "accepted", "Request changes": "changes_requested", "Reject": "rejected"}


class Intent(Value):
    outcome: Prose
    criteria: ByCriterion
    boundaries: Entries = []
    # Tickets, documents, addresses. Never fetched.
    references: Entries = []
    outputs: Entries = []


class Blocker(Value):
    text: Prose
    resolver: Literal["operator", "agent", "external"]


class Checkpoint(Value):
    summary: Prose
    next_steps: Entries = []
    blockers: list[Blocker] = Field([], max_length=20)


class Submission(Value):
    evidence: ByCriterion
    outputs: Entries = []
    unverified: Entries = []


class Resolution(Value):
    verdict: Verdict
    reason: Prose

    @field_validator("verdict", mode="before")
    @classmethod
    def _as_typed(cls, verdict: object) -> object:
        return verdict.replace("-", "_") if isinstance(verdict, str) else verdict


class Request(NamedTuple):
    """Who asks for a change, and all that they sent, so that a retry can be told from a new request."""

    author: str
    id: str | None
    sent: dict[str, Any]

    @property
    def digest(self) -> str:
        return digest_of(self.sent)


def agreement_by_id(tx: Tx, agreement_id: int, owner: str | None = None) -> Row:
    """To an agent, another's agreement does not exist."""
    agreement = tx.find(agreements, id=agreement_id)
    if not agreement or owner not in (None, agreement.owner):
        raise UnknownTarget(f"There is no agreement k{agreement_id}.")
    return agreement


def once(tx: Tx, request: Request, change: Callable[[], Row]) -> Row:
    """An exact retry gets the first record back."""
    earlier = tx.find(records, author=request.author, request_id=request.id) if request.id else None
    if earlier and earlier.request_digest != request.digest:
        raise InvalidInput(f"The request id {request.id!r} was used for something else.", category="conflict")
    return earlier or change()


def create(tx: Tx, request: Request, owner: str, intent: Intent) -> Row:
    title, times = first_line(intent.outcome), {"created_at": tx.now, "updated_at": tx.now}
    agreement = tx.insert(agreements, owner=owner, title=title, revision=1, state="open", **times)
    return _append(tx, request, agreement, "intent", 1, intent)


def revise(tx: Tx, request: Request, agreement: Row, revision: int, changes: dict[str, Any]) -> Row:
    """No verdict carries over to the new revision."""
    _require_newest(agreement, revision)
    before = intent_of(tx, agreement, revision)
    intent = Intent.model_validate(dict(before) | changes)
    if intent == before:
        raise InvalidInput("That would change nothing.")
    tx.update(agreements, agreement.id, revision=revision + 1, state="open", title=first_line(intent.outcome))
    return _append(tx, request, agreement, "intent", revision + 1, intent)


def checkpoint(tx: Tx, request: Request, agreement: Row, revision: int, content: Checkpoint) -> Row:
    _require_newest(agreement, revision)
    return _append(tx, request, agreement, "checkpoint", revision, content)


def submit(tx: Tx, request: Request, agreement: Row, revision: int, content: Submission) -> Row:
    """One for an old revision is kept, but cannot be resolved."""
    criteria = intent_of(tx, agreement, revision).criteria
    if unknown := content.evidence.keys() - criteria.keys():
        raise InvalidInput(f"evidence: {min(unknown)!r} is not one of the criteria: {', '.join(criteria)}.")
    if revision == agreement.revision:
        if agreement.state in ("accepted", "rejected"):
            raise InvalidInput(f"k{agreement.id} was already {agreement.state}.", category="alreadyDecided")
        tx.update(agreements, agreement.id, state="submitted")
    return _append(tx, request, agreement, "submission", revision, content)


def resolve(tx: Tx, request: Request, agreement: Row, submission: int, content: Resolution) -> Row:
    """The verdict is on the submission that the operator read, and only if that is still the newest."""
    handed_in = tx.find(records, id=submission, agreement_id=agreement.id, kind="submission")
    if not handed_in:
        raise UnknownTarget(f"k{agreement.id} has no submission {submission}.")
    if earlier := tx.find(records, resolves=submission):
        if Resolution.model_validate(earlier.content) == content:
            return earlier
        verdict = earlier.content["verdict"].replace("_", " ")
        raise InvalidInput(f"Submission {submission} has its verdict: {verdict}.", category="alreadyDecided")
    _require_newest(agreement, handed_in.revision)
    if (newest := latest(tx, agreement, "submission")) and newest.id != submission:
        raise InvalidInput(f"Submission {newest.id} has replaced {submission}.", category="conflict")
    tx.update(agreements, agreement.id, state=content.verdict)
    return _append(tx, request, agreement, "resolution", agreement.revision, content, resolves=submission)


def intent_of(tx: Tx, agreement: Row, revision: int) -> Intent:
    if record := tx.find(records, agreement_id=agreement.id, kind="intent", revision=revision):
        return Intent.model_validate(record.content)
    raise UnknownTarget(f"k{agreement.id} has no revision {revision}. The newest is {agreement.revision}.")


def latest(tx: Tx, agreement: Row, kind: str) -> Row | None:
    """Of the newest revision."""
    own = records.select().filter_by(agreement_id=agreement.id, kind=kind, revision=agreement.revision)
    return tx.first(own.order_by(records.c.id.desc()).limit(1))


def live_agreements(tx: Tx, owner: str) -> list[Row]:
    return list(tx.all(agreements.select().where(agreements.c.owner == owner, IS_LIVE).order_by("id")))


def mention_agreements(fleet: Fleet, thread: Row, run: Row, spec: RunSpec) -> None:
    """An owner learns of its agreements when it runs for some other reason."""
    if not getattr(fleet.kinds[thread.kind], "has_tools", True):
        return
    with fleet.store.read() as tx:
        owed = [row for row in live_agreements(tx, run.agent) if row.state != "submitted"]
    if lines := [f"- k{row.id} (revision {row.revision}, {row.state}): {row.title}" for row in owed[-10:]]:
        lead = "You own these work agreements. If this work bears on one, read it and record your progress:"
        spec.prompt += "\n\n" + "\n".join([lead, *lines])


def agreement_signals(fleet: Fleet, tx: Tx) -> Iterator[Signal]:
    for agreement in tx.all(agreements.select().where(IS_LIVE)):
        name = f"k{agreement.id}"
        about = {"subject": name, "agent": agreement.owner, "since": agreement.updated_at}
        if agreement.state == "submitted" and (submission := latest(tx, agreement, "submission")):
            evidence = submission.content["evidence"]
            criteria = intent_of(tx, agreement, agreement.revision).criteria
            yield Signal(
                kind="submission",
                group="needs_you",
                headline=f"Resolve: {agreement.title}",
                detail="\n".join(f"{each}: {evidence.get(each, 'no evidence')}" for each in criteria),
                remedies=[
                    Remedy(
                        label=label,
                        action="agreements.resolve",
                        params={"agreement": name, "submission": submission.id, "verdict": verdict},
                        asks_for="reason",
                        command=f"shiftboss agreement resolve {name} {submission.id} {verdict} --reason TEXT",
                    )
                    for label, verdict in _VERDICTS.items()
                ],
                **about,
            )
        elif yours := _blocked_on_operator(tx, agreement):
            headline = f"Blocked on you: {agreement.title}"
            yield Signal(kind="blocked", group="watching", headline=headline, detail=yours, **about)


def _blocked_on_operator(tx: Tx, agreement: Row) -> str:
    last = latest(tx, agreement, "checkpoint") if agreement.state == "open" else None
    blockers = last.content["blockers"] if last else []
    return "\n".join(each["text"] for each in blockers if each["resolver"] == "operator")


def _require_newest(agreement: Row, revision: int) -> None:
    if revision != agreement.revision:
        raise InvalidInput(
            f"k{agreement.id} is at revision {agreement.revision}, not {revision}. Read it again.",
            category="conflict",
        )


def _append(
    tx: Tx, request: Request, agreement: Row, kind: str, revision: int, content: Value, **more: int
) -> Row:
    tx.update(agreements, agreement.id, updated_at=tx.now)
    headline = f"{kind.title()} on k{agreement.id}: {agreement.title}"
    tx.record(f"agreement.{kind}", headline, agent=agreement.owner, author=request.author)
    return tx.insert(
        records,
        agreement_id=agreement.id,
        kind=kind,
        revision=revision,
        author=request.author,
        content=content.model_dump(mode="json"),
        request_id=request.id,
        request_digest=request.digest,
        created_at=tx.now,
        **more,
    )
