"""Claude Code's stream-json output. Failures are read from typed fields, never from prose."""

import json
from typing import Any

from shiftboss.model.runs import Event, Failure, Spend, Tally, Window
from shiftboss.providers.base import MCP_SERVER, text_of

_WINDOW_KINDS = {"five_hour": "five_hour", "seven_day": "weekly"}
_NOT_MODELS = ("oauth_apps", "routines", "cowork", "overage_included")
_FAILURES: dict[object, Failure] = {
    # api_error
    "usage_limit_reached": "plan_limit",
    "no_credential": "logged_out",
    "connection_failed": "offline",
    # error
    "authentication_failed": "logged_out",
    "billing_error": "billing",
    "rate_limit": "transient",
    "server_error": "transient",
    # api_error_status
    401: "logged_out",
    **dict.fromkeys((408, 429, *range(500, 600)), "transient"),
    # startup_failure_reason and terminal_reason
    "resume_target_not_found": "session_lost",
    "prompt_too_long": "context_full",
    "blocking_limit": "context_full",
    "budget_exhausted": "budget",
    "max_turns": "budget",
}
_TYPED_FIELDS = ("api_error", "error", "api_error_status", "startup_failure_reason", "terminal_reason")
_MAIN_ARGUMENTS = ("command", "file_path", "pattern", "description")


def read(line: dict[str, Any], tally: Tally) -> list[Event]:
    match line.get("type"), line.get("subtype"):
        case "system", "init":
            return _init(line, tally)
        case "system", "api_retry":
            return [Event(kind="notice", text=f"Retrying after: {line.get('error')}")]
        case "system", "permission_denied":
            if str(line.get("tool_name")).startswith(f"mcp__{MCP_SERVER}__"):
                tally.denied_tools[line["tool_name"]] = text_of(line.get("message"))
            return [
                Event(
                    kind="notice",
                    text=text_of(line.get("message")),
                    tool=line.get("tool_name"),
                    is_error=True,
                )
            ]
        case "assistant", _:
            return _assistant(line, tally)
        case "user", _:
            return _tool_results(line["message"]["content"])
        case "rate_limit_event", _:
            _rate_limit(line["rate_limit_info"], tally)
        case "result", _:
            return _result(line, tally)
    return []


def _init(line: dict[str, Any], tally: Tally) -> list[Event]:
    tally.session, tally.model = line.get("session_id"), line.get("model")
    if line.get("apiKeySource") not in (None, "none", "oauth"):
        tally.billing = "api"
    status = next((s["status"] for s in line.get("mcp_servers", []) if s["name"] == MCP_SERVER), None)
    if status not in (None, "connected", "pending"):
        tally.failure, tally.detail = "tools", f"The connection to our MCP server: {status}"
    elif status != "pending" and "tools" in line:
        # A deny rule takes tools away without a word, and a ban on the server takes that away too.
        tally.shown_tools = [name for name in line["tools"] if name.startswith(f"mcp__{MCP_SERVER}__")]
    return [Event(kind="session", text=tally.model or "")]


def _assistant(line: dict[str, Any], tally: Tally) -> list[Event]:
    content = line["message"]["content"]
    own_turn = not line.get("parent_tool_use_id")
    if line.get("is_api_error_message"):
        if own_turn:
            tally.failure = _failure(line) or tally.failure
        return [Event(kind="notice", text=text_of(content), is_error=True)]
    tally.heard = True
    events = []
    for block in content:
        if block["type"] == "text":
            tally.reply = block["text"] if own_turn else tally.reply
            events.append(Event(kind="text", text=block["text"]))
        elif block["type"] == "thinking" and block.get("thinking"):
            events.append(Event(kind="thinking", text=block["thinking"]))
        elif block["type"] == "tool_use":
            given = block.get("input", {})
            main = next((str(given[name]) for name in _MAIN_ARGUMENTS if name in given), None)
            text = main or json.dumps(given, ensure_ascii=False)
            events.append(Event(kind="tool_call", tool=block["name"], call_id=block.get("id"), text=text))
    return events


def _tool_results(content: str | list[dict[str, Any]]) -> list[Event]:
    return [
        Event(
            kind="tool_result",
            call_id=block.get("tool_use_id"),
            text=text_of(block.get("content")),
            is_error=bool(block.get("is_error")),
        )
        for block in ([] if isinstance(content, str) else content)
        if block["type"] == "tool_result"
    ]


def _rate_limit(info: dict[str, Any], tally: Tally) -> None:
    tally.resets_at = info.get("resetsAt") if info.get("status") == "rejected" else None
    # Only a subscription has these events.
    tally.billing = tally.billing or "subscription"
    tally.on_overage = bool(info.get("isUsingOverage"))
    tally.windows = [
        Window(
            kind=kind, used_percent=round(window["utilization"] * 100, 2), resets_at=window.get("resetsAt")
        )
        for name, window in (info.get("unifiedWindows") or {}).items()
        if (kind := window_kind(name)) and window.get("utilization") is not None
    ] or tally.windows


def window_kind(name: str) -> str | None:
    """None for what is not a window that runs draw on."""
    if name.startswith("seven_day_") and name.removeprefix("seven_day_") not in _NOT_MODELS:
        return name.replace("seven_day_", "weekly:")
    return _WINDOW_KINDS.get(name)


def _result(line: dict[str, Any], tally: Tally) -> list[Event]:
    tally.finished = True
    tally.result = line.get("structured_output", tally.result)
    if (this_turn := line.get("model_usage_since_last_result")) is not None:
        tally.spend = _spend(this_turn).plus(tally.spend or Spend())
    totals = _spend(line["modelUsage"]) if "modelUsage" in line else Spend()
    tally.session_totals = Spend.model_validate(dict(totals) | {"cost_usd": line.get("total_cost_usd")})
    text = text_of(line.get("result")) or "; ".join(map(str, line.get("errors", [])))
    if str(line.get("terminal_reason")).startswith("aborted"):
        tally.finished = False
    elif line.get("is_error") and line.get("subtype") != "error_max_structured_output_retries":
        tally.failure, tally.detail = tally.failure or _failure(line) or "crash", text
    elif tally.failure != "tools":
        tally.failure, tally.heard = None, True
        tally.reply = tally.reply or text
    return [Event(kind="result", text=text, is_error=bool(line.get("is_error")))]


def _failure(line: dict[str, Any]) -> Failure | None:
    return next((_FAILURES[line[name]] for name in _TYPED_FIELDS if line.get(name) in _FAILURES), None)


def _spend(by_model: dict[str, dict[str, Any]]) -> Spend:
    def total(*names: str) -> Any:
        return sum(usage.get(name, 0) for usage in by_model.values() for name in names)

    return Spend(
        cost_usd=total("costUSD"),
        input_tokens=total("inputTokens", "cacheCreationInputTokens"),
        output_tokens=total("outputTokens"),
        cached_tokens=total("cacheReadInputTokens"),
    )
