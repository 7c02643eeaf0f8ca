"""What the operator may change in a payload as they approve it."""

from typing import Any, Literal

from shiftboss.delivery.assessment import Assessment
from shiftboss.delivery.proposals import record
from shiftboss.model.errors import InvalidInput
from shiftboss.model.secrets import find_secrets
from shiftboss.model.values import Text, Value
from shiftboss.store.database import Row, Tx
from shiftboss.store.tables.proposals import proposals

# GitHub's own limits.
MAX_TITLE = 256
MAX_BODY = 65_536
# The key that holds the entries, by class.
_BATCHES = {"file_issue": "issues", "tickets": "tickets"}
_WITH_TEXT = ("implement", "comment", "review")


class Amendments(Value):
    # Also merge this same commit, once its CI is green.
    merge: bool = False
    title: Text | None = None
    # A pull request may go without one.
    text: Literal[""] | Text | None = None
    # Entries of a batch, counted from 1.
    drop: list[int] = []
    allow_secrets: bool = False


def editable_text(gate: Row) -> tuple[str | None, str | None]:
    """The title and the text, where the payload has them."""
    payload = gate.payload if gate.class_name in _WITH_TEXT else {}
    return payload.get("title"), payload.get("body")


def batch_of(gate: Row) -> list[dict[str, Any]]:
    return gate.payload[_BATCHES[gate.class_name]] if gate.class_name in _BATCHES else []


def amend(tx: Tx, gate: Row, wanted: Amendments) -> None:
    """In the transaction that approves, so that a refused approval changes nothing."""
    if gate.state not in ("open", "approved", "performed"):
        return
    payload = gate.payload | _texts(gate, wanted)
    if wanted.merge:
        if "merge" not in payload and gate.class_name != "merge":
            raise InvalidInput(f"g{gate.id} leads to no pull request that Shiftboss could merge.")
        payload |= {"merge": True, "draft": False} if "merge" in payload else {}
    if gate.state != "open":
        if payload != gate.payload or wanted.drop:
            raise InvalidInput(f"g{gate.id} was already approved as it stood.", category="alreadyDecided")
        return
    if wanted.drop:
        kept = _without(gate, wanted.drop)
        payload[_BATCHES[gate.class_name]] = kept
    if not wanted.allow_secrets:
        _refuse_secrets(gate, payload)
    if payload != gate.payload:
        tx.update(proposals, gate.id, payload=payload)
        record(tx, tx.get(proposals, gate.id), "gate.amended", "Amended")


def _texts(gate: Row, wanted: Amendments) -> dict[str, str]:
    changes = {}
    edits = (("title", wanted.title, MAX_TITLE), ("body", wanted.text, MAX_BODY))
    for (key, new, limit), old in zip(edits, editable_text(gate), strict=True):
        noun = "title" if key == "title" else "text"
        if new is None:
            continue
        if old is None:
            raise InvalidInput(f"g{gate.id} has no {noun} to edit.")
        if not new and gate.class_name != "implement":
            raise InvalidInput("text: is empty")
        if len(new) > limit:
            raise InvalidInput(f"The {noun} has {len(new):,} characters; GitHub's limit is {limit:,}.")
        changes[key] = " ".join(new.split()) if key == "title" else new
    return changes


def _without(gate: Row, dropped: list[int]) -> list[dict[str, Any]]:
    if not (batch := batch_of(gate)):
        raise InvalidInput(f"g{gate.id} is not a batch, so there is nothing to drop.")
    if unknown := [number for number in dropped if not 1 <= number <= len(batch)]:
        raise InvalidInput(f"g{gate.id} has entries 1 to {len(batch)}, not {unknown[0]}.")
    if not (kept := [entry for number, entry in enumerate(batch, start=1) if number not in dropped]):
        raise InvalidInput(f"That drops every entry. Reject g{gate.id} instead.")
    return kept


def _refuse_secrets(gate: Row, payload: dict[str, Any]) -> None:
    stays_here = payload.get("delivery") == "branch"
    found = [] if stays_here else [str(secret) for secret in Assessment.of(gate).secrets if secret.commit]
    if gate.class_name in _WITH_TEXT:
        texts = f"{payload.get('title', '')}\n{payload.get('body', '')}"
        found += [f"{secret.kind} in the text" for secret in find_secrets(texts)]
    if found:
        raise InvalidInput(
            f"g{gate.id} would publish what looks like a secret: {'; '.join(found[:5])}. "
            "Have it taken out of the history with `revise`, or approve with --allow-secrets if it is none.",
            category="secretFound",
        )
