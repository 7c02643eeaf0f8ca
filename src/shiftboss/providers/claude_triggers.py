"""Cloud routines, through Claude Code's own RemoteTrigger tool. The CLI adds the token, and we never see it."""

import json
import re
import uuid
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from shiftboss.model.clock import from_iso
from shiftboss.model.files import read_tail
from shiftboss.providers.base import text_of

TOOL = "RemoteTrigger"
_MODEL = "claude-haiku-4-5-20251001"
_MAX_TRANSCRIPT = 16_000_000

Call = dict[str, Any]


class Trigger(NamedTuple):
    id: str
    name: str
    enabled: bool = True
    run_at: float | None = None
    repeats: bool = False
    last_fired_at: float | None = None
    environment: str | None = None


class Answer(NamedTuple):
    call: Call
    status: int
    triggers: list[Trigger]


def listing() -> Call:
    return {"action": "list"}


def creation(name: str, at: float, environment: str | None, prompt: str) -> Call:
    event = {
        "uuid": str(uuid.uuid5(uuid.NAMESPACE_OID, f"{name} {at}")),
        "session_id": "",
        "type": "user",
        "parent_tool_use_id": None,
        "message": {"role": "user", "content": prompt},
    }
    job = {"session_context": {"model": _MODEL, "allowed_tools": []}, "events": [{"data": event}]}
    body = {
        "name": name,
        "run_once_at": _time(at),
        "enabled": True,
        # Or the service attaches all of the user's connectors.
        "clear_mcp_connections": True,
        "job_config": {"ccr": job | ({"environment_id": environment} if environment else {})},
    }
    return {"action": "create", "body": body}


def update(trigger_id: str, at: float | None) -> Call:
    """Without a time, it is disabled."""
    body = {"run_once_at": _time(at), "enabled": True} if at else {"enabled": False}
    return {"action": "update", "trigger_id": trigger_id, "body": body}


def prompt_for(call: Call) -> str:
    return f"Call {TOOL} once, with exactly this input, and do nothing else:\n{json.dumps(call)}"


def answers(transcript: Path) -> Iterator[Answer]:
    """What the service told the tool. What the model says of it is no evidence."""
    calls = {}
    for line in read_tail(transcript, _MAX_TRANSCRIPT).split("\n"):
        with suppress(ValueError, KeyError, TypeError, AttributeError):
            for block in json.loads(line)["message"]["content"]:
                if block["type"] == "tool_use" and block["name"] == TOOL:
                    calls[block["id"]] = block["input"]
                elif block["type"] == "tool_result":
                    yield _answer(calls[block["tool_use_id"]], text_of(block["content"]))


def _answer(call: Call, text: str) -> Answer:
    status = re.match(r"HTTP (\d{3})\s*", text)
    if not status or not status[1].startswith("2"):
        return Answer(call, int(status[1]) if status else 0, [])
    # A line of summary may follow.
    body, _ = json.JSONDecoder().raw_decode(text, status.end())
    found = body["data"] if call["action"] == "list" else [body.get("trigger", body)]
    return Answer(call, int(status[1]), [_trigger(each) for each in found])


def _trigger(raw: dict[str, Any]) -> Trigger:
    run_at, fired_at = (from_iso(raw[k]) if raw.get(k) else None for k in ("run_once_at", "last_fired_at"))
    return Trigger(
        id=raw["id"],
        name=raw.get("name") or "",
        enabled=bool(raw.get("enabled")),
        run_at=run_at,
        repeats=bool(raw.get("cron_expression")),
        last_fired_at=fired_at,
        environment=((raw.get("job_config") or {}).get("ccr") or {}).get("environment_id"),
    )


def _time(instant: float) -> str:
    return datetime.fromtimestamp(instant, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
