"""The output of `codex exec --json`. Failures are read from `turn.failed`, which the model cannot write."""

import json
import re
from contextlib import suppress
from typing import Any

from shiftboss.model.runs import Event, Failure, Spend, Tally
from shiftboss.providers.base import MCP_SERVER, text_of

# The event has no error code, so these match how the CLI's own messages begin.
_FAILURES: tuple[tuple[str, Failure], ...] = (
    (r"You.ve hit your usage limit", "plan_limit"),
    (r"unexpected status 401|Your access token could not be refreshed", "logged_out"),
    (r"Quota exceeded|unexpected status 402", "billing"),
    (r"Codex ran out of room", "context_full"),
    (r"Connection failed|stream disconnected before completion: error sending request", "offline"),
)


def read(line: dict[str, Any], tally: Tally) -> list[Event]:
    match line.get("type"):
        case "thread.started":
            tally.session = line["thread_id"]
            return [Event(kind="session")]
        case "item.started":
            return _call(line["item"], tally)
        case "item.completed":
            return _completed(line["item"], tally)
        case "error":
            return [Event(kind="notice", text=line["message"], is_error=True)]
        case "turn.failed":
            tally.finished, tally.detail = True, line["error"]["message"]
            known = (failure for start, failure in _FAILURES if re.match(start, tally.detail))
            tally.failure = next(known, "transient")
            return [Event(kind="result", text=tally.detail, is_error=True)]
        case "turn.completed":
            tally.finished = tally.heard = True
            with suppress(ValueError, RecursionError):
                tally.result = json.loads(tally.reply)
            if usage := line.get("usage"):
                cached = usage.get("cached_input_tokens", 0)
                tally.session_totals = Spend(
                    input_tokens=usage["input_tokens"] - cached,
                    output_tokens=usage["output_tokens"],
                    cached_tokens=cached,
                )
            return [Event(kind="result", text=tally.reply)]
    return []


def _call(item: dict[str, Any], tally: Tally) -> list[Event]:
    match item["type"]:
        case "command_execution":
            tool, text = "shell", item["command"]
        case "file_change":
            tool, text = "edit", ", ".join(change["path"] for change in item["changes"])
        case "mcp_tool_call":
            tool, text = (
                f"mcp__{item['server']}__{item['tool']}",
                json.dumps(item["arguments"], ensure_ascii=False),
            )
        case _:
            return []
    tally.heard = True
    return [Event(kind="tool_call", tool=tool, call_id=item["id"], text=text)]


def _completed(item: dict[str, Any], tally: Tally) -> list[Event]:
    match item["type"]:
        case "error":
            return [Event(kind="notice", text=item["message"])]
        case "agent_message":
            tally.heard, tally.reply = True, item["text"]
            return [Event(kind="text", text=item["text"])]
        case "reasoning":
            tally.heard = True
            return [Event(kind="thinking", text=item["text"])]
        case "command_execution" | "file_change" | "mcp_tool_call":
            answer = (item.get("result") or {}).get("content") or (item.get("error") or {}).get("message")
            text = text_of(item.get("aggregated_output") or answer)
            if item.get("server") == MCP_SERVER and item.get("error") and "requires approval" in text:
                tally.denied_tools[f"mcp__{MCP_SERVER}__{item['tool']}"] = text
            return [
                Event(
                    kind="tool_result", call_id=item["id"], text=text, is_error=item["status"] != "completed"
                )
            ]
    return []
