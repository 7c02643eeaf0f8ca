"""The door for outside agents. Whoever calls these, what they run is run as an outside agent."""

import json
import re
import threading
from fnmatch import fnmatchcase
from typing import Annotated, Any, Literal

from pydantic import Field

from shiftboss.actions.limits import at_most
from shiftboss.actions.receipts import once
from shiftboss.actions.registry import (
    OPERATOR,
    OUTSIDE,
    Action,
    Caller,
    action,
    action_named,
    all_actions,
    invoke_discreetly,
)
from shiftboss.actions.schemas import input_schema, output_schema
from shiftboss.fleet.core import Fleet
from shiftboss.model.envelope import PROTOCOL_VERSIONS, negotiate
from shiftboss.model.errors import HostUnavailable, InvalidInput, Refusal, Unavailable
from shiftboss.model.values import Value, digest_of

MAX_REQUEST_BYTES = 64 * 1024
MAX_ANSWER_BYTES = 4 * 1024 * 1024
# The daemon's other threads stay free for the operator and for runs.
MOST_AT_ONCE = 8


class Request(Value):
    protocols: list[int] = Field(list(PROTOCOL_VERSIONS), min_length=1, max_length=16)


class PageRequest(Request):
    page_size: int = Field(50, ge=1, le=100)
    cursor: str | None = Field(None, max_length=80)


class OneAction(Request):
    id: str = Field(max_length=128)


class Execution(OneAction):
    input: dict[str, Any] = {}
    idempotency_key: Annotated[str, at_most(128)] | None = None


class Entry(Value):
    id: str
    title: str
    writes: bool


class Page(Value):
    actions: list[Entry]
    generation: str
    next_cursor: str | None


class Parameter(Value):
    id: str
    kind: str
    is_required: bool


class Description(Entry):
    description: str
    execution_supported: bool
    # Changes when inputSchema does.
    parameter_schema_version: str
    parameters: list[Parameter]
    input_schema: dict[str, Any]
    output_schema: dict[str, Any]


class Availability(Value):
    id: str
    eligible: bool
    available: bool
    reason: str | None


class Executed(Value):
    id: str
    status: Literal["succeeded"]
    result: dict[str, Any]
    # The result is that of an earlier request with the same idempotency key.
    replayed: bool


class _Slots(threading.Semaphore):
    def __init__(self) -> None:
        super().__init__(MOST_AT_ONCE)


@action("outside.list", callers=[OPERATOR], writes=False)
def list_safe(fleet: Fleet, caller: Caller, params: PageRequest) -> Page:
    """A page of the actions that are safe for an outside agent."""
    negotiate(params.protocols)
    safe = [each for each in all_actions().values() if not _ineligibility(fleet, each)]
    generation = digest_of([(each.name, each.description, input_schema(each.params)) for each in safe])
    start = _offset(params.cursor, generation, len(safe)) if params.cursor is not None else 0
    end = start + params.page_size
    return Page(
        actions=[_entry(each) for each in safe[start:end]],
        generation=generation,
        next_cursor=f"{generation}.{end}" if end < len(safe) else None,
    )


@action("outside.describe", callers=[OPERATOR], writes=False)
def describe(fleet: Fleet, caller: Caller, params: OneAction) -> Description:
    """One safe action, with the JSON Schemas of its input and its result."""
    negotiate(params.protocols)
    found = _eligible(fleet, params.id)
    schema = input_schema(found.params)
    parameters = [
        Parameter(id=name, kind=part.get("type", "json"), is_required=name in schema.get("required", ()))
        for name, part in schema["properties"].items()
    ]
    return Description(
        **dict(_entry(found)),
        description=found.description,
        execution_supported=True,
        parameter_schema_version=digest_of(schema)[:12],
        parameters=parameters,
        input_schema=schema,
        output_schema=output_schema(found.result),
    )


@action("outside.availability", callers=[OPERATOR], writes=False)
def availability(fleet: Fleet, caller: Caller, params: OneAction) -> Availability:
    """Whether an outside agent may run an action at all, and whether it can be run just now."""
    negotiate(params.protocols)
    found = action_named(params.id)
    refusal = _ineligibility(fleet, found)
    reason = str(refusal) if refusal else _hindrance(fleet, found, Caller("outside", caller.surface))
    return Availability(id=found.name, eligible=not refusal, available=not reason, reason=reason)


@action("outside.run", callers=[OPERATOR], writes=True)
def run(fleet: Fleet, caller: Caller, params: Execution) -> Executed:
    """Run a safe action as an outside agent."""
    negotiate(params.protocols)
    found, outsider = _eligible(fleet, params.id), Caller("outside", caller.surface)
    if len(json.dumps(params.input, ensure_ascii=False).encode(errors="replace")) > MAX_REQUEST_BYTES:
        raise InvalidInput(f"The input is larger than {MAX_REQUEST_BYTES >> 10} KiB.")

    def perform() -> dict[str, Any]:
        if reason := _hindrance(fleet, found, outsider):
            raise Unavailable(reason)
        if not (slots := fleet.memory(_Slots)).acquire(blocking=False):
            raise Unavailable(
                f"{MOST_AT_ONCE} requests are being carried out already.", category="actionBusy"
            )
        try:
            return invoke_discreetly(fleet, outsider, found.name, params.input).model_dump(mode="json")
        finally:
            slots.release()

    if found.writes and params.idempotency_key:
        result, replayed = once(fleet, params.idempotency_key, (found.name, params.input), perform)
    else:
        result, replayed = perform(), False
    if not found.writes and len(json.dumps(result)) > MAX_ANSWER_BYTES:
        message = f"The answer is larger than {MAX_ANSWER_BYTES >> 20} MiB. Ask for less."
        raise HostUnavailable(message, category="catalogLimitExceeded")
    return Executed(id=found.name, status="succeeded", result=result, replayed=replayed)


def _ineligibility(fleet: Fleet, found: Action) -> Refusal | None:
    if OUTSIDE not in found.callers:
        message = f"{found.name} is not for outside agents. Tell the operator what you need."
        return InvalidInput(message, category="executionUnsupported")
    if any(fnmatchcase(found.name, pattern) for pattern in fleet.config.outside.deny):
        return InvalidInput(f"The operator has withdrawn {found.name}.", category="eligibilityChanged")
    return None


def _eligible(fleet: Fleet, name: str) -> Action:
    found = action_named(name)
    if refusal := _ineligibility(fleet, found):
        raise refusal
    return found


def _hindrance(fleet: Fleet, found: Action, outsider: Caller) -> str | None:
    if found.writes and fleet.draining:
        return "The daemon is draining, and takes on nothing new."
    return found.hindrance(fleet, outsider)


def _entry(found: Action) -> Entry:
    return Entry(id=found.name, title=found.description.partition(". ")[0].rstrip("."), writes=found.writes)


def _offset(cursor: str, generation: str, size: int) -> int:
    parts = re.fullmatch(r"([0-9a-f]{64})\.([0-9]+)", cursor)
    if parts and parts[1] != generation:
        raise InvalidInput("The catalog has changed. List it again from the start.", category="staleCursor")
    if not parts or int(parts[2]) >= size:
        raise InvalidInput("That is not a cursor that `actions list` gave out.")
    return int(parts[2])
