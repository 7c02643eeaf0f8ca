"""`/mcp`: find out who is calling, and serve them their own tools."""

import hmac
import importlib
from functools import partial
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from shiftboss.actions.registry import Caller
from shiftboss.fleet.core import Fleet
from shiftboss.mcp.runs import PATH, PROTOCOL_MODULE, caller_with_token
from shiftboss.mcp.tools import call_tool, list_tools
from shiftboss.store.database import StoreUnavailable


class _Endpoint:
    def __init__(self, fleet: Fleet, operator_token: str) -> None:
        self.fleet = fleet
        self.operator_token = operator_token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        caller = await run_in_threadpool(self._admit, Headers(scope=scope))
        if not isinstance(caller, Caller):
            await caller(scope, receive, send)
            return
        protocol = await run_in_threadpool(importlib.import_module, PROTOCOL_MODULE)
        server = protocol.tool_server(
            partial(list_tools, self.fleet, caller), partial(call_tool, self.fleet, caller)
        )
        await protocol.answer_http(server, scope, receive, send)

    def _admit(self, headers: Headers) -> Caller | JSONResponse:
        if "origin" in headers and not _is_loopback(headers["origin"]):
            return _refusal(403, "Pages of other sites may not call this server.")
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and token:
            if hmac.compare_digest(token.encode(), self.operator_token.encode()):
                return Caller("operator", "mcp")
            try:
                if caller := caller_with_token(self.fleet, token):
                    return caller
            except StoreUnavailable as error:
                return _refusal(503, f"{error} Call again in a moment.")
        return _refusal(401, "Send the operator's token, or that of a live run, as a bearer token.")


def mcp_route(fleet: Fleet, operator_token: str) -> Route:
    return Route(PATH, _Endpoint(fleet, operator_token))


def _is_loopback(origin: str) -> bool:
    try:
        return urlsplit(origin).hostname in ("127.0.0.1", "localhost")
    except ValueError:
        return False


def _refusal(status: int, message: str) -> JSONResponse:
    error = {"jsonrpc": "2.0", "id": None, "error": {"code": -32600, "message": message}}
    return JSONResponse(error, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
