"""Tools over stdio, through the official SDK. It is heavy, so the daemon never imports this module."""

from collections.abc import Callable, Mapping
from typing import Any

import anyio
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from shiftboss import __version__
from shiftboss.mcp.tools import tool_result
from shiftboss.providers.base import MCP_SERVER


def serve_stdio(
    list_tools: Callable[[], list[dict[str, Any]]],
    call_tool: Callable[[str, Mapping[str, Any]], dict[str, Any]],
) -> None:
    async def on_list(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": await anyio.to_thread.run_sync(list_tools)})

    async def on_call(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        result = await anyio.to_thread.run_sync(
            tool_result, lambda: call_tool(params.name, params.arguments or {})
        )
        return types.CallToolResult.model_validate(result)

    async def serve() -> None:
        server = Server(MCP_SERVER, version=__version__, on_list_tools=on_list, on_call_tool=on_call)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    anyio.run(serve)
