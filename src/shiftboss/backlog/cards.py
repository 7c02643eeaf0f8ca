"""Run cards: what each run was for, how it ended and what it cost. Never what was said in it."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from pydantic import ConfigDict, Field, ValidationError

from shiftboss.backlog.claims import END_OF_TIME
from shiftboss.backlog.snapshot import Snapshot, encode
from shiftboss.model.clock import iso
from shiftboss.model.values import Instant, Value

FOLDER = "agents"


class Card(Value):
    model_config = ConfigDict(extra="ignore", allow_inf_nan=False)

    id: str
    started_at: Instant = Field(ge=0, le=END_OF_TIME)
    # running, done, stopped or failed
    status: str
    ended_at: Instant | None = Field(None, ge=0, le=END_OF_TIME)
    intent: str | None = None
    driver: str | None = None
    model: str | None = None
    branch: str | None = None
    pr: dict[str, Any] | None = None
    ticket: str | None = None
    cost: float | None = None
    # Whatever else the program that made the run wants to keep.
    caller: Any = None


def card_id(started_at: float, uid: str) -> str:
    """Sorts by time, and is the same on no two machines."""
    return f"{re.sub('[:.]', '-', iso(started_at))}-{uid}"


def uid_in(path: str) -> str:
    return path.removesuffix(".json").rpartition("-")[2]


def path_for(email: str, card: Card) -> str:
    who = re.sub(r"[^a-z0-9@_+.-]+", "-", email.lower()).strip(".-") or "anonymous"
    return f"{FOLDER}/{who}/{card.id}.json"


def write(snapshot: Snapshot, cards: Sequence[Card]) -> None:
    email = snapshot.repository.settings().author_email
    for card in cards:
        text = json.dumps(card.model_dump(mode="json", exclude_none=True), indent=2, ensure_ascii=False)
        # Unread, since looking one up among thousands costs more than writing it.
        snapshot.changes[path_for(email, card)] = f"{text}\n"


def newest_first(snapshot: Snapshot) -> list[str]:
    paths = (path for path in snapshot.names(FOLDER) if path.endswith(".json"))
    return sorted(paths, key=lambda path: path.rpartition("/")[2], reverse=True)


def read(snapshot: Snapshot, paths: Sequence[str]) -> Iterator[Card]:
    """A file that is no card is passed over."""
    for text in snapshot.read_all(paths).values():
        with suppress(ValidationError):
            yield Card.model_validate_json(encode(text.removeprefix("\ufeff")))
