"""The four requests that a server of tools answers.

The official SDK would keep the daemon above its memory budget, and delay the first run: see docs/mcp.md.
"""

import json
import logging
from typing import Any

from shiftboss import __version__
from shiftboss.actions.registry import Caller
from shiftboss.fleet.core import Fleet
from shiftboss.mcp.tools import call_tool, list_tools, tool_result
from shiftboss.providers.base import MCP_SERVER

log = logging.getLogger(__name__)

# Oldest first. They do not differ in anything that we use, and no client needs the batches of 2025-03-26.
VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
PARSE_ERROR, INVALID_REQUEST, METHOD_NOT_FOUND, INVALID_PARAMS = -32700, -32600, -32601, -32602
INTERNAL_ERROR = -32603
_METHODS = ("initialize", "ping", "tools/list", "tools/call")

Json = dict[str, Any]


def answer(fleet: Fleet, caller: Caller, body: bytes, version: str | None) -> tuple[int, Json | None]:
    """An HTTP status and a JSON-RPC message. Nothing is kept, so a client cannot tell a restart."""
    try:
        message = json.loads(body)
    except (ValueError, RecursionError):
        return 400, error(PARSE_ERROR, "The request is not JSON.")
    match message:
        case {"jsonrpc": "2.0", "method": str(method), "id": str() | int() as request_id}:
            # This includes a newer client's `server/discover`, after which it falls back to `initialize`.
            if method not in _METHODS:
                return 200, error(METHOD_NOT_FOUND, "Method not found", request_id)
            if method != "initialize" and version not in (None, *VERSIONS):
                return 400, error(INVALID_REQUEST, f"Supported versions: {', '.join(VERSIONS)}", request_id)
            try:
                result = _result(fleet, caller, method, message.get("params"))
            except Exception:
                log.exception("%s failed", method)
                return 200, error(INTERNAL_ERROR, "It failed. The cause is in the daemon's log.", request_id)
            if result is None:
                return 200, error(INVALID_PARAMS, f"Those are not parameters of {method}.", request_id)
            return 200, {"jsonrpc": "2.0", "id": request_id, "result": result}
        case {"jsonrpc": "2.0", "method": str()} if "id" not in message:
            return 202, None
    return 400, error(INVALID_REQUEST, "Send one JSON-RPC 2.0 request or notification.")


def error(code: int, text: str, request_id: str | int | None = None) -> Json:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": text}}


def _result(fleet: Fleet, caller: Caller, method: str, params: Any) -> Json | None:
    match method, params:
        case "initialize", {"protocolVersion": str(asked)}:
            return {
                "protocolVersion": asked if asked in VERSIONS else VERSIONS[-1],
                "capabilities": {"tools": {}},
                "serverInfo": {"name": MCP_SERVER, "version": __version__},
            }
        case "ping", _:
            return {}
        case "tools/list", _:
            return {"tools": list_tools(fleet, caller)}
        case "tools/call", {"name": str(name)} if isinstance(params.get("arguments"), dict | None):
            return tool_result(lambda: call_tool(fleet, caller, name, params.get("arguments") or {}))
    return None
