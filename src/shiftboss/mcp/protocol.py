"""The official SDK's server around a set of tools. The SDK is heavy: import this only when needed."""

from collections.abc import Callable, Mapping
from typing import Any

from anyio import to_thread
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from shiftboss import __version__
from shiftboss.mcp.tools import tool_result
from shiftboss.model.errors import Refusal

Lister = Callable[[], list[dict[str, Any]]]
Performer = Callable[[str, Mapping[str, Any]], dict[str, Any]]


def tool_server(list_tools: Lister, call_tool: Performer) -> Server[Any]:
    async def on_list(context: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": await to_thread.run_sync(list_tools)})

    async def on_call(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        answer: dict[str, Any] | Refusal
        try:
            answer = await to_thread.run_sync(call_tool, params.name, params.arguments or {})
        except Refusal as refusal:
            answer = refusal
        return types.CallToolResult.model_validate(tool_result(answer))

    return Server("shiftboss", version=__version__, on_list_tools=on_list, on_call_tool=on_call)


async def answer_http(server: Server[Any], scope: Scope, receive: Receive, send: Send) -> None:
    """Nothing outlives a request, so a client cannot tell that the daemon was restarted."""
    manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)
    async with manager.run():
        await manager.handle_request(scope, receive, send)


async def answer_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
