"""The one JSON document that every command and HTTP action answers with."""

import os
import time
from typing import Any

from shiftboss.model.clock import iso
from shiftboss.model.errors import Refusal

SCHEMA_VERSION = 1
PROTOCOL_VERSION = 1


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


def unwrap(document: dict[str, Any]) -> dict[str, Any]:
    """The data of an envelope, or its refusal raised again."""
    if rejection := document["rejection"]:
        raise Refusal(
            rejection["message"],
            category=rejection["category"],
            outcome=document["outcome"],
            data=document["data"],
        )
    data: dict[str, Any] = document["data"]
    return data
