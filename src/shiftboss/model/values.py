"""The base of everything that crosses a boundary as JSON, and the field types that it uses."""

import hashlib
import json
import re
import secrets
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    ValidationError,
    WithJsonSchema,
)
from pydantic.alias_generators import to_camel

from shiftboss.model.clock import from_iso, iso
from shiftboss.model.text import clip, count, storable

MAX_TEXT = 200_000


class Value(BaseModel):
    """camelCase outside, snake_case inside."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        from_attributes=True,
        extra="forbid",
        defer_build=True,
    )

    @classmethod
    def model_validate(cls, obj: Any, **options: Any) -> Self:
        # Each camelCase name is tried first, and a database's row is slow to say that it has no such attribute.
        if hasattr(obj, "_mapping"):
            return super().model_validate(obj._asdict(), extra="ignore", **options)
        return super().model_validate(obj, **options)


def new_uid() -> str:
    """Names a folder. Row ids would be reused by a new database, and meet the old one's files."""
    return secrets.token_hex(6)


def digest_of(value: object) -> str:
    """Of anything that is JSON, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def secret_hash(secret: str) -> str:
    """What is stored in place of a token."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def row_id(letter: str, noun: str) -> tuple[Any, ...]:
    def parse(value: object) -> object:
        match = re.fullmatch(rf"[#{letter}]?([0-9]{{1,9}})", str(value).strip().lower())
        if not match:
            raise ValueError(f"{str(value)[:40]!r} is not the id of {noun}, such as {letter}12")
        return int(match[1])

    show = PlainSerializer(lambda number: f"{letter}{number}", return_type=str, when_used="json")
    return BeforeValidator(parse), show, WithJsonSchema({"type": "string"})


def _checked_text(text: str) -> str:
    if len(text) > MAX_TEXT:
        raise ValueError(f"has {count(len(text), 'character')}; the limit is {MAX_TEXT:,}")
    text = storable(text).removeprefix("\ufeff").replace("\r\n", "\n").strip()
    if not text:
        raise ValueError("is empty")
    return text


_RUN, _GATE = row_id("r", "a run"), row_id("g", "a gate")
_THREAD, _ASK = row_id("t", "a thread"), row_id("a", "an ask")
RunId = Annotated[int, _RUN[0], _RUN[1], _RUN[2]]
GateId = Annotated[int, _GATE[0], _GATE[1], _GATE[2]]
ThreadId = Annotated[int, _THREAD[0], _THREAD[1], _THREAD[2]]
AskId = Annotated[int, _ASK[0], _ASK[1], _ASK[2]]

Text = Annotated[str, AfterValidator(_checked_text)]
Instant = Annotated[
    float,
    BeforeValidator(lambda value: from_iso(value) if isinstance(value, str) else value),
    PlainSerializer(iso, return_type=str, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


def explain(error: ValidationError) -> str:
    """One line that names each bad key and what is wrong with it."""
    reasons = []
    for problem in error.errors()[:5]:
        key = ".".join(str(part) for part in problem["loc"] if part != "[key]")
        reason = {"extra_forbidden": "unknown key", "missing": "is required"}.get(problem["type"])
        reason = reason or problem["msg"].removeprefix("Value error, ")
        # Both may quote the input, whatever its length.
        reasons.append(": ".join(filter(None, (clip(key, 200), clip(reason, 1_000)))))
    return "; ".join(reasons)
