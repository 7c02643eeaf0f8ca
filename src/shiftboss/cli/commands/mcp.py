from collections.abc import Mapping
from typing import Any

import click

from shiftboss.cli.client import call
from shiftboss.cli.outside import execute, get_ready

_KEY = "idempotencyKey"
_KEY_SCHEMA = {
    "type": "string",
    "description": "Make one up. A retry with the same key does not do it again.",
}


@click.command()
def command() -> int:
    """Serve the safe actions as MCP tools over stdio, for an outside agent."""
    from shiftboss.mcp.stdio import serve_stdio

    serve_stdio(_list_tools, _call_tool)
    return 0


def _list_tools() -> list[dict[str, Any]]:
    from shiftboss.mcp.tools import tool_name

    tools, cursor = [], None
    while True:
        page = call("outside.list", page_size=100, cursor=cursor)
        for entry in page["actions"]:
            described = call("outside.describe", id=entry["id"])
            schema = described["inputSchema"]
            schema["properties"] |= {_KEY: _KEY_SCHEMA} if entry["writes"] else {}
            tool = {"name": tool_name(entry["id"]), "description": described["description"]}
            tools.append(tool | {"inputSchema": schema, "annotations": {"readOnlyHint": not entry["writes"]}})
        if not (cursor := page["nextCursor"]):
            return tools


def _call_tool(name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    from shiftboss.mcp.tools import action_of

    given = dict(arguments)
    key = given.pop(_KEY, None)
    result: dict[str, Any] = execute(get_ready(action_of(name) or name), given, idempotency_key=key)["result"]
    return result
