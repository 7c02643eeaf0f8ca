"""The one JSON document that every command and HTTP action answers with."""

import os
import time
from collections.abc import Collection
from typing import Any

from shiftboss.model.clock import iso
from shiftboss.model.errors import (
    EXIT_CODES,
    InvalidInput,
    ProtocolIncompatible,
    Refusal,
    Unavailable,
    UnknownTarget,
)

SCHEMA_VERSION = 1
PROTOCOL_VERSIONS = (1,)
# So that a command catches the same refusal whether or not a daemon answered.
_BY_OUTCOME = {kind.outcome: kind for kind in (InvalidInput, UnknownTarget, Unavailable)}
PROTOCOL_VERSION = max(PROTOCOL_VERSIONS)


def envelope(
    command: str, source: str, started_at: float, result: dict[str, Any] | Refusal
) -> dict[str, Any]:
    refusal = result if isinstance(result, Refusal) else None
    return {
        "schemaVersion": SCHEMA_VERSION,
        "protocolVersion": PROTOCOL_VERSION,
        "requestID": os.urandom(16).hex(),
        "command": command,
        "invocationSource": source,
        "startedAt": iso(started_at),
        "finishedAt": iso(time.time()),
        "outcome": refusal.outcome if refusal else "completed",
        "message": str(refusal) if refusal else None,
        "rejection": {"category": refusal.category, "message": str(refusal)} if refusal else None,
        "data": refusal.data if refusal else result,
    }


def negotiate(offered: Collection[int]) -> int:
    """The highest version that both sides speak."""
    if shared := set(offered) & set(PROTOCOL_VERSIONS):
        return max(shared)
    raise ProtocolIncompatible(
        f"Protocol {', '.join(map(str, offered))} was asked for, and this Shiftboss speaks "
        f"{', '.join(map(str, PROTOCOL_VERSIONS))}."
    )


def check_answer(document: object, command: str) -> None:
    """Refuse what is not the envelope of this command, in a protocol that we speak."""
    restart = "Restart it on this version: shiftboss down && shiftboss up"
    match document:
        case {"protocolVersion": int(version)} if version not in PROTOCOL_VERSIONS:
            raise ProtocolIncompatible(f"The daemon speaks protocol {version}, and we do not. {restart}")
        case {"outcome": "completed", "rejection": None, "data": dict(), "command": name} if name == command:
            return
        case {"outcome": str(outcome), "rejection": {"category": str(), "message": str()}, "data": _}:
            if EXIT_CODES.get(outcome):
                return
    raise ProtocolIncompatible(
        f"The daemon's answer makes no sense. {restart}", category="invalidPeerResponse"
    )


def unwrap(document: dict[str, Any]) -> dict[str, Any]:
    """The data of an envelope, or its refusal raised again."""
    if rejection := document["rejection"]:
        raise _BY_OUTCOME.get(document["outcome"], Refusal)(
            rejection["message"],
            category=rejection["category"],
            outcome=document["outcome"],
            data=document["data"],
        )
    data: dict[str, Any] = document["data"]
    return data
